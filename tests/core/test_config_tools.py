"""A config's `tools`: the sandbox's Python, real MCP servers, and a tool of the user's own."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import gym_core
from gym_core import InputError, Play, tool_call
from run_folders import ROOT, read_lines
from sandboxes import needs_a_sandbox

pytestmark = pytest.mark.slow

SERVER = ["python", str(ROOT / "tests/mcp_server.py")]
OWN = """
from gym_core import Tool, tool

class Double(Tool):
    @tool
    def double(self, number: int) -> int:
        return 2 * number
"""


@contextmanager
def drawn(tools, **more):
    entry = {"name": "multiplication", "tools": tools, "max_turns": 4}
    config = {"environments": [entry], "curriculum": "static", "eval": {"problems": 1}}
    with gym_core.session(config | more) as session:
        yield session, session.draw(1)[0]


def result(play, name, **arguments):
    play.take(tool_call(name, **arguments))
    return play.request.messages[-1]["content"]


@needs_a_sandbox
def test_python_runs_in_the_sandbox_and_the_first_reply_with_no_call_is_graded():
    with drawn([{"python": {"seconds": 1}}]) as (session, request):
        plain = gym_core.make("multiplication")
        assert request.messages[-1]["content"] == plain.question(request.problem)
        play, (left, right) = Play(request), vars(request.problem).values()
        product = result(play, "python", code=f"import math\nmath.prod([{left}, {right}])")
        assert "FileNotFoundError" in result(play, "python", code=f"open({__file__!r})")
        assert result(play, "python", code="while True: pass") == "The program took too long."
        play.take(f"<answer>{product}</answer>")
        endless = Play(request)
        while endless.request:
            endless.take(tool_call("python", code="print('x' * 9000)"))
        rollouts = session.score(request, [play, endless, "<answer>-1</answer>"]).rollouts
    assert [each.verdict.status for each in rollouts] == ["correct", "malformed", "wrong"]
    assert (len(endless.turns), "turns" in endless.verdict.failures) == (4, True)
    assert "[5,000 characters left out]" in endless.observations[1]


def test_a_server_with_state_has_an_instance_for_each_episode_which_ends_with_it():
    with drawn([{"mcp": SERVER}]) as (session, request):
        assert [each["function"]["name"] for each in request.tools] == ["add", "look", "die"]
        one, other = Play(request), Play(request)
        results = [result(play, "add", number=2).split() for play in (one, other, one)]
        assert [total for total, _ in results] == ["2", "2", "4"]
        assert "no debts" in result(one, "add", number=-1)
        one.take("<answer>1</answer>")
        assert not Path("/proc", results[0][1]).exists()
        other.take(tool_call("die"))
        statuses = [each.verdict.status for each in session.score(request, [one, other]).rollouts]
    assert statuses == ["wrong", "error"]
    assert "failed in die" in other.verdict.message


def test_a_shared_server_is_started_once_and_a_stalled_call_is_made_again():
    tools = [{"mcp": {"command": SERVER, "shared": True, "seconds": 2}}]
    with drawn(tools, limits={"workers": 1, "step_seconds": 1}) as (_, request):
        assert [result(Play(request), "add", number=2).split()[0] for _ in range(2)] == ["2", "4"]
        assert result(Play(request), "look", file=os.path.abspath("tried")) == "seen"  # noqa: PTH100


def test_a_server_is_reached_by_its_url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, ROOT / "examples/agent/server.py", str(port)]) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.1)
            with drawn([{"mcp": f"http://127.0.0.1:{port}/mcp"}]) as (_, request):
                assert 10 <= int(result(Play(request), "stock", item="red cup")) < 100
        finally:
            server.kill()


def test_a_tool_from_a_plugin_file_trains_under_a_curriculum_and_the_run_resumes():
    Path("doubling.py").write_text(OWN)
    with drawn("double", plugins=["doubling.py"]) as (_, request):
        assert result(Play(request), "double", number=21) == "42"
    config = {
        "environments": [{"name": "sorting", "tools": ["double"]}],
        "plugins": ["doubling.py"],
    }
    config |= {"curriculum": "frontier", "eval": {"problems": 2}}
    for steps in (1, 2):
        trainer = {"kind": "simulated", "steps": steps}
        assert (
            gym_core.train(config | {"trainer": trainer}, out="run", quiet=True)["steps"] == steps
        )
    assert all(line["answered"] for line in read_lines("run/rollouts.jsonl"))


@pytest.mark.parametrize(
    ("tools", "told"),
    [
        (["pyton"], "did you mean 'python'"),
        ([{"mcp": ["python", "-c", "raise SystemExit('no token')"]}], "did not start: no token"),
        ([{"mcp": {"shared": True}}], "either a command or a url"),
        ([{"mcp": SERVER}, {"mcp": SERVER}], "two tools are called 'add'"),
    ],
)
def test_tools_that_cannot_work_are_refused_at_their_entry(tools, told):
    with pytest.raises(InputError, match=rf"environments.*tools.*{told}"), drawn(tools):
        pass
