"""The user's own program as a rollout: its calls, its verdicts, and its end."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gym_core
from gym_core import InputError, Policy, Reply, tool_call
from mock_endpoint import completion, serving, sorts
from run_folders import ROOT, read_lines

PROGRAMS = str(ROOT / "tests/programs.py")


class Sorter(Policy):
    """It sorts what a prompt asks it to, and repeats anything else."""

    def __init__(self):
        self.batches = []

    def generate(self, requests, *, samples=1, temperature=0.0):
        self.batches.append(requests)
        return [[Reply(self._text(each), 1)] * samples for each in requests]

    def _text(self, request):
        if request.tools:
            return tool_call("f", x=1)
        if "<answer>" not in (text := request.messages[-1]["content"]):
            return text
        return sorts({"messages": request.messages})["choices"][0]["message"]["content"]


def entry(*words, max_turns=None, **agent):
    command = ["python", *(["-S"] * (words[0] != "streaming")), PROGRAMS, *words]
    return {"name": "sorting", "agent": {"command": command, **agent}, "max_turns": max_turns}


def rollouts(entry, policy=None, count=1, samples=1):
    config = {"environments": [entry], "curriculum": "static", "eval": {"problems": 1}}
    with gym_core.session(config) as session:
        requests = session.draw(count)
        plays = (policy or Sorter()).play(requests, samples=samples)
        return [each for group in session.score_all(requests, plays) for each in group.rollouts]


def test_the_programs_output_is_graded_and_its_own_sampling_is_ignored():
    (rollout,) = rollouts(entry("once"), policy := Sorter())
    assert (rollout.verdict.status, rollout.reward) == ("correct", 1)
    assert rollout.answer == f"{rollout.turns[0].text}\n"
    ((asked,),) = policy.batches
    assert (asked.max_tokens, asked.messages) == (None, rollout.request.messages)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "at_once"), [(3, 2), pytest.param(32, 256, marks=pytest.mark.slow)]
)
def test_rollouts_at_once_lose_and_cross_no_call(count, at_once):
    running = []

    class Holding(Sorter):
        def generate(self, requests, **sampling):
            running.append(len(gym_core.agents.server._listeners))
            return super().generate(requests, **sampling)

    samples = 8 if at_once > 2 else 2
    found = rollouts(entry("signed", concurrency=at_once), policy := Holding(), count, samples)
    assert [(each.verdict.status, len(each.turns)) for each in found] == [("correct", 4)] * len(
        found
    )
    assert len({turn.text for each in found for turn in each.turns[:3]}) == 3 * count * samples
    assert len({each.seed for batch in policy.batches for each in batch}) == 4 * len(found)
    assert max(running) == at_once


@pytest.mark.slow
def test_the_openai_package_streams_calls_and_text_up_to_its_stop():
    class Rambling(Sorter):
        def _text(self, request):
            return super()._text(request) + "END <answer>0</answer>" * (not request.tools)

    (rollout,) = rollouts(entry("streaming"), Rambling())
    assert rollout.verdict.status == "correct", rollout.verdict.message


@pytest.mark.parametrize(
    ("words", "status", "failure", "told"),
    [
        (("raise",), "invalid", "crash", "exited with 1: KeyError: 'lost'"),
        (("raise", "0"), "error", "crash", "KeyError: 'lost'"),
        (("hang",), "invalid", "limit", "took more than 3 s"),
        (("hang", "0"), "error", "limit", "took more than 3 s"),
        (("nothing", "0"), "error", "no_call", "never called the endpoint"),
        (("nothing", "4"), "invalid", "turns", "made more than 3 calls"),
        (("later",), "error", "crash", "exited with 75"),
        (("flood",), "invalid", "limit", "wrote more than 4,000,000 bytes"),
        (("huge",), "invalid", "crash", "at most 4,000,000 bytes"),
        (("several",), "error", "crash", "refused a call: n: "),
        (("responses",), "error", "crash", "only /chat/completions"),
    ],
)
def test_a_failure_is_the_models_only_once_it_has_replied(words, status, failure, told):
    seconds = 3 if words[0] == "hang" else 60
    (rollout,) = rollouts(entry("failing", *words, max_turns=3, seconds=seconds))
    assert (rollout.verdict.status, rollout.verdict.failures) == (status, (failure,))
    assert told in rollout.verdict.message


@pytest.mark.parametrize("words", [("wrong_key",), ("flaky", "tried")])
def test_another_key_is_refused_and_a_failed_start_is_tried_again(words):
    assert rollouts(entry(*words))[0].correct


def is_gone(file):
    process, deadline = Path("/proc", Path(file).read_text()), time.monotonic() + 30
    while process.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    return not process.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it adopts orphans only there")
def test_nothing_that_a_program_started_outlives_its_rollout_or_a_killed_run():
    assert rollouts(entry("leaving", "first"))[0].correct
    assert is_gone("first")

    config = {"environments": [entry("leaving", "second", "hang")], "curriculum": "static"}
    config |= {"trainer": "simulated", "eval": {"problems": 1}}
    Path("c.yaml").write_text(json.dumps(config))
    with subprocess.Popen([sys.executable, "-m", "gym_core", "train", "c.yaml"]) as run:
        while not (Path("second").exists() and Path("second").read_text()):
            assert run.poll() is None
            time.sleep(0.05)
        run.kill()
    assert is_gone("second")


def test_eval_runs_the_program_against_an_endpoint_and_grades_its_output_again(cli):
    Path("elsewhere").mkdir()
    Path("elsewhere/mine.py").write_text(Path(PROGRAMS).read_text())
    own = {"name": "sorting", "agent": "python -S mine.py delegating"}
    Path("elsewhere/c.yaml").write_text(json.dumps({"environments": [own], "trainer": "local"}))

    def respond(body, number):
        last = body["messages"][2:]
        return sorts({"messages": body["messages"][:1]}) if last else completion("Hm.")

    with serving(respond) as server:
        words = ("eval", "--config=elsewhere/c.yaml", "-n2", "--model=m", "--out=out", "--json")
        results = [cli(*words, f"--endpoint={server.url}").lines[0] for _ in range(2)]
    assert [each["accuracy"] for each in results] == [1, 1]
    assert len(server.seen) == 6
    line = read_lines("out/responses.jsonl")[0]
    assert [turn["observation"] for turn in line["turns"][1:]] == ["Help me.", "A helper says: Hm."]
    assert cli("score", "out/responses.jsonl", "--json").lines[0]["status"] == "correct"


@pytest.mark.slow
def test_a_run_folder_alone_starts_no_program_and_a_row_has_none(cli):
    config = {"environments": [entry("once")], "curriculum": "static", "eval": {"problems": 1}}
    config["trainer"] = {"kind": "simulated", "steps": 1, "prompts": 1, "rollouts": 2}
    gym_core.train(config, out="run", quiet=True)
    assert "--config run/config.yaml" in cli("eval", "run@1").err
    assert cli("eval", "run@1", "--config=run/config.yaml").code == 0
    assert (
        "a row is a single turn" in cli("export", "--config=run/config.yaml", "--out=r.jsonl").err
    )
    with pytest.raises(InputError, match=r"environments\.0\.agent"):
        gym_core.train(config | {"environments": "sorting"}, out="run", quiet=True)


@pytest.mark.parametrize(
    ("written", "told"),
    [
        ({"name": "sorting", "agent": "absent.py"}, "there is no program 'absent.py'"),
        ({"name": "sql", "agent": "python"}, "is played in steps"),
        ({"name": "sorting", "agent": "python", "tools": "python"}, "one or the other"),
        ({"name": "sorting", "max_turns": 3}, "goes with `tools` or `agent`"),
    ],
)
def test_an_entry_that_cannot_work_is_refused(written, told):
    with pytest.raises(InputError, match=told):
        gym_core.session({"environments": [written], "curriculum": "static"})
