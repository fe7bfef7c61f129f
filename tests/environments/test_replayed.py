"""Dynamics by replay, on Gymnasium's Taxi."""

import pickle
import sys
from random import Random

import gymnasium
import pytest

from gym_core import OutOfBudget, RunError
from gym_core.plugins import loader, registry
from run_folders import ROOT, read_lines

pytestmark = pytest.mark.slow

TAXI = ROOT / "examples/taxi.py"


@pytest.fixture
def taxi():
    """In this process, where the tests can patch it. `make` would put it in a worker."""
    loader.add_file(TAXI)
    return loader.load(registry.find("environment", "taxi"))(id="taxi")


def test_every_branch_shows_what_taxis_own_transition_table_gives(taxi):
    outside, rng = gymnasium.make("Taxi-v4"), Random(0)
    problem = taxi.problem(taxi.task(0))
    reached = [(taxi.episode(problem), outside.reset(seed=problem.seed)[0])]
    for _ in range(60):
        episode, number = rng.choice(reached)
        action = episode.random_action(rng)
        ((_, following, *_),) = outside.unwrapped.P[number][
            sys.modules["taxi"].ACTIONS.index(action)
        ]
        reached.append((episode.act(action), following))
        assert reached[-1][0].observation == taxi.dynamics.describe(outside, following, {})


def test_the_search_expert_delivers_in_the_real_environment(taxi):
    outside = gymnasium.make("Taxi-v4")
    for index in range(3):
        problem = taxi.problem(taxi.task(0, index=index))
        episode = pickle.loads(pickle.dumps(taxi.episode(problem)))
        outside.reset(seed=problem.seed)
        rewards = [
            outside.step(sys.modules["taxi"].ACTIONS.index(a))[1] for a in episode.expert_actions()
        ]
        assert rewards == [-1] * (len(rewards) - 1) + [20]


def test_an_environment_that_is_not_deterministic_is_caught(taxi, monkeypatch):
    episode = taxi.episode(taxi.problem(taxi.task(0)))
    action = episode.actions()[0]
    episode.act(action)
    reset = type(taxi.dynamics).reset
    monkeypatch.setattr(
        taxi.dynamics, "reset", lambda p: reset(taxi.dynamics, type(p)(p.seed + 1)), raising=False
    )
    with pytest.raises(RunError, match="not deterministic"):
        episode.act(action)


def test_it_gives_experience_like_any_other(taxi, cli):
    assert cli("experience", "taxi", "-n", 1, "-k", 2, "--out", "out").code == 0
    assert len(read_lines("out/iwm.jsonl")) > 2 * len(read_lines("out/expert.jsonl")) > 0


def test_a_partly_observed_game_gets_no_expert_that_looks_ahead(taxi, monkeypatch):
    monkeypatch.setattr(type(taxi.dynamics), "partly_observed", True)
    problem = taxi.problem(taxi.task(0))
    assert taxi.reference(problem) is None
    with pytest.raises(OutOfBudget, match="hidden state"):
        taxi.episode(problem).expert()
