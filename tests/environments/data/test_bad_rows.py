"""A few bad rows are left out, counted and named. Many stop the run, as does one of a benchmark."""

import json
from pathlib import Path

import pytest

import gym_core
from gym_core import InputError
from run_folders import rehearse


def test_a_few_are_left_out_counted_and_named(sums, caplog):
    faults = {3: {"answer": ""}, 9: {"level": "Level ?"}, 20: {"question": None}}
    entry = sums("a", range(100), lambda n: {"level": "Level 1"} | faults.get(n, {}), level="level")
    lines = Path("a.jsonl").read_text().splitlines(keepends=True)
    Path("a.jsonl").write_text("".join([*lines[:50], lines[50][:20] + "\n", *lines[51:]]))
    data = rehearse(environments=[entry], overrides={"trainer.steps": 1})["data"]["a"]
    assert (data["rows"], data["bad_rows"]) == (96, 4)
    assert "a leaves out 4 bad rows" in caplog.text
    for cause in ("4: 'answer' is empty", "10: its level is not", "21: 'question'", "51: not JSON"):
        assert f"a.jsonl, line {cause}" in caplog.text


def test_many_stop_the_run_unless_the_setting_allows_them(sums):
    sums("a", range(100), lambda n: {"answer": ""} if n >= 94 else {})
    with pytest.raises(InputError, match=r"line 95: 'answer' is empty. With 6 of 100 rows bad"):
        gym_core.make("dataset", path="a.jsonl").sample()
    assert gym_core.make("dataset", path="a.jsonl", bad_rows=6).table.size == 94


def test_rows_that_their_makers_did_not_rate_are_no_sign_of_damage(sums):
    sums("a", range(40), lambda n: {"rank": "UNKNOWN_DIFFICULTY" if n % 4 == 0 else "EASY"})
    table = gym_core.make("dataset", path="a.jsonl", level="rank").table
    assert (table.size, len(table.bad_rows)) == (30, 10)


def test_a_benchmark_loses_no_row_unasked(sums, cli):
    sums("a", range(100), lambda n: {"answer": ""} if n == 7 else {})
    command = ("eval", "dataset", "-p", "path=a.jsonl", "--set=trainer.kind=simulated", "--json")
    refused = cli(*command)
    assert refused.code == 2
    assert "a.jsonl, line 8: 'answer' is empty" in refused.err
    assert cli(*command, "-p", "bad_rows=1").lines[0]["problems"] == 99


@pytest.mark.parametrize("text", ["So there are none at all.", r"The answer is $\boxed{}$."])
def test_a_worked_solution_with_no_final_answer_is_no_gold(text):
    Path("a.jsonl").write_text(json.dumps({"problem": "?", "solution": text}))
    with pytest.raises(InputError, match="line 1: the solution marks no final answer"):
        gym_core.make("dataset", path="a.jsonl").sample()


def test_level_on_the_command_line_is_a_column_or_a_number(sums, cli):
    sums("a", range(2), lambda n: {"rank": 1 - n})
    command = ("sample", "dataset", "-p", "path=a.jsonl", "--json")
    assert cli(*command, "-p", "level=rank", "-d1").lines[0]["problem"]["answer"] == "1"
    assert cli(*command, "-p", "level=0").lines[0]["params"]["level"] == 0
