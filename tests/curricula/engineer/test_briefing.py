"""What the engineer sees, and what it must not."""

import re

import pytest

from gym_core.training import run as live
from scripted_engineer import design, proposal

# The paper's table, with something that only each module shows.
VARIANTS = {"v1": "F", "v2": "FG", "v3": "FGH0", "v4": "FGH", "v5": "FGHS", "v6": "FGHT"}
MARKS = {
    "F": ["## Validation results", "problems: ", "Failures: "],
    "G": ["## Guidelines", "take turns", "sometimes solves"],
    "H": ["## Earlier rounds", '"hole_ratio": 0.29'],
    "0": ["0.17", "0.43"],
    "S": ["## Your last explanation", "My own words."],
    "T": ["## Training", "1 epochs"],
}


def modules_in(prompt):
    found = {name: {mark in prompt for mark in marks} for name, marks in MARKS.items()}
    assert all(len(each) == 1 for each in found.values()), found
    return "".join(name for name, each in found.items() if True in each)


def last_prompt(**settings):
    return design(proposal(explanation="My own words.", hole_ratio=0.29), rounds=3, **settings)[1][
        -1
    ]


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_holds_exactly_its_modules(variant):
    prompt = last_prompt(variant=variant.upper())
    assert modules_in(prompt) == VARIANTS[variant]
    assert len(re.findall("^## ", prompt, re.MULTILINE)) == 2 + len(VARIANTS[variant].strip("0"))


def test_the_default_is_v6_with_only_bookkeeping():
    usual = last_prompt()
    assert modules_in(usual) == VARIANTS["v6"]
    full = last_prompt(training_details="full", out="full")
    for detail in ("GRPO", "−0.5 for the wrong shape"):
        assert (detail in usual, detail in full) == (False, True)


def test_modules_may_be_listed():
    assert modules_in(last_prompt(variant=["summary", "T"])) == "ST"


def test_round_0s_config_stays_hidden_when_a_later_round_kept_it():
    _, prompts = design("No.", rounds=3, variant="v4")
    assert "Round 1. Config" in prompts[-1]
    assert not any(mark in prompt for prompt in prompts for mark in MARKS["0"])


@pytest.mark.slow
def test_the_benchmarks_results_make_no_difference_to_the_prompts(marked, monkeypatch):
    blocks = {"eval": {"every": 1, "benchmark": marked}}
    _, plain = design("No.", environment=marked, rounds=3, out="plain")
    _, measured = design("No.", environment=marked, rounds=3, blocks=blocks)
    assert plain == measured
    evaluate = live.TrainingRun.evaluate
    seen = []

    def watched(run, policy):
        def known():
            return repr(run.drawing.curriculum.state), sorted(run.context(policy).folder.iterdir())

        before = known()
        evaluate(run, policy)
        seen.append(before == known())

    monkeypatch.setattr(live.TrainingRun, "evaluate", watched)
    design("No.", environment=marked, rounds=3, blocks=blocks, out="watched")
    assert set(seen) == {True}
