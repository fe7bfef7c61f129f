"""What `gym-core train` prints at its end."""

import json
import shlex

from gym_core.cli import changed_answers
from gym_core.records.reader import StoredRun


def write(run, step, answers):
    rows = [
        {"step": step, "id": "e", "seed": seed, "prompt": f"Q{seed}\nUse tags.", "status": status}
        | {"problem": {"number": seed}, "response": response}
        for seed, status, response in answers
    ]
    run.results(step).parent.mkdir(exist_ok=True)
    run.results(step).write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_answers_are_paired_by_problem_and_losses_are_shown_too(tmp_path, capsys):
    run, hostile = StoredRun(tmp_path), "\x1b[2J[bold]" + "x" * 10_000
    before = [(1, "malformed", hostile), (2, "correct", "<answer>b</answer>")]
    after = [(2, "wrong", "<answer>c</answer>"), (1, "correct", "So <answer>a</answer>")]
    write(run, 0, [*before, (3, "correct", "same"), (4, "correct", "unjudged")])
    write(run, 9, [*after, (3, "correct", "same"), (4, "error", "unjudged")])
    changed_answers.show(run, [("before", 0), ("after", 9)])
    head, *rest = capsys.readouterr().out.splitlines()
    assert "1 of 3 held-out answers became right, and 1 became wrong" in head
    assert [line.split() for line in rest if line] == [
        ["Q1"],
        ["before", "malformed", "\\x1b[2J[bold]" + "x" * 59 + "…"],
        ["after", "correct", "a"],
        ["Q2"],
        ["before", "correct", "b"],
        ["after", "wrong", "c"],
    ]


def test_gains_and_losses_are_shown_in_proportion(tmp_path, capsys):
    run, lost = StoredRun(tmp_path), (1, 4, 7)  # evenly spaced, as the examples are
    write(run, 0, [(n, "correct" if n in lost else "wrong", "old") for n in range(9)])
    write(run, 9, [(n, "wrong" if n in lost else "correct", "new") for n in range(9)])
    changed_answers.show(run, [("before", 0), ("after", 9)])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [line[1] for line in lines if line[:1] == ["after"]] == ["correct", "correct", "wrong"]


def test_a_bundled_example_ends_with_commands_that_work(cli):
    printed = cli("train", "frontier", "--set=trainer.steps=4", "--out", "my run").out
    lines = printed.partition("What to try next")[2].splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("  gym-core")]
    assert [each[0] for each in commands] == ["rollouts", "train", "compare", "new"]
    results = [cli(*each) for each in commands]
    assert [each.code for each in results] == [0] * 4
    assert "stage 0: static" in results[1].err
    assert "What to try next" not in results[1].out
