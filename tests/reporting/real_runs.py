"""Runs of each kind that a page must show. All is real but the policy, and a judge's replies."""

import json
import re
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from gym_core import Reply
from gym_core.training.run import TrainingRun
from gym_core_simulated.trainer import Simulated
from mock_endpoint import completion, serving
from run_folders import ROOT, rehearse

_SMALL = {"kind": "simulated", "steps": 1, "prompts": 1, "rollouts": 2}
_LEVEL_0 = {"kind": "static", "levels": 0}
SYSTEM = "You are terse."
DELEGATING = f"""
import sys
sys.path.insert(0, {str(ROOT / "tests")!r})
from programs import ask, post

question = sys.stdin.read()
messages = [{{"role": "system", "content": {SYSTEM!r}}}, {{"role": "user", "content": question}}]
messages += [post({{"messages": messages}}), {{"role": "user", "content": ask("Help me.")}}]
print("In the end: " + post({{"messages": messages}})["content"])
"""


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


@contextmanager
def saying(respond):
    """In the block, the simulated learner replies with `respond(messages)`."""

    def replies(self, request, samples):
        return [Reply(respond(request.messages), 9)] * samples

    with patch.object(Simulated, "_replies", replies):
        yield


@contextmanager
def after_each_step(look):
    """In the block, `look(step)` is called once each step is logged."""
    end_step = TrainingRun.end_step

    def ended(run, metrics):
        due = end_step(run, metrics)
        look(run.step)
        return due

    with patch.object(TrainingRun, "end_step", ended):
        yield


def _small(out, entry, **blocks):
    usual = {"curriculum": _LEVEL_0, "trainer": _SMALL, "eval": {"problems": 1, "levels": 0}}
    return rehearse(out, environments=[entry], **usual | blocks)


def sql(out="run"):
    level = {"kind": "static", "levels": 3}
    _small(out, "sql", curriculum=level, trainer=_SMALL | {"skill": 50})


def mapf(out="run"):
    """Most of its 240 held-out problems are solved, and the page has no room to draw them all."""
    tested = {"problems": 240, "levels": [0, 2]}
    _small(out, "mapf", eval=tested, trainer=_SMALL | {"skill": 4})


def python_tool(out="run"):
    def respond(messages):
        if messages[-1]["role"] == "tool":
            return f"<answer>{messages[-1]['content'].strip()}</answer>"
        left, right = re.findall(r"\d+", messages[-1]["content"])[:2]
        return "I will work it out.\n" + call("python", code=f"a = {left}\nprint(a * {right})")

    with saying(respond):
        _small(out, {"name": "multiplication", "tools": ["python"]})


def delegating_agent(out="run"):
    """A program with a system prompt, whose second call is a conversation of its own."""
    Path("delegating.py").write_text(DELEGATING)
    agent = {"command": [sys.executable, str(Path("delegating.py").resolve())]}
    with saying(lambda messages: f"<answer>{len(messages)}</answer>"):
        _small(out, {"name": "sorting", "agent": agent})


def hinted(out="run"):
    trainer = {"kind": "simulated", "steps": 4, "skill": -12}
    rehearse(out, curriculum=_LEVEL_0, trainer=trainer, sample_groups="all")


def _judging(body, number):
    key = re.search(r"verdict_\w+", body["messages"][0]["content"])[0]
    by_reward = "polite" in body["messages"][0]["content"]
    reason, rating = ("It never says please.", 4) if by_reward else ("It omits <b>water</b>.", 7)
    return completion(json.dumps({"reason": reason, key: rating}))


def judged(out="run"):
    """One judge is the grader, and another is a part of the reward."""
    rows = ({"question": f"Cure cold {n}.", "rubric": "It is sound."} for n in range(20))
    Path("rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    with serving(_judging) as server, saying(lambda messages: "Take some rest."):
        judge = {"url": server.url, "model": "judge"}
        settings = {"path": "rows.jsonl", "grader": "judge", "rubric": "rubric", "judge": judge}
        reward = ["readable", {"kind": "judge", "judge": judge, "rubric": "It is polite."}]
        _small(out, {"name": "dataset", "settings": settings}, reward=reward)
