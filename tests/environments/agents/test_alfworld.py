"""ALFWorld's engine on our rooms. `make test-alfworld` installs it, which compiles a planner."""

import json
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import gym_core

pytestmark = pytest.mark.skipif(not find_spec("alfworld"), reason="alfworld is not installed")
EGG = {"kind": "heat", "thing": "Egg", "destination": "CounterTop", "things": [["Egg", 1]]}
EGG["furniture"] = ["CounterTop", "Fridge", "Microwave", "SinkBasin"]
FETCH = ["go to fridge 1", "open fridge 1", "take egg 1 from fridge 1"]
HEAT = ["go to microwave 1", "heat egg 1 with microwave 1"]
SERVE = ["go to countertop 1", "move egg 1 to countertop 1"]


def after(episode, actions):
    for action in actions:
        episode = episode.act(action)
    return episode


@pytest.mark.parametrize(
    ("kind", "verbs"),
    [
        ("place", "take move"),
        ("clean", "take clean move"),
        ("heat", "take heat move"),
        ("cool", "take cool move"),
        ("two", "take move take move"),
        ("look", "take use"),
    ],
)
def test_the_planner_wins_each_kind_of_task_by_doing_it(kind, verbs):
    for level, distribution in ((0, "in"), (2, "out")):
        alfworld = gym_core.make("alfworld", distribution=distribution)
        plan = alfworld.episode(
            alfworld.problem(alfworld.task(level, {"kind": kind}))
        ).expert_actions()
        done = [verb for action in plan if (verb := action.split()[0]) not in ("go", "open")]
        assert sorted(done) == sorted(verbs.split())


def test_a_chore_worked_by_hand_and_the_same_with_a_step_left_out():
    alfworld = gym_core.make("alfworld")
    start = alfworld.episode(alfworld.load(EGG))
    assert start.prompt.startswith("Your task is to: put a hot egg in countertop.\n")
    assert re.findall(r"a (\w+) 1", start.observation) == [
        name.lower() for name in EGG["furniture"]
    ]
    assert start.act("take egg 1 from fridge 1").observation == "Nothing happens."
    assert after(start, FETCH + HEAT + SERVE).verdict().status == "correct"
    cold = after(start, FETCH + SERVE)
    assert not cold.over
    assert "heat egg 1 with microwave 1" in cold.expert_actions()


def test_games_in_the_official_format_are_read_from_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = import_module("gym_core_agents.alfworld.environment")
    game = module.game_of(gym_core.make("alfworld").load(EGG), None)
    for name, solvable in (("a", True), ("b", False)):
        Path("valid", name, "trial").mkdir(parents=True)
        Path("valid", name, "trial/game.tw-pddl").write_text(
            json.dumps(game | {"solvable": solvable})
        )
    official = gym_core.make("alfworld", path="valid")
    ((_, problem),) = official.benchmark()
    assert after(official.episode(problem), FETCH + HEAT + SERVE).solved
