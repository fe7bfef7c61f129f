"""Hostile responses get a verdict under a memory cap, and stay text wherever they are shown."""

import io
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.table import Table
from rich.text import Text

import gym_core
from gym_core import OverLimit, parse
from gym_core.cli import terminal
from gym_core.endpoint import wire
from gym_core.parse import answers
from gym_core.plugins import registry
from run_folders import ROOT
from scripted_engineer import design, proposal

NASTY = "[bold red]a[/nothing] :smile: \x1b]0;title\x07\x1b[2J\x9b1m\r\0\u202e\ud800<script>"
ACTING = "\x1b\x07\x9b\r\0\u202e\ud800"
BOARD = {"size": 3, "holes": [], "starts": [[0, 0]], "goals": [[0, 1]], "optimal_cost": 1}


def graded(*arguments):
    """The benchmark's verdicts. It caps its own process at 1 GB, and uses no worker."""
    command = [sys.executable, ROOT / "benchmarks/hostile_text.py", "--json", *arguments]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def assert_sound(rows):
    assert [row for row in rows if row["status"] == "error"] == []
    paid = {(row["env"], row["case"]) for row in rows if row["status"] == "correct"}
    assert paid <= {("lights_out", "the reference, repeated")}  # three presses do what one does
    assert [row["case"] for row in rows if len(row["message"]) > 1000] == []
    past = {(row["status"], *row["failures"]) for row in rows if row["case"] == "past the limit"}
    assert past == {("invalid", "limit")}


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_every_native_environment_gives_each_hostile_response_a_verdict():
    rows = graded("--chars", "20000", "--top", "8")
    assert {row["env"] for row in rows} == set(registry.match("*"))
    assert_sound(rows)


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_responses_of_the_greatest_length_fit_under_the_cap():
    assert_sound(graded("sorting", "nonogram", "mapf", "--top", "0"))


@pytest.mark.parametrize(
    ("read", "unit", "most"),
    [
        (parse.integers, "1 ", 500_000),
        (parse.grid, "1 " * 20 + "\n", 25_000),
        (lambda text: parse.grid(text, digits=True), "1", 500_000),
        (parse.coordinates, "(1,1)", 250_000),
        (lambda text: answers.extract(f"\\boxed{{{text}}}"), "{}", 124_999),
    ],
    ids=["integers", "grid", "digits", "coordinates", "braces"],
)
def test_a_reader_takes_its_stated_limit_and_no_more(read, unit, most):
    assert read(unit * most)
    with pytest.raises(OverLimit):
        read(unit * (most + 1))


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("multiplication", "9" * 6000),
        ("sorting", "1 " * 900_000),
        ("sudoku", "1\n" * 900_000),
        ("countdown", "(" * 5000 + "1" + ")" * 5000),
        ("mapf", "(0,0)\n" * 1001),
        ("mapf", "(0,0)" * 300_000),
        ("blocksworld", "pick up " * 100),
    ],
    ids=lambda value: value[:14].strip(),
)
def test_an_answer_past_a_limit_is_invalid_with_that_failure(name, answer):
    environment = gym_core.make(name)
    verdict = environment.score(environment.sample().problem, answers.wrap(answer))
    assert (verdict.status, verdict.failures) == ("invalid", ("limit",))


def assert_inert(*outputs):
    assert not set(ACTING) & set("".join(outputs))


def test_the_console_spells_out_escape_codes_in_anything_that_it_prints(capsys):
    table = Table(NASTY)
    table.add_row(Text(NASTY))
    console = terminal.console()
    for thing in (NASTY, Text(NASTY), table):
        console.print(thing, soft_wrap=True)
    out = capsys.readouterr().out
    assert out.startswith("[bold red]a[/nothing] :smile: \\x1b]0;title\\x07\\x1b[2J\\x9b1m\\r")
    assert_inert(out)


