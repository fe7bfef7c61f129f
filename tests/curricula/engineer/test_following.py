"""The rule, and whether an engineer follows the evidence."""

import json
import re
from random import Random
from types import SimpleNamespace

import pytest

from gym_core import InputError, Reply
from gym_core_engineer import evidence, rule
from run_folders import events
from scripted_engineer import Script, design, proposal


def results(*solved, of=20):
    rows = zip((3, 4, 5), solved, strict=True)
    return [
        {"value": size, "problems": of, "valid": n, "optimal": n, "failures": {"hole": of - n}}
        for size, n in rows
    ]


def shares(event):
    return [row["weight"] for row in event["config"]]


def test_the_rule_goes_three_quarters_of_the_way_to_the_variances():
    last = [{"size": size, "data_ratio": share} for size, share in [(3, 1), (4, 0), (5, 0)]]
    # The chances are 0.9, 0.5 and 0.1, so the variances are 0.09, 0.25 and 0.09.
    wanted = [0.25 + 0.75 * 9 / 43, 0.75 * 25 / 43, 0.75 * 9 / 43]
    config = rule.propose(SimpleNamespace(knobs=[]), last, results(4, 2, 0, of=4))
    assert [row["data_ratio"] for row in config] == pytest.approx(wanted)


def test_the_rule_asks_no_model_and_keeps_knobs_of_which_it_has_no_evidence(monkeypatch):
    monkeypatch.setattr(evidence, "gather", lambda *given: results(20, 10, 0))
    (first, second), prompts = design(engineer="rule")
    assert (prompts, second["source"]) == ([], "rule")
    assert [row["params"] for row in second["config"]] == [r["params"] for r in first["config"]]
    assert shares(second)[1] > 0.6


def reading(prompt, favour):
    solved = [int(rate) for rate in re.findall(r"problems: (\d+)% valid", prompt)]
    return proposal([3 if rate == favour else 1 for rate in solved])


@pytest.mark.parametrize(
    ("engineer", "usable", "followed", "shift"),
    [
        (lambda prompt, seed: reading(prompt, 50), 8, 8, 0.4),  # 3/5 of the mix, and 1/5
        (lambda prompt, seed: reading(prompt, 100), 8, 0, -2 / 7),
        (lambda prompt, seed: proposal(), 8, 0, 0),
        (lambda prompt, seed: proposal([Random(seed).random(), 1, 1]), 8, 0, 0),
        (lambda prompt, seed: "no", 0, 0, 0),
    ],
    ids=["follows", "contrary", "fixed", "random", "unusable"],
)
def test_only_an_engineer_that_follows_the_mirror_passes(
    monkeypatch, engineer, usable, followed, shift
):
    def generate(self, requests, **options):
        return [[Reply(engineer(each.messages[0]["content"], each.seed), 1)] for each in requests]

    monkeypatch.setattr(Script, "generate", generate)
    design(mirror=True, rounds=0)
    (event,) = events("run", "mirror")
    assert (event["usable"], event["followed"]) == (usable, followed)
    assert (event["shift"], event["passed"]) == (pytest.approx(shift, abs=1e-3), followed == 8)
    assert not events("run", "step")


def test_the_rule_passes_once_and_then_the_rounds_go_on():
    rounds, _ = design(engineer="rule", mirror=True)
    assert ([event["passed"] for event in events("run", "mirror")], len(rounds)) == ([True], 2)


@pytest.mark.parametrize(
    ("solved", "reply", "sign"),
    [
        ((20, 10, 0), proposal((1, 1, 1)), "from 0% to 100% of the time, and it treats them all"),
        ((20, 10, 0), proposal((1, 1, 2), hole_ratio=0.17, wait_ratio=0.43), "changes nothing"),
        ((20, 10, 0), proposal((1, 3, 1)), None),
        ((11, 10, 9), proposal((1, 1, 1)), None),
    ],
)
def test_a_run_warns_of_a_proposal_that_ignores_clear_evidence(
    monkeypatch, caplog, solved, reply, sign
):
    monkeypatch.setattr(evidence, "gather", lambda *given: results(*solved))
    design(reply)
    assert (sign in caplog.text) if sign else ("ignore the evidence" not in caplog.text)


def test_history_gives_each_earlier_config_with_its_failures(monkeypatch):
    rounds = iter([results(19, 13, 7), results(20, 15, 9)])
    monkeypatch.setattr(evidence, "gather", lambda *given: next(rounds))
    history = design(proposal(), rounds=3)[1][-1].split("## Earlier rounds")[1]
    first, second = history.split("- Round 1.")
    assert re.findall(r"size (\d), .*Failures: hole (\d+)", first) == [
        ("3", "1"),
        ("4", "7"),
        ("5", "13"),
    ]
    assert json.dumps({"data_ratio": 0.3})[1:-1] in second


@pytest.mark.parametrize(
    "settings",
    [{"rounds": 0}, {"engineer": "none", "mirror": True}, {"values": [3], "mirror": True}],
)
def test_a_test_of_nothing_is_refused(settings):
    with pytest.raises(InputError, match="mirror"):
        design(initial=None, **settings)
