"""Simulators in their workers: what is stepped, replayed and closed, and what a failure costs."""

import inspect
import json
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

import gym_core
from gym_core import Policy, Reply, RunError, testing
from gym_core.plugins import loader
from gym_core.workers import hosts
from run_folders import ROOT, after, read_lines

PLUGINS = ROOT / "tests/simulators.py"


@pytest.fixture(autouse=True)
def _plugins():
    loader.add_file(PLUGINS)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def counted(log):
    return Counter(line.split()[0] for line in log.read_text().splitlines())


def opened(name="counter", log=None, limits=(), **settings):
    settings |= {"log": str(log)} if log else {}
    entry = {"name": name, "settings": settings}
    config = {"environments": [entry], "curriculum": "static", "limits": dict(limits)}
    return gym_core.session({**config, "eval": {"problems": 2}})


def start(name="counter", number=3, **settings):
    environment = gym_core.make(name, **settings)
    return environment.episode(environment.load({"number": number}))


class Saying(Policy):
    def __init__(self, action):
        self._action = action

    def generate(self, requests, *, samples=1, temperature=0.0):
        said = ([self._action(each, n) for n in range(samples)] for each in requests)
        return [[Reply(f"<answer>{action}</answer>", 1) for action in each] for each in said]


@pytest.mark.parametrize("name", ["counter", "corridor"])
@pytest.mark.slow
def test_256_episodes_at_once_replay_no_step_and_are_all_closed(name, log, monkeypatch):
    monkeypatch.setenv("CORRIDOR_LOG", str(log))
    hosts.close_hosts()
    requests = opened(name, log if name == "counter" else None).draw(32)
    log.unlink()
    played = Saying(lambda *_: "up").play(requests, samples=8)
    assert {turns.verdict.status for group in played for turns in group} == {"correct"}
    needed = 8 * sum(request.problem.number for request in requests)
    assert counted(log) == {"reset": 256, "step": needed, "close": 256}


def test_a_slow_step_holds_up_no_other_episode(tmp_path):
    """The first episode's step ends only once another, in the same worker, has had five turns."""
    (request,) = opened(limits={"workers": 1}).draw(1)

    def action(request, sample):
        if request.episode.turns == 5:
            (tmp_path / "go").touch()
        return f"await {tmp_path / 'go'}" if (request.episode.turns, sample) == (0, 0) else "up"

    ((slow, other),) = Saying(action).play([request], samples=2)
    assert (slow.verdict.status, other.verdict.status) == ("correct", "correct")


@pytest.mark.parametrize(
    ("misdeed", "status", "cause"),
    [("drop", "error", "the line went dead"), ("hang", "invalid", "took more than 1 s")],
)
def test_a_failure_or_a_stall_costs_that_episode_alone(misdeed, status, cause, log):
    session = opened(log=log, limits={"workers": 1, "verify_seconds": 1})
    (request,) = session.draw(1)
    policy = Saying(lambda r, sample: misdeed if (r.episode.turns, sample) == (0, 0) else "up")
    group = session.score(request, policy.play([request], samples=3)[0])
    assert [each.verdict.status for each in group.rollouts] == [status, "correct", "correct"]
    assert cause in group.rollouts[0].verdict.message
    if misdeed == "hang":
        assert (group.rollouts[0].reward, group.failed) == (-0.5, False)
        assert all(gone(int(pid)) for pid in set(log.read_text().split()[1::2]))


@pytest.mark.slow
@pytest.mark.parametrize(("stalls", "status"), [(1, "correct"), (99, "error")])
def test_a_stall_that_is_not_the_models_is_tried_again_and_is_never_a_penalty(stalls, status, log):
    session = opened(log=log, stalls=stalls, limits={"verify_seconds": 1})
    (request,) = session.draw(1)
    ((play,),) = Saying(lambda *_: "up").play([request])
    assert play.verdict.status == status


def test_an_action_reaches_the_plugin_through_at_most_four_objects(monkeypatch):
    environment, found = gym_core.make("blocksworld"), []

    def step(*_):
        frames = (each.frame.f_locals.get("self") for each in inspect.stack())
        found.extend(
            {type(each) for each in frames if type(each).__module__.startswith("gym_core.")}
        )

    play = gym_core.Play(opened("blocksworld").draw(1)[0])
    monkeypatch.setattr(type(environment.dynamics), "step", step)
    play.take("<answer>wait</answer>")
    assert {each.__name__ for each in found} == {
        "Play",
        "Episode",
        "InProcess",
        "DynamicsSimulator",
    }


def test_a_worker_that_dies_gives_errors_and_is_replaced():
    assert "exit code 3" in start().after("<answer>exit</answer>").verdict().message
    assert start(number=1).act("up").verdict().status == "correct"


