"""Hints where nothing is solved, and the end of a run that has no signal."""

import json
from pathlib import Path

import pytest
import yaml

from gym_core import InputError, RunError
from gym_core_simulated.trainer import Simulated
from run_folders import events, interrupted_after, read_lines, rehearse

# Level 0 is solved once in 20,000 tries, and with three quarters of the answer once in 12.
STUCK = {"kind": "simulated", "algorithm": "grpo", "skill": -10, "steps": 90, "learning_rate": 0.5}
BLOCKS = {"trainer": STUCK, "reward": "correct", "eval": {"problems": 20, "levels": 0}}


@pytest.mark.slow
@pytest.mark.parametrize(
    "curriculum", ["frontier", "sliding_window", {"kind": "static", "levels": 0}]
)
def test_hints_come_where_nothing_is_solved_and_go_as_the_model_learns(curriculum):
    summary = rehearse(curriculum=curriculum, sample_groups="all", **BLOCKS)
    shares = [e["hints"]["sorting"]["share"] for e in events(kind="step") if "hints" in e]
    assert shares[0] > 0.7 > 0.55 > shares[-1]
    assert "hints" not in events(kind="step")[-1]
    assert (summary["evals"][0]["accuracy"], summary["accuracy"] > 0.7) == (0, True)
    hinted = [line for line in read_lines("run/rollouts.jsonl") if "hint" in line]
    assert {line["difficulty"] for line in hinted} == {0}
    evaluated = [line for path in Path("run/evals").iterdir() for line in read_lines(path)]
    assert evaluated
    assert not any("hint" in line for line in evaluated)


def test_a_hinted_success_is_not_the_models_own():
    rehearse(overrides={"trainer.steps": 8}, **BLOCKS)
    steps = events(kind="step")
    assert any(step.get("hints", {}).get("sorting", {}).get("accuracy") for step in steps)
    assert not any(step["accuracy"] for step in steps)


def test_a_model_that_solves_some_gets_none():
    rehearse(overrides={"trainer.skill": -2, "trainer.steps": 20}, **BLOCKS)
    assert not any("hints" in step for step in events(kind="step"))


def test_a_resume_among_hints_equals_a_run_that_never_stopped():
    rehearse("whole", {"trainer.steps": 16}, **BLOCKS)
    with interrupted_after(12):
        rehearse("run", {"trainer.steps": 16}, **BLOCKS)
    rehearse("run", {"trainer.steps": 16}, **BLOCKS)
    assert events() == events("whole")


def test_a_run_from_before_hints_resumes_without_them():
    rehearse(overrides={"trainer.steps": 1}, **BLOCKS)
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    del config["hints"]
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    rehearse(overrides={"trainer.steps": 10}, **BLOCKS)
    assert not any("hints" in step for step in events(kind="step"))
    with pytest.raises(InputError, match="hints"):
        rehearse(overrides={"trainer.steps": 11}, hints=True, **BLOCKS)


@pytest.mark.slow
def test_only_an_unsolved_row_with_a_worked_solution_gets_a_hint():
    working = "First add the units, then carry the one, and then add the tens. #### "
    rows = [
        {"question": f"q{n}", "answer": f"{working * (n % 2)}{n}", "level": n // 20}
        for n in range(60)
    ]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    rehearse(
        environments={"name": "dataset", "settings": {"path": "rows.jsonl", "level": "level"}},
        curriculum={"kind": "static", "levels": [0, 2]},
        trainer={**STUCK, "skill": 0, "steps": 25, "learning_rate": 0, "rollouts": 4},
        eval={"problems": 3, "levels": 0},
        sample_groups="all",
    )
    solved, hinted = {}, 0
    groups = {}
    for line in read_lines("run/rollouts.jsonl"):
        groups.setdefault((line["step"], line["params"]["row"]), []).append(line)
    for (_, row), lines in groups.items():
        if "hint" in lines[0]:
            hinted += 1
            assert row % 2
            assert False in solved[row]
        solved.setdefault(row, []).append(any(each["status"] == "correct" for each in lines[:4]))
    assert hinted > 5


def test_a_run_with_no_signal_stops_with_advice_and_can_go_on():
    with pytest.raises(RunError, match=r"for 50 steps: .* no lower level.*imitation"):
        rehearse(hints=False, overrides={"trainer.skill": -100}, **BLOCKS)
    assert len(events(kind="step")) == 50
    assert not Path("run/summary.json").exists()
    overrides = {"trainer.skill": -100, "limits.steps_without_signal": 0}
    assert rehearse(hints=False, overrides=overrides, **BLOCKS)["steps"] == 90


def test_levels_that_are_too_high_are_named_as_the_cause():
    with pytest.raises(RunError, match="Lower the levels"):
        rehearse(curriculum={"kind": "static", "levels": 9}, **BLOCKS)


def test_a_stage_that_is_mastered_ends_and_the_next_begins(caplog):
    stages = [{"kind": "static", "levels": 0}, {"kind": "static", "levels": 20, "steps": 3}]
    overrides = {"trainer.skill": 20, "limits.steps_without_signal": 6}
    assert rehearse(curriculum=stages, overrides=overrides, **BLOCKS)["steps"] == 9
    assert "the stage ends here" in caplog.text


def test_a_data_set_of_bare_answers_gets_none_even_if_nothing_is_solved():
    Path("rows.csv").write_text("question,answer\n" + "".join(f"q{n},{n}\n" for n in range(200)))
    environments = {"name": "dataset", "settings": {"path": "rows.csv"}}
    rehearse(environments=environments, overrides={"trainer.steps": 10}, **BLOCKS)
    assert not any(step["accuracy"] or "hints" in step for step in events(kind="step"))


def test_hints_end_once_the_model_does_without_them(monkeypatch):
    """A model that reasons may do worse when its answer is begun for it."""
    rehearse(overrides={"trainer.steps": 4}, **BLOCKS)
    assert "hints" in events(kind="step")[-1]
    monkeypatch.setattr(Simulated, "_chance", lambda self, task: 0.5)
    monkeypatch.setattr("gym_core.training.hints._GAIN", 0)
    rehearse(overrides={"trainer.steps": 16}, **BLOCKS)
    assert "hints" not in events(kind="step")[-1]
