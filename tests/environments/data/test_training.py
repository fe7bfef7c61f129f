"""Rows in a run: their epochs, what is kept out, and what a resume needs."""

import json
from collections import Counter
from pathlib import Path

import pytest

import gym_core
from gym_core import InputError
from gym_core.problems.rows import dealt
from gym_core_simulated.trainer import Simulated
from run_folders import events, interrupted_after, read_lines, rehearse

APART = {"eval": {"environments": "sorting", "problems": 2}}


def numbers(requests):
    return [int(each.problem.answer) - 1 for each in requests if each.task.environment != "sorting"]


@pytest.mark.parametrize("size", [1, 2, 5, 16, 17, 1000])
def test_each_epoch_is_every_row_once(size):
    epochs = [[dealt(range(size), e * size + n, "seed") for n in range(size)] for e in range(2)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(size))
    assert size < 5 or epochs[0] != epochs[1] != list(range(size))


@pytest.mark.parametrize("curriculum", ["static", "sliding_window", "frontier"])
def test_rows_mix_with_a_generator_never_repeat_in_an_epoch_and_resume_in_place(sums, curriculum):
    config = {"environments": [sums("a", range(40)), "sorting"], "curriculum": curriculum}
    session = gym_core.session(config)
    held_out, first = numbers(session.held_out), session.draw(30)
    resumed = gym_core.session(config, json.loads(json.dumps(session.state()))).draw(150)
    assert resumed == session.draw(150)
    drawn = numbers(first + resumed)
    assert len(held_out) == 40 // 5
    assert sorted(drawn[:32]) == sorted(drawn[32:64]) == sorted(set(range(40)) - set(held_out))


