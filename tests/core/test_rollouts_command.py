import json
from pathlib import Path

import pytest

from run_folders import events, read_lines, rehearse


@pytest.fixture
def logged():
    rehearse(environments=["sorting", "blocksworld"], curriculum="static", sample_groups="All")
    return read_lines("run/rollouts.jsonl")


def test_every_rollout_is_logged_and_each_filter_takes_what_it_says(cli, logged):
    assert len(logged) == 8 * sum(step["groups"] for step in events(kind="step"))
    for words, wanted in {
        "--env=sort*": lambda line: line["id"] == "sorting",
        "--step=3-5 --level=2": lambda line: 3 <= line["step"] <= 5 and line["difficulty"] == 2,
        "--step=11..": lambda line: line["step"] >= 11,
        "--reward=-1..0": lambda line: line["reward"] <= 0,
        "--reward=-1": lambda line: line["reward"] == -1,
        "--status=malformed --status=Wrong": lambda line: line["status"] in ("malformed", "wrong"),
        "--failure=parse": lambda line: "parse" in line["failures"],
        "--text=UNSTACK": lambda line: any(
            "unstack" in t["response"] for t in line.get("turns", ())
        ),
    }.items():
        expected = list(filter(wanted, logged))
        assert 0 < len(expected) < len(logged)
        assert cli("rollouts", "run", "--json", *words.split()).lines == expected
    assert len(cli("rollouts", "run", "--status=wrong", "--groups", "-n2", "--json").lines) == 16
    tested = cli("rollouts", "run", "--held-out", "--step=12", "--json").lines
    assert tested == read_lines("run/evals/step-000012.jsonl")


def test_model_text_stays_text_and_cannot_pass_for_a_verdict(cli, logged):
    line = {k: v for k, v in logged[0].items() if k != "turns"} | {"status": "wrong"}
    line["response"] = "[red]\x1b[2J\rx\ncorrect    reward 1"
    Path("run/rollouts.jsonl").write_text(json.dumps(line) + "\n")
    assert "  | [red]\\x1b[2J\\rx\n  | correct    reward 1\n" in cli("rollouts", "run").out


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("--status=corect", "did you mean 'correct'"),
        ("--step=5-2", "the lowest comes first"),
        ("--reward=high", "a number or a range"),
        ("--env=sortng", "did you mean 'sorting'"),
    ],
)
def test_a_mistyped_filter_is_named(cli, word, message):
    rehearse(overrides={"trainer.steps": 1})
    assert message in cli("rollouts", "run", word).err
