from collections import Counter

import pytest

from gym_core import InputError
from gym_core.config.examples import examples
from gym_core.config.source import open_source
from gym_core_simulated.trainer import Simulated
from mock_endpoint import completion, serving
from run_folders import events, interrupted_after, read_lines, rehearse

SHARED = {"steps": 30, "batch": 8, "demonstrations": 8}


@pytest.fixture
def train(monkeypatch):
    """Gives every example that the run taught, in order, as prompt and response."""
    supervise, taught = Simulated.supervise, []

    def watched(self, batch):
        taught.extend((each.request.messages[-1]["content"], each.response) for each in batch)
        return supervise(self, batch)

    def run(out, kind, **settings):
        taught.clear()
        rehearse(out, environments="blocksworld", curriculum={"kind": kind, **SHARED, **settings})
        return list(taught)

    monkeypatch.setattr(Simulated, "supervise", watched)
    return run


def test_iwm_takes_one_epoch_and_then_imitates_the_same_experts_in_as_many_updates(train):
    baseline, taught = train("baseline", "imitation"), train("run", "iwm")
    (report,) = events("run", "experience")
    stages = Counter(step["stage"] for step in events("run", "step"))
    transitions = report["lines"]["iwm"]
    assert stages == {0: -(-transitions // 8), 1: 30 - -(-transitions // 8)}
    assert len(taught) == len(baseline) == 30 * 8
    assert len(set(taught[:transitions])) > 0.95 * transitions
    assert all("\nAction: " in prompt for prompt, _ in taught[: 8 * stages[0]])
    assert set(taught[8 * stages[0] :]) == set(baseline)


def test_fewer_demonstrations_are_among_the_more(train):
    assert set(train("few", "imitation", demonstrations=1)) < set(train("all", "imitation"))


def test_self_reflection_mixes_explained_actions_with_the_experts(train):
    reason = "I should clear the blocks that are in the way before I build."
    with serving(lambda body, number: completion(reason if number % 4 else "No.")) as server:
        taught = train("run", "self_reflection", endpoint={"url": server.url, "model": "m"})
    (report,) = events("run", "experience")
    explained = {
        (prompt, said.removeprefix(f"{reason}\n")) for prompt, said in taught if reason in said
    }
    assert explained < {each for each in taught if reason not in each[1]}
    assert report["reflections"]["no_explanation"] == len(server.seen) // 4
    assert report["reflections"]["kept"] == report["lines"]["reflection"] == len(explained)


@pytest.mark.parametrize("last_step", [3, 12, 25])
def test_an_interrupted_run_resumes_on_the_same_data(train, last_step):
    whole = train("whole", "iwm")
    with interrupted_after(last_step):
        train("run", "iwm")
    rest = train("run", "iwm")
    assert (rest, events("run")) == (whole[-len(rest) :], events("whole"))


@pytest.mark.parametrize(
    ("environment", "curriculum", "message"),
    [
        ("sorting", "iwm", "it has no dynamics"),
        ("sudoku", "iwm", "mode: steps"),
        ("sokoban", {"kind": "iwm", "steps": 2}, "leaves none of the 2 to imitate"),
        ("sokoban", "self_reflection", "cannot write reflections"),
    ],
)
def test_what_cannot_work_is_named(environment, curriculum, message):
    with pytest.raises(InputError, match=message):
        rehearse(environments=environment, curriculum=curriculum)


@pytest.mark.parametrize(
    "curriculum",
    ["static", "sliding_window", {"kind": "engineer", "rounds": 2, "steps": 6, "validation": 1}],
)
def test_episodes_train_under_every_curriculum_and_their_logs_grade_the_same(cli, curriculum):
    rehearse(environments="blocksworld", curriculum=curriculum)
    lines = read_lines("run/rollouts.jsonl")
    assert {"correct", "malformed"} == {line["status"] for line in lines}
    assert all(len(line["turns"]) == line["metrics"]["turns"] for line in lines)
    assert max(len(line["turns"]) for line in lines) > 3
    assert [g["status"] for g in cli("score", "run/rollouts.jsonl", "--json").lines] == [
        line["status"] for line in lines
    ]


def test_eval_plays_episodes_up_to_the_turn_limit(cli):
    with serving(lambda body, number: completion("<answer>fly</answer>")) as server:
        model = ("--model", "m", "--endpoint", server.url, "--json")
        (summary,) = cli("eval", "mapf", "-pmode=steps", "-pmax_turns=3", "-n", 4, *model).lines
    assert (summary["failures"]["turns"]["count"], len(server.seen)) == (4, 12)
    assert sum("not allowed" in seen["messages"][-1]["content"] for seen in server.seen) == 8


def test_the_six_examples_differ_only_in_their_curriculum():
    configs = [open_source(name, {}).data for name in examples() if name.startswith("experience_")]
    kinds = {tuple(block["kind"] for block in config.pop("curriculum")) for config in configs}
    assert kinds == {
        (k, *rl) for k in ("imitation", "iwm", "self_reflection") for rl in ((), ("static",))
    }
    assert all(config == configs[0] for config in configs)
