"""The search and the rule, on a made-up learner that is weak on one knob."""

import json
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean

import pytest

import gym_core
from gym_core import InputError, Request
from gym_core_engineer import evidence, rule
from gym_core_engineer.search import KnobSearch
from gym_core_engineer.settings import EngineerSettings
from gym_core_engineer.space import Space
from run_folders import events, group, interrupted_after, rehearse

MAPF = {"name": "mapf", "params": {"agents": 2}}
KNOBS = {"hole_ratio": [0, 0.5], "wait_ratio": [0, 1]}


def lake():
    return gym_core.session({"environments": MAPF, "curriculum": "static"})._scope.environments


def played(task, rng, edge, rollouts=4):
    """Right half of the time where `hole_ratio` is at the edge, and always 0.15 below it."""
    chance = min(max(0.5 - (task.params["hole_ratio"] - edge) / 0.3, 0), 1)
    seen = group([int(rng.random() < chance) for _ in range(rollouts)])
    return replace(seen, request=Request((), task=replace(task, seed=rng.getrandbits(32))))


@pytest.mark.parametrize(("seed", "rollouts"), [(0, 4), (1, 4), (2, 4), (3, 1)])
def test_the_search_finds_the_edge_and_follows_it(seed, rollouts):
    search = KnobSearch(KnobSearch.Settings(knobs={**KNOBS, "size": [5, 8]}), lake())
    rng = Random(seed)
    for edge in (0.1, 0.35):
        for _ in range(100):
            tasks = [search.sample(rng) for _ in range(128 // rollouts)]
            for task in tasks:
                search.observe(played(task, rng, edge, rollouts))
            search.end_step()
        assert search.describe()["mapf"]["mean_hole_ratio"] == pytest.approx(edge, abs=0.04)
        assert {task.params["size"] for task in tasks} <= {5, 6, 7, 8}
        assert {task.params["agents"] for task in tasks} == {2}


def test_with_no_settings_it_turns_what_the_ladder_does_in_each_environment_and_resumes():
    blocks = {"environments": ["sorting", "multiplication"], "curriculum": "knob_search"}
    rehearse("whole", **blocks)
    with interrupted_after(11):
        rehearse(**blocks)
    rehearse(**blocks)
    assert events() == events("whole")
    assert "mean_count" in events(kind="step")[-1]["envs"]["sorting"]


@pytest.mark.parametrize(
    ("knobs", "message"), [(["holes"], "did you mean 'hole_ratio'"), (["agents"], "pinned")]
)
def test_a_knob_that_cannot_be_turned_is_refused(knobs, message):
    with pytest.raises(InputError, match=message):
        KnobSearch(KnobSearch.Settings(knobs=knobs), lake())


@pytest.mark.parametrize("edge", [0.1, 0.4])
def test_the_rule_turns_a_knob_to_where_half_are_solved(edge):
    space = Space(EngineerSettings(axis="size", values=[6, 7], knobs=KNOBS), lake()["mapf"])
    rng, config = Random(0), [{**row, "hole_ratio": 0.25} for row in space.anchors]
    tasks = [space.task(space.draw(row, rng)) for row in space.anchors for _ in range(200)]
    found = evidence.gather(space, [played(task, rng, edge, 1) for task in tasks])
    bands = evidence.by_knob(found)["hole_ratio"]
    for band in bands:
        inside = [t for t in tasks if band["from"] <= t.params["hole_ratio"] <= band["to"]]
        assert band["problems"] == len(inside)
    for _ in range(3):
        config = rule.propose(space, config, found)
    assert fmean(row["hole_ratio"] for row in config) == pytest.approx(edge, abs=0.06)


def test_the_engineer_is_shown_its_results_by_knob():
    block = {"kind": "engineer", "rounds": 2, "instances": 8, "validation": 8, "values": [4, 5]}
    rehearse(
        environments=MAPF, curriculum={**block, "knobs": KNOBS}, eval={"problems": 2, "levels": 3}
    )
    rows = json.loads(Path("run/rounds/stage-1/evidence.json").read_text())
    assert [sum(band["problems"] for band in row["knobs"]["wait_ratio"]) for row in rows] == [8, 8]
    prompt = Path("run/rounds/stage-1/prompt.txt").read_text()
    assert "By hole_ratio, over all rows:\n- hole_ratio 0" in prompt
