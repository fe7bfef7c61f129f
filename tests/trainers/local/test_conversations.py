"""An episode with a history is one sequence of sampled ids, with the gradient of its turns."""

from itertools import pairwise

import pytest
import torch

import gym_core
import tiny_model
from gym_core import Demonstration, Play, tool_call
from gym_core.plugins import loader
from gym_core_models.packing import pack
from run_folders import ROOT

FORGETFUL = tiny_model.TEMPLATE.replace("m.content", "m.content.split('</think>')[-1]")
WITH_TOOLS = "{% for t in tools or [] %}[{{ t.function.name }}]{% endfor %}" + tiny_model.TEMPLATE


@pytest.fixture(scope="module")
def bytewise(tmp_path_factory):
    return tiny_model.save_bytes(tmp_path_factory.mktemp("bytes"))


def session_of(name, **settings):
    loader.add_file(ROOT / "tests/simulators.py")
    entry = {"name": name, "settings": settings}
    return gym_core.session(
        {"environments": [entry], "curriculum": "static", "eval": {"problems": 1}}
    )


def played(chat, request, text, odd=()):
    """As if the model had sampled `text` at each turn, after the tokens `odd`."""
    play = Play(request)
    while play.request:
        prompt, opening = chat.ask(play.request)
        play.take(chat.reply(prompt, opening, (*odd, *chat.target(text, opening))))
    return play


@pytest.mark.parametrize("tree", [True, False])
def test_twenty_turns_train_on_under_a_quarter_of_the_tokens_with_the_same_gradient(
    local, bytewise, tree, monkeypatch
):
    trainer = local(bytewise, max_prompt_tokens=4000, algorithm="grpo")
    session = session_of("counter", max_turns=20)
    (request,) = session.draw(1)
    texts = ("<answer>up</answer>", "<answer>a</answer>")
    group = session.score(request, [played(trainer.chat, request, text) for text in texts])
    turns = [turn for rollout in group.rollouts for turn in rollout.turns]
    assert len(turns) == 40

    model = trainer.network.model
    rewards = torch.tensor([rollout.reward for rollout in group.rollouts])
    advantages = (rewards - rewards.mean()) / rewards.std()
    for rollout, advantage in zip(group.rollouts, advantages, strict=True):
        for turn in rollout.turns:
            ids = torch.tensor([turn.prompt_ids + turn.response_ids])
            logits = model(ids).logits[0, len(turn.prompt_ids) - 1 : -1]
            loss = torch.nn.functional.cross_entropy(
                logits, ids[0, len(turn.prompt_ids) :], reduction="sum"
            )
            (advantage * loss / rollout.tokens / 2).backward()
    expected = torch.cat([weight.grad.flatten() for weight in model.parameters()])
    model.zero_grad()

    passes, fed = trainer.network.passes, []
    if not tree:
        monkeypatch.setattr(
            trainer.network, "passes", passes := lambda p, size: pack(p, size, None)
        )
    monkeypatch.setattr(trainer.network, "passes", lambda *given: fed.extend(passes(*given)) or fed)
    monkeypatch.setattr(trainer._learner, "_step", lambda: 0.0)
    trainer.update([group])
    found = torch.cat([weight.grad.flatten() for weight in model.parameters()])
    assert (found - expected).norm() < 1e-4 * expected.norm()
    apart = sum(len(turn.prompt_ids + turn.response_ids) for turn in turns)
    assert sum(each.ids.numel() for each in fed) < apart / 10


def test_a_prompt_goes_on_from_ids_that_tokenising_the_text_would_not_give(local, bytewise):
    chat = local(bytewise, max_prompt_tokens=4000).chat
    half_a_character = chat._encode("é")[:1]
    (request,) = session_of("counter", max_turns=3).draw(1)
    first, second, third = played(chat, request, "<answer>up</answer>", half_a_character).turns
    assert chat._encode(first.text) != first.response_ids[:-1]
    for last, turn, seen in ((first, second, "1"), (second, third, "2")):
        framed = chat._encode(f"<user>{seen}<end><assistant>")
        assert turn.prompt_ids == last.prompt_ids + last.response_ids + framed


