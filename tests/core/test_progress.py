"""A silent command says what it is doing, and gives way to all other output and to its user."""

import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path
from select import select

import pytest

from gym_core import activity
from gym_core.cli import progress
from gym_core.workers import activities

ERASE = "\r\x1b[K"
# It is busy until the test has seen its progress, and lets it go on.
PLUGIN = """
import gym_core

@gym_core.grader
def unused(answer, gold):
    return answer == gold

with gym_core.activity("warming up"), open("gate") as gate:
    gate.read()
"""


class Screen:
    """A watcher whose clock the test sets."""

    def __init__(self, monkeypatch, *, redraws):
        self.now, self.stream = 0, io.StringIO()
        for module in (progress, activities):
            monkeypatch.setattr(module, "monotonic", lambda: self.now)
        monkeypatch.setattr(progress, "under_way", fresh := [])
        monkeypatch.setattr(activities, "under_way", fresh)
        self.watcher = progress.Watcher(self.stream, 2, redraws=redraws)
        self.stderr = self.watcher.wrap(self.stream, seen=True)

    def at(self, *seconds):
        """Return what is shown at these times."""
        before = self.stream.tell()
        for self.now in seconds:
            self.watcher.look()
        return self.stream.getvalue()[before:]


def test_a_log_gets_a_line_for_each_new_activity_and_then_ever_fewer(monkeypatch):
    screen = Screen(monkeypatch, redraws=False)
    assert screen.at(0, 1.9) == ""
    assert screen.at(2, 3) == "0:00:02  working\n"
    with activity("rows\x1b[2J\n") as report:
        report(100, 1300)  # as after a resume
        assert screen.at(4, 13) == "0:00:04  rows\\x1b[2J : 100 of 1,300\n"
        report(200, 1300)  # 100 in 11 s, so the other 1,100 take 121 s
        assert screen.at(14).endswith(": 200 of 1,300  ETA 0:02:01\n")
        screen.at(3000)
        assert screen.at(*range(3001, 3601)).count("\n") == 10


def test_the_line_on_a_terminal_is_erased_before_other_output_and_at_the_end(monkeypatch):
    screen = Screen(monkeypatch, redraws=True)
    screen.at(2)
    print("a result", file=screen.stderr)
    assert screen.at(3.9) == ""
    screen.at(4)
    screen.watcher.close()
    screen.at(60)
    shown = ["", "| 0:00:02  working", "a result\n", "/ 0:00:04  working", ""]
    assert screen.stream.getvalue().split(ERASE) == shown


def test_a_line_that_is_half_written_is_left_alone(monkeypatch):
    screen = Screen(monkeypatch, redraws=True)
    screen.stderr.write("downloading: 40%")
    assert screen.at(9) == ""
    screen.stderr.write("\n\x1b[?25h\r\x1b[1A\x1b[2K")  # how a bar of rich's ends
    assert "working" in screen.at(11)


def test_output_into_a_file_does_not_end_a_silence(monkeypatch):
    screen = Screen(monkeypatch, redraws=False)
    screen.at(1.5)
    print("{}", file=screen.watcher.wrap(io.StringIO(), seen=False))
    assert screen.at(2) == "0:00:02  working\n"


@pytest.mark.parametrize("command", [["score", "-"], ["play", "blocksworld"]])
def test_nothing_is_shown_while_a_command_waits_for_input(monkeypatch, cli, command):
    screen, shown = Screen(monkeypatch, redraws=True), []

    class Keyboard(io.BytesIO):
        buffer = property(lambda self: self)

        def readline(self, limit=None):
            shown.append(screen.at(60))
            return ""

    monkeypatch.setenv(progress.VARIABLE, "2")
    monkeypatch.setattr(sys, "stdin", Keyboard())
    assert (cli(*command).code, shown) == (0, [""])
    assert screen.at(61) == ""
    assert "working" in screen.at(62)


def until_it_shows_progress(*arguments, on_a_terminal=False):
    """Run Python, which is to import slow.py. Return its stderr up to then, and all its stdout."""
    Path("slow.py").write_text(PLUGIN)
    os.mkfifo("gate")
    ours, theirs = pty.openpty() if on_a_terminal else os.pipe()
    command = [sys.executable, *arguments]
    variables = {**os.environ, progress.VARIABLE: "0", "TERM": "xterm"}
    with (
        Path("out").open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=theirs, env=variables) as process,
    ):
        os.close(theirs)
        shown = b""
        with Path("gate").open("w"):
            while b"warming up" not in shown:
                assert select([ours], [], [], 60)[0], shown
                shown += (more := os.read(ours, 4096))
                assert more, shown
    os.close(ours)
    assert process.returncode == 0
    return shown.decode(), Path("out").read_text()


@pytest.mark.parametrize("on_a_terminal", [True, False])
def test_a_slow_command_shows_progress_on_stderr_alone(on_a_terminal):
    command = ["-m", "gym_core", "--plugin=slow.py", "sample", "sorting", "--json"]
    shown, out = until_it_shows_progress(*command, on_a_terminal=on_a_terminal)
    assert (ERASE in shown, json.loads(out)["env"]) == (on_a_terminal, "sorting")


def test_a_run_from_python_shows_progress_too_and_gives_the_streams_back():
    program = (
        "import gym_core, sys; before = sys.stdin, sys.stdout, sys.stderr\n"
        "gym_core.train('sliding_window', overrides={'plugins': ['slow.py'], 'trainer.steps': 1})\n"
        "print(before == (sys.stdin, sys.stdout, sys.stderr))"
    )
    shown, out = until_it_shows_progress("-c", program)
    assert ("warming up" in shown, out) == (True, "True\n")


def test_a_run_inside_a_command_is_watched_once(monkeypatch):
    monkeypatch.setenv(progress.VARIABLE, "60")
    with progress.watched():
        outer = sys.stderr
        with progress.watched():
            assert sys.stderr is outer


def test_a_dry_run_counts_its_held_out_problems(monkeypatch, cli):
    reports = []
    monkeypatch.setattr(
        activities.Activity, "report", lambda self, *count: reports.append((self.title, *count))
    )
    changes = ["--set=environments=[sorting, multiplication]", "--set=eval.problems=3"]
    assert cli("train", "frontier", "--dry-run", *changes).code == 0
    assert reports == [("making the held-out problems", done, 6) for done in range(1, 7)]


def test_a_bad_delay_is_named(monkeypatch, cli):
    monkeypatch.setenv(progress.VARIABLE, "soon")
    result = cli("list")
    assert (result.code, progress.VARIABLE in result.err) == (2, True)
