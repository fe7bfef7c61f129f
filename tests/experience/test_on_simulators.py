"""Early Experience on simulators: its branches, its states with history, and its baselines."""

from collections import Counter
from pathlib import Path

import pytest
from scipy.stats import chisquare

import gym_core
from gym_core import Policy, Reply, tool_call
from gym_core.experience import Recipe, Trajectory, build, read_examples
from gym_core.plugins import loader
from gym_core_simulated.trainer import Simulated
from run_folders import ROOT, read_lines, rehearse

PLUGINS = ROOT / "tests/simulators.py"


def built(name, recipe, episodes=1, **settings):
    loader.add_file(PLUGINS)
    config = {"environments": [{"name": name, "settings": settings}], "curriculum": "static"}
    requests = gym_core.session(config | {"eval": {"problems": 1}}).draw(episodes)
    trajectories = [Trajectory.of_expert(request) for request in requests]
    Path("log").write_text("")
    return requests, build(Path("out"), trajectories.__getitem__, episodes, recipe, print)


@pytest.mark.slow
def test_alternatives_are_drawn_evenly_and_a_copy_costs_one_step_each(tmp_path):
    recipe = Recipe(alternatives=2, uniform=True)
    requests, _ = built("copied_counter", recipe, 4, log=str(tmp_path / "log"))
    states = sum(request.problem.number for request in requests)
    lines = [line["messages"] for line in read_lines("out/iwm.jsonl")]
    actions = Counter(messages[1]["content"].rpartition("Action: ")[2] for messages in lines)
    assert actions.pop("up") == states
    assert (sorted(actions), actions.total()) == (list("abcd"), 2 * states)
    assert chisquare(list(actions.values())).pvalue > 0.01
    assert Path("log").read_text().count("step") == states + 3 * states


@pytest.mark.slow
def test_a_transition_holds_the_earlier_turns_and_a_replay_gives_what_a_copy_does():
    made = []
    for name in ("counter", "copied_counter"):
        built(name, Recipe(alternatives=4, uniform=True), history=2)
        made.append(
            sorted(
                [m["content"] for m in line["messages"][1:]]
                for line in read_lines("out/iwm.jsonl")[:20]
            )
        )
        Path("out").rename(name)
    assert made[0] == made[1]
    rule = "You have 30 actions in all, legal or not."
    assert [f"Count.\n{rule}\n1\n> up\n2\n> up\n3\nAction: b", "'b'"] in made[0]


def test_the_copy_control_repeats_the_observation_that_its_prompt_holds():
    built("copied_counter", Recipe(alternatives=1, uniform=True, copy=True))
    for line in read_lines("out/iwm.jsonl"):
        assert line["messages"][1]["content"].split("\n")[-2] == line["messages"][2]["content"]


class Reasoner(Policy):
    """Right on even turns."""

    def generate(self, requests, *, samples=1, temperature=0.0):
        assert not any("After" in each.messages[-1]["content"] for each in requests)
        calls = (tool_call("add", by=1 + each.episode.turns % 2) for each in requests)
        return [[Reply(f"So I add. {call.replace(': ', ':')}", 1)] for call in calls]


def test_star_keeps_the_reasons_that_end_in_the_experts_call():
    (request,), report = built("adder", Recipe(writer=Reasoner(), star=True))
    turns = request.problem.number
    assert report["lines"] == {"expert": turns, "iwm": 0, "reflection": (turns + 1) // 2}
    assert report["reflections"]["other_action"] == turns // 2
    first, third, *_ = read_examples(Path("out/reflection.jsonl"), request)
    assert first.response == f"So I add.\n{tool_call('add', by=1)}"
    assert (first.request.messages, first.request.tools) == (request.messages, request.tools)
    assert third.request.messages[-1]["content"] == '{"count":2}'


def test_mixing_gives_transitions_their_share_of_a_batch_and_their_weight(monkeypatch):
    batches = []
    monkeypatch.setattr(
        Simulated, "supervise", lambda _, batch: batches.append(batch) or {"loss": 1}
    )
    mixed = {"kind": "iwm", "steps": 3, "batch": 8, "levels": 0, "demonstrations": 2}
    rehearse(environments="sokoban", curriculum=mixed | {"share": 0.25, "weight": 0.5})
    assert len(batches) == 3
    for batch in batches:
        mass = Counter()
        for each in batch:
            mass[each.response.startswith("<answer>")] += each.weight * (len(each.response) + 1)
        assert sum(not each.response.startswith("<answer>") for each in batch) == 2
        assert mass[False] == pytest.approx(0.5 * mass[True])
