"""`gym-core experience`."""

import json
import re
from pathlib import Path

import pytest

import gym_core
from gym_core import Environment, Episode, Verdict
from gym_core.experience import data_sets
from gym_core.plugins import registry
from gym_core.plugins.rewards import Rlve
from mock_endpoint import completion, serving
from run_folders import read_lines

NAMES = [
    spec.name
    for spec in registry.specs()
    if spec.interactive and spec.family != "agents" and not spec.rows
]
REASON = "I want to get closer to the goal, and this is the surest way to do so."


def writes(body, number):
    asked = body["messages"][-1]["content"]
    return completion(REASON if "The best of them" in asked else "<answer>fly away</answer>")


def chats(path):
    return [[message["content"] for message in line["messages"]] for line in read_lines(path)]


def own_file(name, count=3):
    environment, lines = gym_core.make(name, mode="steps"), []
    for index in range(count):
        problem = environment.sample(1, index=index).problem
        actions = list(environment.episode(problem).expert_actions())
        lines.append({"env": name, "problem": environment.dump(problem), "actions": actions})
    Path("own.jsonl").write_text("\ufeff" + "".join(json.dumps(line) + "\r\n" for line in lines))
    return environment, lines


@pytest.mark.parametrize("name", NAMES)
def test_targets_equal_a_replay_and_the_three_files_render_states_alike(cli, name):
    environment, lines = own_file(name)
    with serving(writes) as server:
        model = ("--model", "m", "--endpoint", server.url)
        assert (
            cli("experience", name, "--trajectories", "own.jsonl", "--out", "out", *model).code == 0
        )
    visited = []
    for line in lines:
        episode = environment.episode(environment.load(line["problem"]))
        for action in line["actions"]:
            visited.append((episode, action))
            episode = episode.act(action)
    assert chats("out/expert.jsonl") == [[e.prompt, f"<answer>{a}</answer>"] for e, a in visited]
    assert chats("out/reflection.jsonl") == [
        [e.prompt, f"{REASON}\n<answer>{a}</answer>"] for e, a in visited
    ]
    by_view, tried = {episode.view: episode for episode, _ in visited}, set()
    for _, asked, target in chats("out/iwm.jsonl"):
        view, _, action = asked.rpartition("\nAction: ")
        assert target == by_view[view].act(action).observation
        tried.add((view, action))
    assert {(e.view, a) for e, action in visited for a in (action, "fly away")} <= tried


@pytest.mark.parametrize("name", NAMES)
def test_no_verifier_or_reward_is_read(cli, name, monkeypatch):
    def refuse(*args, **kwargs):
        pytest.fail("a verdict or a reward was asked for")

    plugin = type(gym_core.make(name))
    for owner, member in [
        (plugin, "verify"),
        (type(plugin.dynamics), "outcome"),
        (Environment, "score"),
        (Episode, "verdict"),
        (Rlve, "value"),
        (Verdict, "__post_init__"),
    ]:
        monkeypatch.setattr(owner, member, refuse)
    with serving(writes) as server:
        result = cli(
            "experience",
            name,
            "-n",
            2,
            "--out",
            "out",
            "--json",
            "--model",
            "m",
            "--endpoint",
            server.url,
        )
    assert min(result.lines[0]["lines"].values()) > 1


def test_random_alternatives_are_distinct_and_few_are_illegal(cli):
    cli("experience", "household", "-d", 3, "-n", 5, "-k", 4, "--out", "out")
    lines = chats("out/iwm.jsonl")
    assert len(lines) == 5 * len(chats("out/expert.jsonl"))
    for start in range(0, len(lines), 5):
        targets = [target for *_, target in lines[start : start + 5]]
        assert len(set(targets)) == 5
        assert sum("not allowed" in target for target in targets) == 1
    assert not Path("out/reflection.jsonl").exists()


