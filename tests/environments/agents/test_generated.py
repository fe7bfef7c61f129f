"""What the four generated environments of the Early Experience paper all must do."""

import json
from random import Random

import pytest

import gym_core
from gym_core import testing
from run_folders import read_lines

NAMES = ("webshop", "travel_planner", "search_qa", "tau_retail")


def in_this_process(name, **settings):
    made = gym_core.make(name, mode="steps", **settings)
    return type(made)(made.settings)


@pytest.mark.parametrize("distribution", ["in", "out"])
@pytest.mark.parametrize("name", NAMES)
def test_the_expert_wins_each_level_and_a_copy_leaves_the_episode_as_it_is(name, distribution):
    environment, rng = in_this_process(name, distribution=distribution), Random(0)
    for level in range(8):
        problem = environment.problem(environment.task(level))
        episode = environment.episode(
            environment.load(json.loads(json.dumps(environment.dump(problem))))
        )
        while not episode.over:
            episode.branch().act(episode.random_action(rng))
            episode = episode.act(episode.expert())
            assert episode.summary
        assert episode.verdict().correct
        assert episode.illegal == 0


@pytest.mark.parametrize("name", NAMES)
def test_random_play_and_the_cheap_rules_lose_at_level_2(name):
    environment, rng, wins = in_this_process(name), Random(0), 0
    for index in range(30):
        episode = environment.episode(
            problem := environment.problem(environment.task(2, index=index))
        )
        while not episode.over:
            episode = episode.act(episode.random_action(rng))
        wins += episode.verdict().correct or environment.is_cheap(problem)
    assert wins < 3


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("name", NAMES)
def test_it_passes_the_check(name):
    testing.check(name)


@pytest.mark.parametrize("name", NAMES)
def test_settings_of_the_two_sources_are_not_mixed(name):
    with pytest.raises(gym_core.InputError, match="give its `path`"):
        gym_core.make(name, split="test")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sql", "tau_retail", "search_qa"])
def test_with_no_model_each_state_still_gets_other_actions(cli, name):
    (counts,) = cli("experience", name, "-n", 2, "-d", 1, "--out", "data", "--json").lines
    assert counts["lines"]["iwm"] >= 3 * counts["lines"]["expert"]
    assert all(line["messages"][-1]["content"] for line in read_lines("data/iwm.jsonl"))