@pytest.mark.parametrize(
    ("template", "history", "expected"),
    [
        (FORGETFUL, "all", "<assistant><answer>up</answer><end><user>2<end><assistant>"),
        (None, 1, "\n1\nPut your next action in <answer></answer> tags.<end><assistant><think>"),
    ],
)
def test_a_template_or_a_window_that_rewrites_the_past_is_obeyed(
    local, bytewise, template, history, expected
):
    chat = local(bytewise, template=template, max_prompt_tokens=4000).chat
    (request,) = session_of("counter", max_turns=3, history=history).draw(1)
    *_, last = played(chat, request, "<think>so</think><answer>up</answer>").turns
    assert expected in (text := chat.tokenizer.decode(last.prompt_ids))
    assert text.count("<think>") == (template is None)


@pytest.mark.parametrize(
    ("template", "opening", "result"),
    [
        (WITH_TOOLS, "[add]<user>Count.", '<tool>{"count":1}'),
        (
            None,
            '<user>You can call these tools:\n{"name": "add"',
            '<user><tool_response>{"count":1}',
        ),
    ],
)
def test_tools_reach_any_template_and_a_call_stays_as_it_was_sampled(
    local, bytewise, template, opening, result
):
    chat = local(bytewise, template=template, max_prompt_tokens=4000).chat
    (request,) = session_of("adder", max_turns=2).draw(1)
    call = tool_call("add", by=1).replace(": ", ":  ")
    first, second = played(chat, request, call).turns
    text = chat.tokenizer.decode(second.prompt_ids)
    assert text.startswith(opening)
    assert f"<assistant>{call}<end>{result}" in text
    assert (
        second.prompt_ids[: len(first.prompt_ids) + first.tokens]
        == first.prompt_ids + first.response_ids
    )


def test_a_demonstration_of_weight_three_counts_as_three(local):
    request = gym_core.Request(({"role": "user", "content": "1 2"},))
    light, heavy = Demonstration(request, "3"), Demonstration(request, "4 5 6")
    weighted = local().supervise([light, Demonstration(request, "4 5 6", 3.0)])
    assert weighted == pytest.approx(local().supervise([light, heavy, heavy, heavy]))


def test_the_observation_loss_is_the_mean_cross_entropy_of_what_stands_between_replies(
    local, bytewise, monkeypatch
):
    """The rewards are equal, so the whole gradient is that loss's."""
    trainer = local(bytewise, max_prompt_tokens=4000, algorithm="grpo", observation_loss=0.1)
    session = session_of("counter", max_turns=4)
    (request,) = session.draw(1)
    texts = ("<answer>a</answer>", "<answer>a</answer>", "<answer>bb</answer>")
    group = session.score(request, [played(trainer.chat, request, text) for text in texts])
    assert not group.informative

    model, losses = trainer.network.model, []
    for rollout in group.rollouts:
        ids = torch.tensor(rollout.turns[-1].prompt_ids)
        each = torch.nn.functional.cross_entropy(
            model(ids[None]).logits[0, :-1], ids[1:], reduction="none"
        )
        for turn, following in pairwise(rollout.turns):
            losses += each[len(turn.prompt_ids + turn.response_ids) - 1 :][
                : len(following.prompt_ids) - len(turn.prompt_ids + turn.response_ids)
            ]
    (0.1 * (mean := torch.stack(losses).mean())).backward()
    expected = torch.cat([weight.grad.flatten() for weight in model.parameters()])
    model.zero_grad()

    monkeypatch.setattr(trainer._learner, "_step", lambda: 0.0)
    kept, _ = trainer.fill_batch(lambda count: [group])
    assert trainer.update(kept)["observation_loss"] == pytest.approx(mean.item(), rel=1e-4)
    found = torch.cat([weight.grad.flatten() for weight in model.parameters()])
    assert (found - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize(
    ("environment", "said"), [("sorting", "no environment here"), ("household", "history: all")]
)
def test_an_observation_loss_with_no_observation_to_train_on_is_refused(environment, said):
    trainer = {"kind": "simulated", "observation_loss": 0.1}
    config = {"environments": [environment], "curriculum": "static", "trainer": trainer}
    with pytest.raises(gym_core.InputError, match=said):
        gym_core.train(config, out="run", quiet=True)