def test_its_own_styles_still_reach_a_terminal(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    terminal.console().print("\x1b[2J", style="bold")
    assert capsys.readouterr().out == "\x1b[1m\\x1b[2J\x1b[0m\n"


@pytest.fixture
def parrot():
    """An environment that quotes the answer, unescaped, wherever it can."""
    Path("parrot.py").write_text(
        "from rich.text import Text\n"
        "from gym_core import Verdict\n"
        "from gym_core_math import multiplication as base\n"
        f"NASTY = {NASTY!a}\n"
        "class Parrot(base.Multiplication):\n"
        "    def verify(self, problem, answer):\n"
        "        if '[bold' in answer:\n"
        "            return Verdict.wrong('echo', answer)\n"
        "        raise ValueError(NASTY)\n"
        "    def picture(self, problem, answer):\n"
        "        return Text(answer)\n"
    )
    line = {"env": "parrot", "problem": {"left": 2, "right": 3}, "response": answers.wrap(NASTY)}
    Path("in.jsonl").write_text(json.dumps(line))
    Path("c.yaml").write_text(
        "environments: parrot\ncurriculum: static\neval: {problems: 2, levels: 0}\n"
        "trainer: {kind: simulated, steps: 2, prompts: 2, rollouts: 2, skill: 50}"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["score in.jsonl", "show in.jsonl", "check parrot -d 0 -n 32", "train c.yaml"]
)
def test_a_message_that_quotes_a_response_stays_text(cli, parrot, command):
    result = cli("--plugin", "parrot.py", *command.split())
    assert "[bold red]a[/nothing]" in result.out + result.err
    assert_inert(result.out, result.err)


@pytest.mark.parametrize(
    "command",
    ["score in.jsonl --json", "solve in.jsonl --json", "eval --config c.yaml --out e --json"],
)
def test_json_output_survives_a_lone_surrogate(cli, parrot, command):
    result = cli("--plugin", "parrot.py", *command.split())
    stored = Path("e/responses.jsonl")
    lines = [
        *result.lines,
        *map(json.loads, stored.read_text().splitlines() if stored.exists() else ()),
    ]
    assert "\\ud800<script>" in json.dumps(lines)
    assert_inert(result.out, result.err)


def test_an_error_that_quotes_the_input_stays_text(cli):
    Path("in.jsonl").write_text(json.dumps({"env": NASTY}))
    result = cli("score", "in.jsonl")
    assert (result.code, "[bold red]a[/nothing]" in result.err) == (2, True)
    assert_inert(result.err)


def test_play_never_repeats_what_was_typed(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{NASTY}\n"))
    result = cli("play", "blocksworld")
    assert "not allowed" in result.out
    assert "bold red" not in result.out


def test_the_engineers_words_stay_text_and_are_stored_whole(capsys):
    reply = json.loads(proposal(explanation=NASTY))
    reply["config"][NASTY] = {"data_ratio": 0.1, NASTY: NASTY}
    rounds, _ = design(f"{NASTY} no config", json.dumps(reply))
    assert (rounds[1]["source"], rounds[1]["explanation"]) == ("engineer", NASTY)
    assert_inert(*capsys.readouterr())


@pytest.mark.parametrize("answer", [NASTY, f"Agent 0: ({NASTY},0)", "(0,0) (9,9)</text><script>"])
def test_a_page_holds_none_of_the_responses_markup(cli, answer):
    line = {"env": "mapf", "problem": BOARD, "response": answers.wrap(answer)}
    Path("in.jsonl").write_text(json.dumps(line))
    result = cli("show", "in.jsonl", "--svg", "pages")
    page = ElementTree.parse("pages/line-1.svg")
    assert not [part for part in page.iter() if part.tag.endswith("script")]
    assert_inert(result.out)


def test_an_endpoints_broken_pair_and_negative_count_go_no_further():
    choice = {"message": {"content": "a\ud800b😀"}}
    reply = wire.read_reply(json.dumps({"choices": [choice], "usage": {"completion_tokens": -1}}))
    assert (reply.text, reply.tokens) == ("a\ufffdb😀", 0)