@pytest.mark.slow
def test_a_level_column_is_what_the_curriculum_climbs(sums):
    entry = sums("a", range(300), lambda n: {"difficulty": 1 + n // 100}, level="difficulty")
    rehearse(environments=[entry], overrides={"trainer.skill": 9}, sample_groups="all")
    lines = read_lines("run/rollouts.jsonl")
    assert {
        (line["difficulty"], (int(line["problem"]["answer"]) - 1) // 100) for line in lines
    } == {(level, level) for level in range(3)}


def test_frontier_draws_fewer_of_the_rows_that_are_always_or_never_solved(sums):
    session = gym_core.session(
        {"environments": [sums("a", range(90))], "curriculum": "frontier", **APART}
    )
    counts = Counter()
    for step in range(60):
        for request in session.draw(10):
            (n,) = numbers([request])
            replies = [f"<answer>{n + (k < (0, 2, 4)[n % 3])}</answer>" for k in range(4)]
            session.record([session.score(request, replies)])
            counts[n % 3] += step >= 20
        session.end_step()
    assert counts[1] > 300  # of 400, where an even draw would give 133
    assert min(counts[0], counts[2]) > 0


def test_rows_that_match_an_evaluation_set_are_left_out_and_counted(sums, caplog):
    test = sums("test", range(25, 40), lambda n: {"question": f"what is  ${n}+1$?"})
    evaluation = {**APART["eval"], "benchmarks": [test]}
    summary = rehearse(environments=[sums("a", range(30))], eval=evaluation, sample_groups="all")
    trained = {int(line["problem"]["answer"]) - 1 for line in read_lines("run/rollouts.jsonl")}
    assert (trained, summary["data"]["a"]["left_out"]) == (set(range(25)), 5)
    assert "a: 5 rows match an evaluation set" in caplog.text
    assert "match an evaluation set: 5" in Path("run/report.html").read_text()
    with pytest.raises(InputError, match="every row of a is in an evaluation set"):
        rehearse("other", environments=[sums("a", range(25, 30))], eval=evaluation)


def test_imitation_trains_on_each_worked_solution_once_an_epoch_and_skips_long_rows(
    sums, monkeypatch
):
    def row(n):
        return {"answer": f"Count on from {n}.\n#### {n + 1}"} | (
            {} if n else {"question": "a " * 99}
        )

    seen = []
    monkeypatch.setattr(Simulated, "supervise", lambda self, batch: seen.extend(batch) or {})
    curriculum = {"kind": "imitation", "steps": 8, "batch": 8}
    blocks = {"environments": [sums("a", range(1, 21), row), "sorting"], "curriculum": curriculum}
    rehearse(**blocks, **APART)
    ours = [each.response for each in seen if each.request.task.environment == "a"]
    assert set(ours[:20]) == {f"Count on from {n}.\n<answer>{n + 1}</answer>" for n in range(1, 21)}
    blocks["environments"][0] = sums("a", range(3), row)
    rehearse("long", {"trainer.max_prompt_tokens": 60}, **blocks, **APART)
    assert not any("from 0." in each.response for each in seen)


def test_one_long_row_caps_no_level(sums):
    def row(n):
        return {"level": n % 2} | ({"question": "a " * 99} if n == 1 else {})

    blocks = {"environments": [sums("a", range(20), row, level="level")], "curriculum": "static"}
    assert rehearse(overrides={"trainer.max_prompt_tokens": 60}, **blocks, **APART)["caps"] == {}
    assert any(step.get("unfit") for step in events(kind="step"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "cause"), [(range(51), "it had 50 rows, and has 51"), (range(1, 51), "were edited")]
)
def test_a_changed_file_is_refused_and_a_moved_one_or_a_branch_is_not(sums, rows, cause):
    entry = sums("a", range(50))
    rehearse("whole", environments=[entry])
    with interrupted_after(10):
        rehearse(environments=[entry])
    Path("moved.jsonl").write_text(Path("a.jsonl").read_text().replace("\n", "\r\n"))
    sums("a", rows)
    with pytest.raises(InputError, match=f"the file of a has changed.*{cause}"):
        rehearse(environments=[entry])
    assert rehearse("branch", parent="run", environments=[entry])["data"]["a"]["rows"] == len(rows)
    rehearse(environments=[entry | {"settings": {"path": "moved.jsonl"}}])
    assert events() == events("whole")


GRADER = """
import gym_core

@gym_core.grader
def same_length(answer, gold):
    while answer == "hang":
        pass
    return len(answer) == len(gold) or 0.25

def unmarked(answer, gold):
    return True
"""


@pytest.mark.slow
def test_a_plugins_function_grades_in_a_worker_and_only_if_it_is_marked(sums):
    Path("mine.py").write_text(GRADER)
    config = {"plugins": ["mine.py"], "curriculum": "static", "limits": {"verify_seconds": 1}}
    entry = sums("a", range(10, 20), grader="same_length")
    with gym_core.session({**config, "environments": [entry]}) as session:
        replies = [f"<answer>{text}</answer>" for text in ("xx", "x", "hang")]
        rollouts = session.score(*session.draw(1), replies).rollouts
    assert [(each.verdict.status, each.verdict.score) for each in rollouts] == [
        *(("correct", 1), ("wrong", 0.25), ("invalid", 0))
    ]
    for name in ("unmarked", "os:system"):
        with pytest.raises(InputError, match="unknown grader"):
            gym_core.session({**config, "environments": [sums("a", range(9), grader=name)]})


@pytest.mark.slow
def test_check_reports_repeats_conflicts_unreadable_golds_and_a_common_answer(sums, cli):
    sums("sound", range(40))
    assert cli("check", "dataset", "-p", "path=sound.jsonl", "--json").lines[0][0]["findings"] == []
    faults = {
        1: {"question": "What is 0 + 1?", "answer": "1.0"},
        3: {"question": "what is 2 + 1?"},
        5: {"answer": r"\frac{1}{"},
        **{n: {"answer": ("7", "7.0")[n % 2]} for n in range(24, 40)},
    }
    sums("faulty", range(40), lambda n: faults.get(n, {}))
    result = cli("check", "dataset", "-p", "path=faulty.jsonl", "--json")
    found = {each["fault"]: each["message"] for each in result.lines[0][0]["findings"]}
    assert (result.code, set(found)) == (1, {"duplicates", "conflicts", "reference", "guessable"})
    assert found["duplicates"].startswith("2 rows repeat")
    assert found["conflicts"].endswith("faulty.jsonl, line 3 and faulty.jsonl, line 4")
    assert found["reference"].startswith("1 row with a gold answer that cannot be read")
    assert "is right on 17 of 40 rows" in found["guessable"]


def test_lines_of_problems_are_scored_and_evaluated_with_no_file(cli):
    line = {"env": "dataset", "problem": {"question": "?", "answer": 18}, "response": r"\boxed{18}"}
    Path("lines.jsonl").write_text(json.dumps(line))
    assert cli("score", "lines.jsonl", "--json").lines[0]["status"] == "correct"
    command = ("eval", "--file=lines.jsonl", "--set=trainer.kind=simulated", "--json")
    assert cli(*command).lines[0]["problems"] == 1
    assert "path: is required" in cli("sample", "dataset").err
