"""Simulators that never repeat themselves, such as one with a customer whom a model plays."""

import json
import time
from pathlib import Path

import pytest

import gym_core
from gym_core import Play
from mock_endpoint import completion, serving
from run_folders import ROOT, events, read_lines

pytestmark = pytest.mark.slow

PLUGINS = [str(ROOT / "tests/help_desk.py")]


def customer(body, number):
    """It never says the same thing twice, and its first try at anything fails."""
    if number == 1:
        return 503, {}, {}
    heard, order = body["messages"][-1]["content"], body["messages"][0]["content"].split()[-1]
    if heard == "slowly":
        time.sleep(2.5)
    return completion(f"<think>Hm.</think>({number}) {'###STOP###' if order in heard else order}")


def config(server, **more):
    entry = {"name": "help_desk", "settings": {"user": {"url": server.url, "model": "user"}}}
    return {"environments": [entry], "plugins": PLUGINS, "eval": {"problems": 2}, **more}


def test_it_is_imitated_trained_on_evaluated_resumed_and_scored_with_no_replay(cli):
    with serving(customer) as server:
        for steps in (1, 2):
            stages = [
                {"kind": "imitation", "steps": 1, "batch": 2},
                {"kind": "static", "steps": steps},
            ]
            trainer = {"kind": "simulated", "prompts": 2, "rollouts": 3, "skill": 9}
            summary = gym_core.train(
                config(server, curriculum=stages, trainer=trainer), out="run", quiet=True
            )
    assert (summary["errors"], summary["accuracy"], events(kind="step")[-1]["accuracy"]) == (
        {},
        1,
        1,
    )
    lines = read_lines("run/rollouts.jsonl")
    assert len({line["turns"][0]["observation"] for line in lines}) == len(lines) == 6

    Path("varied.jsonl").write_text(
        json.dumps({**lines[0], "env": "clock", "problem": {"number": 1}})
    )
    (verdict,) = cli("--plugin", *PLUGINS, "score", "varied.jsonl", "--json").lines
    assert (verdict["status"], verdict["message"][:9]) == ("correct", "as logged")


def test_a_problem_is_held_out_whatever_its_opening():
    own = {"environments": "clock", "plugins": PLUGINS, "curriculum": "static"}
    with gym_core.session(own | {"eval": {"problems": 5}}) as session:
        held_out = {each.problem for each in session.held_out}
        assert len(held_out) == 5
        assert held_out.isdisjoint(each.problem for each in session.draw(60))


def test_a_slow_user_takes_none_of_the_simulators_time():
    with serving(customer) as server:
        own = config(server, curriculum="static", limits={"step_seconds": 1})
        with gym_core.session(own) as session:
            play = Play(session.draw(1)[0])
            assert "<think>" not in play.request.messages[-1]["content"]
            play.take("<answer>slowly</answer>")
            assert (play.verdict, play.request.episode.turns) == (None, 1)


def test_a_stall_that_cannot_be_tried_again_is_not_blamed_on_the_model():
    own = {"environments": "clock", "plugins": PLUGINS, "curriculum": "static"}
    with gym_core.session(
        own | {"limits": {"step_seconds": 1}, "eval": {"problems": 1}}
    ) as session:
        play = Play(session.draw(1)[0])
        assert play.request
        play.take("<answer>hang</answer>")
    assert (play.verdict.status, "cannot be tried again" in play.verdict.message) == ("error", True)


@pytest.mark.parametrize(("limits", "seconds"), [({}, 60), ({"verify_seconds": 3}, 3)])
def test_a_step_has_a_minute_unless_the_config_limits_verifying(limits, seconds):
    assert gym_core.workers.limits.Limits(**limits).step_seconds == seconds
