"""`gym_core.session`, driven as a user's own trainer would drive it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import gym_core
from gym_core import InputError, Play, Reply, RunError
from run_folders import ROOT, events, read_lines, rehearse

WINDOW = {"kind": "sliding_window", "min_prompts": 2}
CONFIG = {"environments": ["sorting"], "curriculum": WINDOW, "eval": {"problems": 5}}
FAILED = Reply("", 0, error="the server hung up")


def right(request):
    return f"<answer>{sorted(request.problem.numbers)}</answer>"


def step(session, count=4):
    requests = session.draw(count)
    session.record([session.score(each, [right(each)] * 2) for each in requests])
    return session.end_step()


def test_the_example_climbs_to_its_models_limit_with_no_torch_and_no_folder():
    code = f"import runpy, sys; runpy.run_path({str(ROOT / 'examples/own_loop.py')!r})\n"
    code += "assert not {'torch', 'transformers', 'typer'} & set(sys.modules)"
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    # Levels 0 to 3 have 3, 4, 5 and 6 numbers, and it can sort five.
    assert lines[0] == "step 1: 100% at {'low': 0, 'high': 0}"
    assert lines[-1].endswith("{'low': 0, 'high': 3}")
    assert not any(Path().iterdir())


def test_texts_and_replies_get_the_rewards_of_rlve():
    with gym_core.session(CONFIG) as session:
        (request,) = session.draw(1)
        replies = [right(request), Reply(right(request), 7), "<answer>1</answer>", "no tags"]
        group = session.score(request, replies)
        session.record([group])
        figures = session.end_step()
    assert [rollout.reward for rollout in group.rollouts] == [1, 1, -0.5, -1]
    assert (figures["accuracy"], figures["tokens"], figures["step"]) == (0.5, 7, 1)
    assert figures["envs"] == {"sorting": {"low": 0, "high": 0}}


def test_it_gives_the_steps_that_train_logs_for_the_same_replies():
    blocks = {"environments": ["sorting", "multiplication"], "curriculum": "frontier"}
    rehearse(**blocks, sample_groups=99, overrides={"trainer.algorithm": "grpo"})
    logged = iter(read_lines("run/rollouts.jsonl"))
    with gym_core.session("run/config.yaml") as session:
        for event in events(kind="step"):
            for request in session.draw(8):
                lines = [next(logged) for _ in range(8)]
                assert request.messages[-1]["content"] == lines[0]["prompt"]
                replies = [Reply(line["response"], line["tokens"]) for line in lines]
                session.record([session.score(request, replies)])
            figures = session.end_step()
            assert figures == {key: event[key] for key in figures}
            assert event.keys() - figures.keys() <= {
                "simulated",
                *("trained_groups", "trained_tokens", "prompt_tokens", "flops"),
                "skill",
                "skipped",
            }


def test_a_session_made_from_a_state_goes_on_as_the_first_does():
    config = {**CONFIG, "curriculum": "frontier", "reward": "adaptive_length"}
    first = gym_core.session(config)
    for _ in range(3):
        step(first)
    state = json.loads(json.dumps(first.state()))
    before = json.dumps(state)
    later = [step(first) for _ in range(3)], first.draw(5)
    second = gym_core.session(config, state=state)
    assert ([step(second) for _ in range(3)], second.draw(5)) == later
    assert json.dumps(state) == before
    assert gym_core.session(config).draw(5) != later[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: {"step": 3}, "not what a session's state"),
        (lambda state: {**state, "format": 3}, "upgrade gym-core"),
        (
            lambda state: {**state, "of": {"environments": ["sudoku"]}},
            "is of a session with.*sudoku",
        ),
        (lambda state: {**state, "state": {"step": "three"}}, "state.step"),
    ],
)
def test_a_state_that_does_not_belong_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        gym_core.session(CONFIG, change(gym_core.session(CONFIG).state()))


def test_a_group_may_come_steps_after_it_was_drawn():
    session = gym_core.session({**CONFIG, "curriculum": {**WINDOW, "min_prompts": 3}})
    late = session.draw(3)
    assert [request.id for request in late] == [0, 1, 2]
    assert [session.end_step()["accuracy"] for _ in range(2)] == [None, None]
    session.record(session.score(request, [right(request)]) for request in late)
    assert session.end_step()["groups"] == 3
    assert step(session)["envs"]["sorting"]["high"] == 1


def test_curricula_follow_one_another_and_each_sees_only_its_own_groups(caplog):
    listed = ["imitation", {"kind": "static", "levels": [0, 0], "steps": 2}, WINDOW]
    session = gym_core.session({**CONFIG, "curriculum": listed})
    assert "leaves out imitation" in caplog.text
    late = session.draw(2)
    assert [step(session)["stage"] for _ in range(2)] == [0, 0]
    session = gym_core.session({**CONFIG, "curriculum": listed}, session.state())
    session.record([session.score(request, [right(request)]) for request in late])
    assert session.end_step()["stage"] == 1
    assert [step(session)["envs"]["sorting"]["high"] for _ in range(2)] == [0, 1]


@pytest.mark.parametrize(
    ("curriculum", "message"),
    [("engineer", "needs `train`"), ("imitation", "none that draws tasks"), ("statik", "'static'")],
)
def test_a_curriculum_that_cannot_run_without_a_trainer_is_named(curriculum, message):
    with pytest.raises(InputError, match=message):
        gym_core.session({**CONFIG, "curriculum": curriculum})


def test_a_config_for_a_cluster_opens_without_its_trainer():
    assert len(gym_core.session(ROOT / "configs/rlve_8gpu.yaml").draw(2)) == 2


def test_held_out_prompts_are_never_drawn():
    small = [{"name": "sorting", "settings": {"start": 2}, "params": {"max_value": 5}}]
    config = {"environments": small, "curriculum": WINDOW, "eval": {"problems": 15, "levels": 0}}
    session = gym_core.session(config)
    held_out = {request.problem for request in session.held_out}
    assert len(held_out) == 15
    assert not held_out & {request.problem for request in session.draw(100)}


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ("<answer>1</answer>", "a list of one reply or more"),
        ([], "a list of one reply or more"),
        ([None], "not NoneType"),
        ([{"role": "assistant", "content": "1"}], "not dict"),
        ([["a", "b"]], "not list"),
    ],
)
def test_replies_of_the_wrong_shape_are_refused(replies, message):
    session = gym_core.session(CONFIG)
    with pytest.raises(InputError, match=message):
        session.score(*session.draw(1), replies)


def test_a_failed_request_is_no_reward_and_no_evidence_about_the_level():
    session = gym_core.session(CONFIG)
    requests = session.draw(3)
    groups = [session.score(each, [right(each)] * 2) for each in requests[:2]]
    groups.append(session.score(requests[2], ["<answer>1</answer>", FAILED]))
    session.record(groups)
    figures, failed = session.end_step(), groups[2].rollouts[1]
    assert (failed.verdict.status, failed.reward, groups[2].failed) == ("error", 0, True)
    assert (figures["accuracy"], figures["errors"], figures["failed_requests"]) == (4 / 5, 1, 1)
    assert step(session)["envs"]["sorting"]["high"] == 1


def test_too_many_failed_requests_stop_the_loop_with_their_cause():
    session = gym_core.session(CONFIG)
    session.record([session.score(request, [FAILED]) for request in session.draw(8)])
    with pytest.raises(RunError, match=r"8 of the last 8 groups.*the server hung up"):
        session.end_step()


BLOCKS = {"environments": "blocksworld", "curriculum": {"kind": "static", "levels": 2}}


def expert(request):
    return f"<answer>{next(request.episode.expert_actions())}</answer>"


def test_an_episode_is_played_once_and_brings_its_verdict(monkeypatch):
    session = gym_core.session(BLOCKS)
    (request,) = session.draw(1)
    play = Play(request)
    while play.request:
        play.take(expert(play.request))
    monkeypatch.setattr(type(gym_core.make("blocksworld").dynamics), "step", None)
    group = session.score(request, [play])
    session.record([group])
    assert session.end_step()["accuracy"] == 1
    assert len(group.rollouts[0].observations) == len(play.turns) > 1
    with pytest.raises(InputError, match="is over"):
        play.take("more")


def test_a_request_that_fails_in_a_later_turn_caps_no_level():
    session = gym_core.session(BLOCKS)
    (request,) = session.draw(1)
    (play := Play(request)).take(expert(request))
    play.take(FAILED)
    group = session.score(request, [play])
    session.record([group])
    assert group.rollouts[0].verdict.failures == ("request",)
    session.end_step()
    assert {each.task.level for each in session.draw(4)} == {2}


def test_an_episode_is_not_scored_before_its_end_unless_it_is_given_up():
    session = gym_core.session(BLOCKS)
    (request,) = session.draw(1)
    (play := Play(request)).take(expert(request))
    for unfinished in (expert(request), play):
        with pytest.raises(InputError, match="has turns left"):
            session.score(request, [unfinished])
    play.stop()
    assert session.score(request, [play]).rollouts[0].verdict.status == "wrong"


def test_a_run_takes_each_action_once(monkeypatch):
    """Its trainer's own look ahead is taken out, so that only the loop's steps are counted."""
    from gym_core_simulated.trainer import Simulated

    def generate(self, requests, *, samples=1, temperature=0.0):
        return [[Reply("<answer>dance</answer>", 1)] * samples for _ in requests]

    dynamics, taken = type(gym_core.make("blocksworld").dynamics), []
    step_of = dynamics.step
    monkeypatch.setattr(Simulated, "generate", generate)
    monkeypatch.setattr(dynamics, "step", lambda *given: taken.append(1) or step_of(*given))
    trainer = {"kind": "simulated", "algorithm": "grpo", "steps": 1, "prompts": 2, "rollouts": 2}
    rehearse(**BLOCKS, trainer=trainer, eval={"problems": 1}, sample_groups=2)
    logs = ["run/rollouts.jsonl", *Path("run/evals").iterdir()]
    assert len(taken) == sum(len(line["turns"]) for log in logs for line in read_lines(log)) > 0


def test_a_run_logs_a_failed_request_as_no_fault_of_the_verifier(monkeypatch):
    from gym_core_simulated.trainer import Simulated

    generate = Simulated.generate

    def flaky(self, requests, **options):
        replies = generate(self, requests, **options)
        return [
            [FAILED] * len(r) if each.id == 3 else r
            for each, r in zip(requests, replies, strict=True)
        ]

    monkeypatch.setattr(Simulated, "generate", flaky)
    summary = rehearse(overrides={"trainer.steps": 2})
    assert [event.get("failed_requests") for event in events(kind="step")] == [8, None]
    assert summary["caps"] == {}
    assert not Path("run/errors.jsonl").exists()


def test_an_entrys_levels_are_counted_from_its_lowest():
    entry = {"name": "multiplication", "levels": [3, 4]}
    config = {"environments": [entry], "curriculum": {"kind": "static", "levels": [0, 9]}}
    with gym_core.session(config) as session:
        drawn = {(each.task.level, each.task.params["digits"]) for each in session.draw(20)}
    assert drawn == {(0, 5), (1, 6)}
    with pytest.raises(gym_core.InputError, match="sokoban has levels 0 to 7, not 9"):
        gym_core.session({**config, "environments": [{"name": "sokoban", "levels": 9}]})