def test_a_policys_duplicates_go_and_its_surplus_illegal_actions_are_replaced(cli):
    Path("own.jsonl").write_text(
        json.dumps(
            {"env": "sokoban", "problem": {"rows": ["---", "@$.", "---"]}, "actions": ["right"]}
        )
    )
    said = ["move right", "up", "UP", "left", "jump", None]

    def respond(body, number):
        return completion(
            REASON
            if number > len(said)
            else (said[number - 1] and f"<answer>{said[number - 1]}</answer>") or "Hm."
        )

    with serving(respond) as server:
        model = ("--model", "m", "--endpoint", server.url, "--concurrency", 1)
        (report,) = cli(
            "experience",
            "sokoban",
            "--trajectories",
            "own.jsonl",
            "-k",
            6,
            "--out",
            "out",
            "--json",
            *model,
        ).lines
    assert [asked.rpartition(": ")[2] for _, asked, _ in chats("out/iwm.jsonl")] == [
        "right",
        "up",
        "left",
        "down",
    ]
    assert report["alternatives"] == {
        "policy": 2,
        "random": 1,
        "illegal_kept": 1,
        "dropped_duplicate": 2,
        "dropped_illegal": 1,
        "dropped_unreadable": 1,
    }


@pytest.mark.slow
def test_no_trained_prompt_names_a_thing_that_has_not_been_seen(cli):
    _, lines = own_file("household", 8)
    with serving(writes) as server:
        cli(
            "experience",
            "household",
            "--trajectories",
            "own.jsonl",
            "--out",
            "out",
            "--model",
            "m",
            "--endpoint",
            server.url,
        )
    hidden = 0
    for name in ("expert", "iwm", "reflection"):
        for *_, prompt, _ in chats(f"out/{name}.jsonl"):
            (problem,) = (
                each["problem"] for each in lines if ", ".join(each["problem"]["places"]) in prompt
            )
            searched = re.findall(r"(\w+) \(", prompt.partition("Searched:")[2])
            for thing, place in problem["things"]:
                if place not in searched:
                    hidden += 1
                    assert len(re.findall(rf"\b{thing}\b", prompt)) == (thing == problem["wanted"])
    assert hidden > 100


def test_a_stopped_build_goes_on_to_the_same_files(cli, monkeypatch):
    command = ("experience", "blocksworld", "-d", "0-2", "-n", 20, "--out")
    cli(*command, "whole")
    write, calls = data_sets.files.write, []

    def interrupted(path, text):
        calls.append(path.name)
        if calls.count("progress.json") == 2:
            raise KeyboardInterrupt
        write(path, text)

    with monkeypatch.context() as patch:
        patch.setattr(data_sets.files, "write", interrupted)
        assert cli(*command, "out").code == 130
    assert cli(*command, "out", "-k", 2).code == 2
    assert cli(*command, "out").code == 0
    for name in ("expert", "iwm"):
        assert Path(f"out/{name}.jsonl").read_bytes() == Path(f"whole/{name}.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda actions: [actions[0], "fly", *actions[1:]],
            "line 2: step 2, 'fly', is illegal: it is none",
        ),
        (
            lambda actions: actions[:1],
            "line 2: the goal is not reached after the last step, step 1",
        ),
        (lambda actions: [*actions, "pick up A"], "comes after the end"),
        (lambda actions: [7], "line 2: step 1 must be text"),
        (lambda actions: "pick up A", "line 2: 'actions' must be a list"),
    ],
)
def test_a_broken_trajectory_is_named_by_line_and_step(cli, spoil, message):
    _, lines = own_file("blocksworld")
    lines[1]["actions"] = spoil(lines[1]["actions"])
    Path("own.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for command in (
        ("experience", "blocksworld", "--trajectories", "own.jsonl", "--out", "out"),
        ("train", "experience_iwm", "--set", "curriculum.0.trajectories=own.jsonl"),
    ):
        result = cli(*command)
        assert (result.code, message in result.err) == (2, True), result.err


def test_with_too_few_reflections_it_stops_and_writes_none_of_its_own(cli):
    with serving(lambda body, number: completion(f"The expert is right. {REASON}")) as server:
        result = cli(
            "experience",
            "sokoban",
            "-n",
            2,
            "--out",
            "out",
            "--model",
            "m",
            "--endpoint",
            server.url,
        )
    assert result.code == 1
    assert re.search(
        r"only 0 of (\d+) reflections passed the filters \(\1 mentions_expert\)", result.err
    )
    assert Path("out/reflection.jsonl").read_text() == ""
