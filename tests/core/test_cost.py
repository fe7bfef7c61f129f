"""What steps cost, budgets in each measure, and comparisons at equal cost."""

import json
from pathlib import Path

import pytest

from gym_core import InputError
from gym_core_simulated.trainer import Simulated
from run_folders import events, interrupted_after, read_lines, rehearse

TRAINER = {"kind": "simulated", "algorithm": "grpo", "steps": 1000, "save_every": 1}
WARM = [{"kind": "imitation", "steps": 2}, "sliding_window"]


def each_step(measure, folder="run"):
    steps = [e for e in read_lines(Path(folder, "metrics.jsonl")) if e["event"] == "step"]
    return [sum(e["time"].values()) if measure == "seconds" else e[measure] for e in steps]


def forget_flops(folder):
    """Keep the log's size, which its checkpoint knows."""
    log = Path(folder, "metrics.jsonl")
    log.write_text(log.read_text().replace('"flops"', '"other"'))


@pytest.mark.parametrize(
    ("measure", "budget"),
    [("flops", 6e13), ("prompt_tokens", 1500), ("trained_tokens", 6000), ("seconds", 0.2)],
)
def test_rl_ends_with_the_step_that_reaches_the_budget(measure, budget):
    summary = rehearse(curriculum=WARM, trainer={**TRAINER, measure: budget})
    spent = each_step(measure)
    assert sum(spent[:-1]) < budget <= sum(spent) or len(spent) == 2
    assert summary["flops"] == sum(each_step("flops"))


@pytest.mark.slow
def test_a_resume_goes_on_from_what_was_spent_and_a_higher_budget_reopens_the_run():
    rehearse("whole", trainer={**TRAINER, "flops": 2e14})
    with interrupted_after(3):
        rehearse(trainer={**TRAINER, "flops": 1e14})
    rehearse(trainer={**TRAINER, "flops": 1e14})
    assert len(events(kind="step")) < len(events("whole", "step"))
    rehearse(trainer={**TRAINER, "flops": 2e14})
    assert events(kind="step") == events("whole", "step")


def test_discarded_groups_are_paid_for():
    rehearse(trainer={"kind": "simulated", "steps": 3, "skill": 6}, sample_groups="all")
    lines = read_lines("run/rollouts.jsonl")
    assert events(kind="step")[0]["groups"] > 8
    assert sum(each_step("generated_tokens")) == sum(line["tokens"] for line in lines)


def test_a_budget_that_cannot_be_counted_is_refused(monkeypatch):
    rehearse("old")
    forget_flops("old")
    with pytest.raises(InputError, match="earlier steps did not log"):
        rehearse("old", {"trainer.flops": 1e15, "trainer.steps": 20})
    monkeypatch.setattr(Simulated, "parameters", None)
    with pytest.raises(InputError, match="does not count"):
        rehearse(overrides={"trainer.flops": 1e15})


@pytest.fixture
def two_runs():
    for name in ("grpo", "raft"):
        rehearse(f"runs/{name}", {"trainer.algorithm": name, "eval.every": 2})


@pytest.mark.parametrize("measure", [None, "flops", "seconds", "trained_tokens", "prompt_tokens"])
def test_runs_are_compared_where_the_cheaper_ends(cli, two_runs, measure):
    result = cli(
        "compare", "runs", "--json", "--html=c.html", *([f"--by={measure}"] * bool(measure))
    )
    (panel,) = json.loads(result.out)["panels"]
    measure = measure or "flops"
    assert panel["by"] == measure
    least = min(sum(each_step(measure, f"runs/{name}")) for name in ("grpo", "raft"))
    assert panel[measure] == pytest.approx(least)


def test_runs_that_logged_no_flops_are_compared_by_tokens_with_a_note(cli, two_runs):
    forget_flops("runs/raft")
    said = " ".join(cli("compare", "runs").out.split())
    assert "generated tokens, in %" in said
    assert "did not log FLOPs: runs/raft" in said
    assert "did not log FLOPs" in cli("compare", "runs", "--by=flops").err
    assert "one measure" in cli("compare", "runs", "--by=flops", "--tokens=5").err