def gone(pid):
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_nothing_outlives_a_run_that_is_killed(log):
    program = (
        "import gym_core, pathlib, sys; from gym_core.plugins import loader\n"
        f"loader.add_file(pathlib.Path('{PLUGINS}'))\n"
        f"e = gym_core.make('counter', log='{log}')\n"
        "episode = e.episode(e.load({'number': 3})).act('spawn')\n"
        "print(episode.observation, flush=True); episode.act('hang')"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as run:
        pids = [int(run.stdout.readline()), int(log.read_text().split()[-1])]
        assert all(map(psutil.pid_exists, pids))
        run.send_signal(signal.SIGKILL)
    assert all(map(gone, pids))


@pytest.mark.parametrize("name", ["counter", "corridor"])
def test_an_action_arrives_as_it_was_written(name, log, monkeypatch):
    monkeypatch.setenv("CORRIDOR_LOG", str(log))
    hosts.close_hosts()
    code = "    def f():\n\treturn '**a**  b'\n" + "#" * 600
    assert start(name).after(f"<answer>\n{code}\n</answer>").observation.endswith(repr(code))


def test_an_outside_environment_keeps_its_reward_and_its_failure_is_no_verdict(log, monkeypatch):
    monkeypatch.setenv("CORRIDOR_LOG", str(log))
    hosts.close_hosts()
    verdict = start("corridor", 9, max_turns=2).act("up").act("up").verdict()
    assert (verdict.failures, verdict.score) == (("turns",), 0.01)
    assert verdict.metrics == {"outside_reward": 1.0, "turns": 2, "illegal_actions": 0}
    assert start("corridor").after("<answer>drop</answer>").verdict().status == "error"
    assert counted(log)["close"] == counted(log)["reset"] == 2


def test_partial_credit_comes_from_the_simulator_when_the_turns_run_out():
    verdict = start(number=4, max_turns=2).act("up").act("no").verdict()
    assert (verdict.status, verdict.score, verdict.failures) == ("wrong", 0.25, ("turns",))
    assert verdict.metrics == {"turns": 2, "illegal_actions": 1}


@pytest.mark.parametrize(("name", "steps"), [("counter", 6), ("copied_counter", 4)])
def test_a_branch_is_a_copy_or_else_a_replay(name, steps, log):
    episode = start(name, 9, log=str(log)).act("up").act("up")
    assert episode.branch().act("up").observation == episode.act("up").observation == "3"
    assert counted(log)["step"] == steps


def test_a_replay_that_goes_another_way_is_refused():
    episode = start().act("clock")
    with pytest.raises(RunError, match="not deterministic"):
        episode.branch().act("up")


def test_problems_that_open_alike_are_told_apart_by_their_data():
    config = {"environments": "counter", "curriculum": "static", "eval": {"problems": 6}}
    session = gym_core.session(config)
    held_out = {request.problem for request in session.held_out}
    assert len({request.messages[-1]["content"] for request in session.held_out}) == 1
    assert len(held_out) == 6
    assert held_out.isdisjoint(request.problem for request in session.draw(20))


def test_eval_never_replays_a_simulator_and_plays_a_failed_episode_again(cli, log):
    command = ("eval", "counter", "-n", 2, "-p", f"log={log}", "--set=trainer.kind=simulated")
    command += ("--set=trainer.skill=99", "--out=out", "--json")
    assert cli(*command).lines[0]["accuracy"] == 1
    first, second = read_lines("out/responses.jsonl")
    cut = first | {"status": "error", "score": 0, "turns": first["turns"][:2]}
    Path("out/responses.jsonl").write_text(f"{json.dumps(cut)}\n{json.dumps(second)}\n")
    log.unlink()
    assert cli(*command).lines[0]["statuses"] == {"correct": 2}
    assert counted(log)["step"] == first["problem"]["number"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "finding"), [("shared_counter", "copy or a replay"), ("fragile_adder", "ZeroDivision")]
)
def test_the_checker_finds_a_bad_copy_and_a_tool_that_raises(name, finding):
    with pytest.raises(AssertionError, match=finding):
        testing.check(name, problems=8)


@pytest.mark.slow
def test_the_checker_finds_credit_for_aimless_play_and_passes_a_sound_simulator():
    testing.check("counter", problems=8, ignore=["duplicates"], settings={"max_turns": 29})
    with pytest.raises(AssertionError, match="aimless play wins"):
        testing.check("counter", problems=8, settings={"max_turns": 300})


@pytest.mark.slow
def test_the_scaffold_of_a_simulator_passes_its_own_tests(cli):
    assert cli("new", "secret", "--simulator").code == 0
    program = (
        "import pathlib, pytest; from gym_core.plugins import loader\n"
        "loader.add_file(pathlib.Path('hook.py')); raise SystemExit(pytest.main(['-q', 'tests']))"
    )
    Path("secret/hook.py").write_text("from gym_env_secret import gym_core_plugins")
    subprocess.run([sys.executable, "-c", program], cwd="secret", check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("none", ["3"]),
        (1, ["2", "3: <answer>up</answer>", "3"]),
        ("all", ["0", "1: <answer>up</answer>", "1", "2: <answer>up</answer>", "2"]),
    ],
)
def test_a_prompt_holds_as_many_turns_as_history_says(history, expected):
    (request,) = opened(history=history).draw(1)
    request = replace(request, messages=({"role": "system", "content": "S"}, *request.messages))
    for turn in range(1, 3 if history == "all" else 4):
        request = after(request, f"{turn}: <answer>up</answer>")
    opening = f"Count.\nYou have 30 actions in all, legal or not.\n{expected[0]}\n"
    opening += "Put your next action in <answer></answer> tags."
    assert [each["content"] for each in request.messages] == ["S", opening, *expected[1:]]
    roles = ["system", "user", *["assistant", "user"] * (len(expected) // 2)]
    assert [each["role"] for each in request.messages] == roles


def test_a_pure_game_takes_a_history_too():
    (request,) = opened("sokoban", history="all").draw(1)
    later = after(request, "<answer>fly</answer>")
    assert later.messages[0] == request.messages[0]
    assert later.messages[2]["content"].startswith("That action is not allowed")
    assert "\n> fly\nThat action is not allowed" in later.episode.view
