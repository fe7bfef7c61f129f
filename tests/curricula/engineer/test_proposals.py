"""Whatever the engineer writes is repaired or refused, with the reason logged."""

import json
from math import inf, isclose, nan
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from gym_core import Reply
from gym_core.plugins import loader
from gym_core_engineer.projection import project
from gym_core_engineer.reading import Refused, find_proposal
from gym_core_engineer.repair import repair
from gym_core_engineer.settings import EngineerSettings
from gym_core_engineer.space import Space
from scripted_engineer import FIRST, SIZES, design, proposal

CLEAN = ([0.2, 0.3, 0.5], 0.2)
ROWS = [
    {"size": f"{n}x{n}", "data_ratio": s, "hole_ratio": "20%", "wait_ratio": 0.5}
    for n, s in [(5, 0.5), (3, 0.2), (4, 0.3)]
]
REPAIRED = {
    "sums to 1.005": (proposal([0.201, 0.3015, 0.5025]), *CLEAN, "sum to 1.005"),
    "a negative share": (proposal([-0.2, 0.5, 0.5]), [0, 0.5, 0.5], 0.2, "-0.2 is negative"),
    "a negative knob": (proposal(hole_ratio=-0.3), CLEAN[0], 0, "-0.3 is outside"),
    "a NaN knob": (proposal(hole_ratio=nan), CLEAN[0], 0.17, "nan is not a finite number"),
    "percentages as shares": (proposal([20, 30, 50]), *CLEAN, "as percentages"),
    "a percentage as a knob": (proposal(hole_ratio=20), *CLEAN, "20 reads as a percentage"),
    "a size left out": (proposal([0.4, 0.6]), [0.4, 0.6, 0], 0.2, "size 5 was left out"),
    "a size not offered": (
        proposal([0.2, 0.3, 0.5, 0.1]),
        *CLEAN,
        "size '6', which is not offered",
    ),
    "prose": (
        f'Say {{"a": 1}} or {{x}}.\n```json\n{proposal()}\n```\nDone.',
        *CLEAN,
        "text around it",
    ),
    "a pinned param": (proposal(agents=5), *CLEAN, "['agents'], which may not be turned"),
    # Two agents and a wait need 4 of 9 cells, so 5 holes: 0.61 × 9 is the last to round to 5.
    "the impossible": (proposal(hole_ratio=0.65), CLEAN[0], 0.61, "moved hole_ratio 0.65 to 0.61"),
}
REFUSED = {
    "a NaN share": (proposal([nan, 0.5, 0.5]), "nan, which is not a finite number"),
    "an infinite share": (proposal([inf, 0.5, 0.5]), "not a finite number"),
    "no share above 0": (proposal([0, -1, 0]), "sum to 0"),
    "a size twice": (proposal().replace('"4"', '"3"'), "given twice"),
    "no JSON": ("Make it harder.", "holds no JSON"),
    "JSON only in the reasoning": (f"<think>{proposal()}</think>Hmm.", "holds no JSON"),
    "broken JSON": (proposal().replace('0.5}, "5"', '0.5} "5"'), "its JSON is broken"),
    "cut off": (Reply(proposal(), 9, cut_off=True), "cut off after 9 tokens"),
    "deep": ('{"a": ' * 15_000, "nested too deeply"),
    "long": ('{"' * 60_000, "longer than 100,000"),
    "a failed request": (Reply("", 0, error="HTTP 500"), "the request failed: HTTP 500"),
}


@pytest.mark.parametrize("case", REPAIRED)
def test_a_flawed_proposal_is_repaired_and_the_reason_is_kept(case):
    reply, shares, holes, reason = REPAIRED[case]
    (_, designed), _ = design(reply)
    assert designed["source"] == "engineer"
    assert [row["weight"] for row in designed["config"]] == pytest.approx(shares)
    assert designed["config"][0]["params"] == {"size": 3, "hole_ratio": holes, "wait_ratio": 0.5}
    assert any(reason in each for each in designed["repairs"]), designed["repairs"]
    assert (
        json.loads(Path("run/rounds/stage-1/round.json").read_text())["repairs"]
        == designed["repairs"]
    )
    assert Path("run/rounds/stage-1/reply.txt").read_text() == reply


@pytest.mark.parametrize("reply", [proposal(), json.dumps(ROWS), json.dumps({"rows": ROWS})])
def test_a_sound_proposal_needs_no_repair_in_any_usual_form(reply):
    (_, designed), _ = design(reply)
    assert ([row["weight"] for row in designed["config"]], designed["repairs"]) == (CLEAN[0], [])


@pytest.mark.parametrize("case", REFUSED)
def test_an_unusable_proposal_is_asked_for_again_and_then_the_last_config_is_kept(case, caplog):
    reply, reason = REFUSED[case]
    (first, second), prompts = design(reply)
    assert (second["source"], second["config"], len(prompts)) == ("kept", first["config"], 3)
    assert reason in second["refusals"][0]
    assert (reason in prompts[1]) == (case != "a failed request")
    assert "keeps the last config" in caplog.text
    assert reason in caplog.text


def test_a_second_try_may_succeed():
    (_, designed), _ = design("Hmm.", proposal())
    assert (designed["source"], designed["attempts"], len(designed["refusals"])) == (
        "engineer",
        2,
        1,
    )


def test_an_environments_own_limits_and_its_generators_failures_are_projected_away(marked):
    rows = {"4": {"data_ratio": 1, "noise": 0.9, "order": "falling", "spread": 5200}}
    knobs = {"noise": None, "order": None, "spread": [10, 5200]}
    first = [{"count": 4, "data_ratio": 1, "noise": 0.3, "order": "any", "spread": 1000}]
    (_, designed), _ = design(
        json.dumps(rows), environment=marked, values=[4], knobs=knobs, initial=first, validation=1
    )
    params = designed["config"][0]["params"]
    assert (params["noise"] <= 0.5, 1000 < params["spread"] <= 5000, params["order"]) == (
        True,
        True,
        "falling",
    )
    assert "infeasible" in designed["repairs"][0]


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)
VALUE = st.floats(-1, 2) | JUNK
ROW = st.fixed_dictionaries(
    {"data_ratio": VALUE}, optional={"hole_ratio": VALUE, "wait_ratio": VALUE, "size": JUNK}
)


@given(st.text(max_size=9), st.dictionaries(st.sampled_from("34567"), ROW), st.text(max_size=9))
def test_any_reply_is_refused_or_becomes_a_config_that_the_generator_takes(before, rows, after):
    mapf = loader.build_environment("mapf", {}, {"agents": 2})
    space = Space(EngineerSettings(**SIZES), mapf)
    try:
        found = find_proposal(before + json.dumps({"config": rows}) + after)
        config = project(space, repair(space, found.rows, FIRST, []), FIRST, lambda task: None, [])
    except Refused:
        return
    assert [row["size"] for row in config] == [3, 4, 5]
    assert isclose(sum(row["data_ratio"] for row in config), 1, abs_tol=1e-6)
    for row in config:
        assert row.pop("data_ratio") >= 0
        assert mapf.task(None, row).params["agents"] == 2
