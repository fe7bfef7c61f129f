"""A program on the real `openai` and `mcp` packages trains as the same episode played natively."""

from importlib.util import find_spec

import pytest
import torch

import gym_core
import tiny_model
from gym_core import Play, tool_call
from gym_core_models.sequences import sequences_of
from run_folders import ROOT, events, read_lines

pytestmark = pytest.mark.skipif(not find_spec("mcp"), reason="it needs the extra `mcp`")
EXAMPLE = ROOT / "examples/agent"
SERVER = ["python", str(EXAMPLE / "server.py")]
SHOP = {"plugins": [str(EXAMPLE / "shop.py")], "curriculum": "static", "eval": {"problems": 1}}
AGENT = {"name": "shop", "agent": ["python", str(EXAMPLE / "agent.py"), *SERVER]}
ROOMY = {"max_prompt_tokens": 4000}


@pytest.fixture(scope="module")
def bytewise(tmp_path_factory):
    return tiny_model.save_bytes(tmp_path_factory.mktemp("bytes"))


def played(chat, request, say):
    """As if the model had sampled what `say` makes of each request."""
    play = Play(request)
    while asked := play.request:
        prompt, opening = chat.ask(asked)
        play.take(chat.reply(prompt, opening, chat.target(say(asked), opening)))
    return play


def test_its_gradient_is_that_of_the_same_episode_with_the_server_as_a_tool(
    local, bytewise, monkeypatch
):
    def looking_up(about):
        def say(request):
            if (last := request.messages[-1])["role"] == "tool":
                return f"<answer>{last['content']}</answer>"
            # No template would space a call so, so only the sampled ids can give these.
            return "Hm. " + tool_call(about, item=request.problem.item).replace(": ", " :  ")

        return say

    found = []
    for entry in (AGENT, {"name": "shop", "tools": [{"mcp": SERVER}]}):
        trainer = local(bytewise, algorithm="grpo", **ROOMY)
        monkeypatch.setattr(trainer._learner, "_step", lambda: 0.0)
        with gym_core.session(SHOP | {"environments": [entry]}) as session:
            (request,) = session.draw(1)
            plays = [played(trainer.chat, request, looking_up(each)) for each in ("stock", "price")]
            group = session.score(request, plays)
        assert sorted(each.reward for each in group.rollouts) == [0, 1]
        assert [len(sequences_of(each.turns)) for each in group.rollouts] == [1, 1]
        trainer.update([group])
        found.append(torch.cat([w.grad.flatten() for w in trainer.network.model.parameters()]))
    assert found[0].norm() > 0
    assert torch.equal(*found)


def test_a_sub_agents_call_is_a_sequence_of_its_own_and_the_first_goes_on_after_it(local, bytewise):
    chat = local(bytewise, **ROOMY).chat
    entry = {"name": "sorting", "agent": ["python", str(ROOT / "tests/programs.py"), "delegating"]}
    with gym_core.session(SHOP | {"environments": [entry]}) as session:
        play = played(chat, session.draw(1)[0], lambda request: "Hm.")
    first, helper, last = play.turns
    sequences = [[turn for turn, _ in each.turns] for each in sequences_of(play.turns)]
    assert sequences == [[first, last], [helper]]


@pytest.mark.slow
def test_the_example_is_rehearsed_as_it_is_written(cli, bytewise):
    changes = (f"model={bytewise}", "trainer.max_prompt_tokens=4000", "trainer.gpus=0")
    result = cli(
        "train", EXAMPLE / "agent.yaml", *(f"--set={c}" for c in changes), "--rehearse", "--out=run"
    )
    assert result.code == 0, result.err
    assert all(step["grad_norm"] > 0 and not step["errors"] for step in events(kind="step"))
    assert all(line["answered"] for line in read_lines("run/rollouts.jsonl"))
