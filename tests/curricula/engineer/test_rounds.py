import json
from collections import Counter
from pathlib import Path

import pytest

import gym_core
from gym_core import InputError
from gym_core_simulated.trainer import Simulated
from mapf_reference import needs_wait
from run_folders import events, interrupted_after, read_lines, rehearse
from scripted_engineer import FIRST, MAPF, ROUNDS, SIZES, design, proposal


def drawn_in(stage):
    steps = {step["step"] for step in events("run", "step") if step["stage"] == stage}
    return [line for line in read_lines("run/rollouts.jsonl") if line["step"] in steps][::2]


def test_a_rounds_instances_follow_the_accepted_config_as_measured_on_the_boards():
    rows = {"3": (0.25, 0.1, 1), "4": (0.75, 0.25, 0), "5": (0, 0.2, 0)}
    names = ("data_ratio", "hole_ratio", "wait_ratio")
    design(
        json.dumps({n: dict(zip(names, row, strict=True)) for n, row in rows.items()}),
        instances=16,
        epochs=3,
    )
    lines = drawn_in(1)
    epochs = [[line["seed"] for line in lines[start : start + 16]] for start in (0, 16, 32)]
    assert len(lines) == 48
    assert len(set(epochs[0])) == 16
    assert set(epochs[0]) == set(epochs[1]) == set(epochs[2])
    assert epochs[0] != epochs[1]
    assert not set(epochs[0]) & {line["seed"] for line in drawn_in(0)}
    boards = [line["problem"] for line in lines[:16]]
    measured = Counter(
        (b["size"], len(b["holes"]), len(b["starts"]), needs_wait(b)) for b in boards
    )
    assert measured == {(3, 1, 2, True): 4, (4, 4, 2, False): 12}


def test_validation_problems_are_fixed_and_enter_neither_training_nor_the_held_out_set(monkeypatch):
    """There are only 36 problems, so separate streams alone would overlap."""
    asked, taught = [], []
    generate, supervise = Simulated.generate, Simulated.supervise

    def generating(self, requests, **options):
        if options["samples"] == 1:
            asked.append({request.problem for request in requests})
        else:
            taught.extend(request.problem for request in requests)
        return generate(self, requests, **options)

    def supervising(self, batch):
        taught.extend(each.request.problem for each in batch)
        return supervise(self, batch)

    monkeypatch.setattr(Simulated, "generate", generating)
    monkeypatch.setattr(Simulated, "supervise", supervising)
    engineer = {**ROUNDS, "rounds": 3, "instances": 80, "values": [2], "validation": 12}
    rehearse(
        environments=[{"name": "sorting", "settings": {"start": 2}, "params": {"max_value": 5}}],
        curriculum=[{"kind": "imitation", "levels": 0}, engineer, {"kind": "static", "levels": 0}],
        eval={"every": 0, "problems": 10, "levels": 0},
    )
    held_out, validations = asked[0], [each for each in asked if each != asked[0]]
    assert [len(each) for each in validations] == [12, 12]
    assert validations[0] == validations[1]
    assert not validations[0] & held_out
    assert len(set(taught)) == 36 - 12 - 10
    assert not set(taught) & (validations[0] | held_out)


@pytest.mark.parametrize(
    ("environment", "params", "values"),
    [
        ("mapf", ["size", "hole_ratio", "wait_ratio"], range(3, 11)),
        ("sorting", ["count"], [3, 4, 5, 6, 7, 8, 9, 10]),
        ("multiplication", ["digits"], range(2, 10)),
        ("sudoku", ["max_box", "blank_ratio"], range(2, 10)),
    ],
)
def test_any_environment_rehearses_on_labelled_random_proposals(environment, params, values):
    trainer = {"kind": "simulated", "algorithm": "grpo", "rollouts": 2}
    rehearse(environments=environment, curriculum={**ROUNDS, "validation": 1}, trainer=trainer)
    first, second = events("run", "round")
    assert (first["source"], second["source"], second["simulated"]) == ("initial", "engineer", True)
    assert "random proposal" in second["explanation"]
    assert second["previous"] == first["config"] != second["config"]
    assert [list(row["params"]) for row in second["config"]] == [params] * 8
    assert [row["params"][params[0]] for row in second["config"]] == list(values)


def test_the_baseline_has_the_same_first_round_and_keeps_its_config(caplog):
    designed, _ = design(proposal(), initial=None, out="designed")
    (first, second), prompts = design(proposal(), initial=None, engineer="none")
    assert (first, second["config"], second["source"]) == (designed[0], first["config"], "kept")
    assert (prompts, caplog.text) == ([], "")


def test_a_rounds_files_and_the_table_of_changes(cli):
    changes = ("trainer.kind=simulated", "curriculum.0.steps=1", "curriculum.1.rounds=2")
    result = cli("train", "engineer_cpu", "--out", "run", *(f"--set={each}" for each in changes))
    first, second = (each["config"][0]["weight"] for each in events("run", "round"))
    assert f"{first:.1%} → {second:.1%}" in result.err
    folder = Path("run/rounds/stage-2")
    assert {path.name for path in folder.iterdir()} == {
        "evidence.json",
        "prompt.txt",
        "reply.txt",
        "attempts.json",
        "round.json",
    }
    evidence = json.loads((folder / "evidence.json").read_text())
    assert [(row["value"], row["problems"]) for row in evidence] == [(3, 12), (4, 12), (5, 12)]


@pytest.mark.parametrize("last_step", [1, 2, 3, 4, 5])
def test_an_interrupted_run_resumes_to_the_same_rounds(last_step):
    blocks = {
        "environments": [MAPF],
        "curriculum": {**ROUNDS, **SIZES, "rounds": 3, "epochs": 2},
        "eval": {"every": 0, "problems": 2},
        "trainer": {"kind": "simulated", "algorithm": "grpo", "rollouts": 2, "save_every": 3},
    }
    rehearse("whole", **blocks)
    with interrupted_after(last_step):
        rehearse(**blocks)
    rehearse(**blocks)
    assert events("run") == events("whole")
    assert read_lines("run/rollouts.jsonl") == read_lines("whole/rollouts.jsonl")


def test_a_finished_run_takes_more_rounds():
    design(proposal())
    assert [each["round"] for each in design(proposal(), rounds=3)[0]] == [0, 1, 2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"axis": "sise"}, "did you mean 'size'"),
        ({"knobs": ["agents"]}, "agents is pinned"),
        ({"knobs": ["size"]}, "cannot hold the axis"),
        ({"knobs": {"hole_ratio": [0, 2]}}, "must lie within"),
        ({"knobs": {"hole_ratio": [0.8, 0.9]}}, "size 3 cannot be generated"),
        ({"values": [3, 3]}, "each value of size once"),
        ({"values": [2]}, "size 2 cannot be generated"),
        ({"variant": "v7"}, "v1 to v6"),
        ({"engineer": "endpoint"}, "go together"),
        ({"initial": FIRST[:2]}, "size 5 was left out"),
    ],
)
def test_a_bad_setting_is_named_before_any_training(settings, message):
    with pytest.raises(InputError, match=message):
        design(**settings)
    assert not Path("run").exists()


def test_a_range_that_holds_unusable_problems_is_refused_before_the_first_round(marked):
    with pytest.raises(InputError, match="too wide"):
        design(environment=marked, values=[2], knobs={"spread": [10, 10**6]})
    with pytest.raises(InputError, match="needs a range"):
        design(environment=marked, knobs=["spread"])
    with pytest.raises(InputError, match="designs one environment"):
        gym_core.train("sliding_window", overrides={"curriculum": "engineer"})
