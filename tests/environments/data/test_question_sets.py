"""Rows of our own, in the forms in which the well-known sets are stored."""

import csv
import json
import re
from collections import Counter
from pathlib import Path

import pyarrow.parquet
import pytest

import gym_core
from gym_core import InputError

ASKED, TEXTS = "Which is a metal?", ["wood", "glass", "tin", "wool"]
SHOWN = f"{ASKED}\nA. wood\nB. glass\nC. tin\nD. wool\n"
WORKED = r"It is $6 \cdot 7 = \boxed{42}$."
OPENING = "Work it out. The last line of your response should be of the form Answer: $Answer."
CLOSING = 'Remember to put your answer on its own line after "Answer:".'


def made(rows, name="a.jsonl", **settings):
    if name.endswith(".csv"):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    elif name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), name)
    else:
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return gym_core.make("dataset", path=name, **settings)


def problems(dataset):
    return [problem for _, problem in dataset.benchmark()]


def paid(dataset, problem, answers="ABCD"):
    return [each for each in answers if dataset.score(problem, f"<answer>{each}</answer>").correct]


def in_verls_form(*messages, gold="42"):
    roles = ["system", "user"][-len(messages) :]
    prompt = [{"role": role, "content": text} for role, text in zip(roles, messages, strict=True)]
    return {"prompt": prompt, "reward_model": {"ground_truth": gold}}


@pytest.mark.parametrize(
    "row",
    [
        {"question": "6 × 7?", "answer": "6 × 7 = <<6*7=42>>42\n#### 42"},
        {"problem": "6 × 7?", "level": "Level ?", "type": "Algebra", "solution": WORKED},
        {"problem": "6 × 7?", "answer": "42", "solution": ""},
        {"question": "6 × 7?", "final_answer": "42", "difficulty": 4.5, "r1_solution_1": "So 41."},
        {"prompt": [{"role": "user", "content": "6 × 7?"}], "label": "42"},
        {"question": "6 × 7?", "a": 6, "b": 7, "c": 42, "answer": 42, "wrong_answer": 41},
    ],
    ids=["GSM8K", "MATH", "DeepScaleR", "DeepMath", "slime", "columns_that_are_no_options"],
)
def test_an_open_question_needs_no_settings(row):
    (problem,) = problems(dataset := made([row]))
    assert dataset.question(problem) == "6 × 7?\nPut the final answer in <answer></answer> tags."
    assert paid(dataset, problem, ("41", "42")) == ["42"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("mmlu.parquet", {"choices": TEXTS, "answer": 2}),
        ("pro.jsonl", {"options": [*TEXTS, "N/A", "N/A"], "answer": "C", "answer_index": 2}),
        ("arc.parquet", {"choices": {"text": TEXTS, "label": [*"ABCD"]}, "answerKey": "C"}),
        ("arc.jsonl", {"choices": {"text": TEXTS, "label": [*"1234"]}, "answerKey": "3"}),
        (
            "arc.jsonl",
            {
                "question": {
                    "stem": ASKED,
                    "choices": [
                        {"text": t, "label": n} for t, n in zip(TEXTS, "ABCD", strict=True)
                    ],
                },
                "answerKey": "C",
            },
        ),
        ("aqua.json", {"options": ["A)wood", "B)glass", "C)tin", "D)wool"], "correct": "C"}),
        ("by_label.jsonl", {"options": dict(zip("ABCD", TEXTS, strict=True)), "answer": "Tin"}),
        ("typed.csv", {"Options": "A) wood B) glass C) tin D) wool", "Answer": "(c)"}),
        ("bars.csv", {"choices": "wood | glass | tin | wool", "answer": "C. tin"}),
        ("pandas.csv", {"choices": str(TEXTS), "answer": "C"}),
        ("numpy.csv", {"choices": "['wood' 'glass'\n 'tin' 'wool']", "answer": "C"}),
        ("letters.csv", {**dict(zip("ABCD", TEXTS, strict=True)), "answer": "C"}),
        ("numbered.csv", {**{f"Option {n}": t for n, t in enumerate(TEXTS, 1)}, "answer": "3"}),
    ],
)
def test_options_are_shown_and_only_the_right_letter_is_paid(name, cells):
    (problem,) = problems(dataset := made([{"question": ASKED, **cells}], name))
    assert dataset.question(problem).startswith(f"{SHOWN}Put the letter")
    assert paid(dataset, problem) == paid(dataset, dataset.dump(problem)) == ["C"]


def test_the_setting_names_the_options_or_turns_them_off():
    row = {"question": ASKED, "w": "wood", "x": "glass", "y": "tin", "z": "wool", "answer": "tin"}
    row |= {"ends": TEXTS, "options": {"temperature": 1, "seed": 2}}
    for choices in ("ends", [*"wxyz"]):
        dataset = made([row], choices=choices)
        assert dataset.sample().prompt.startswith(SHOWN)
        assert paid(dataset, *problems(dataset)) == ["C"]
    dataset = made([row], choices="")
    assert paid(dataset, *problems(dataset), ["C", "tin"]) == ["tin"]
    with pytest.raises(InputError, match='set `choices` to ""'):
        problems(made([row]))
    with pytest.raises(InputError, match=r"no column 'end'.*`choices`"):
        problems(made([row], choices="end"))


def test_options_that_the_question_shows_are_not_repeated():
    (problem,) = problems(dataset := made([{"question": SHOWN, "choices": TEXTS, "answer": 2}]))
    assert (dataset.question(problem).count("glass"), paid(dataset, problem)) == (1, ["C"])


@pytest.mark.parametrize(
    ("golds", "letters"), [("0123", "ABCD"), ("1234", "ABCD"), ("2519", "ADBC"), ("ABCD", "ABCD")]
)
def test_the_whole_file_tells_an_index_from_a_text(golds, letters):
    rows = [{"question": "?", "choices": json.dumps([*"2195"]), "answer": gold} for gold in golds]
    dataset = made(rows, "a.csv")
    assert [paid(dataset, problem) for problem in problems(dataset)] == [[n] for n in letters]


def test_a_table_that_may_count_from_0_or_from_1_is_refused_until_it_is_said():
    rows = [{"question": "?", "choices": json.dumps(TEXTS), "answer": gold} for gold in (1, 3)]
    with pytest.raises(InputError, match=r"gold_is: .* both as from_0 and as from_1"):
        problems(made(rows, "a.csv"))
    assert [each.answer for each in problems(made(rows, "a.csv", gold_is="from_1"))] == ["A", "C"]


def test_an_option_with_the_right_ones_text_is_right_too():
    dataset = made([{"question": ASKED, "choices": ["tin", "Tin", "tin", "oak"], "answer": 2}])
    assert paid(dataset, *problems(dataset)) == ["A", "C"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("gpqa.csv", {"Correct Answer": "tin", **{f"Incorrect Answer {n}": n for n in (1, 2, 3)}}),
        ("first.jsonl", {"choices": ["tin", "1", "2", "3"], "answer": 0}),
    ],
)
def test_a_right_option_that_is_stored_first_is_shuffled_by_seed(name, cells):
    def places(seed):
        samples = [dataset.sample(params={"row": n}, seed=seed, index=n) for n in range(100)]
        found = [re.search(r"\n([A-D])\. tin\n", each.prompt)[1] for each in samples]
        assert [each.reference for each in samples] == [f"<answer>{n}</answer>" for n in found]
        assert paid(dataset, samples[0].problem) == found[:1]
        return found

    dataset = made([{"Question": f"Which is metal {n}?", **cells} for n in range(100)], name)
    assert places(0) == places(0) != places(1)
    assert min(Counter(places(0))[letter] for letter in "ABCD") > 12


def test_the_folders_of_math_and_mmlu_are_read_by_split():
    for split, n in (("train", 1), ("test", 2)):
        Path(f"MATH/{split}/algebra").mkdir(parents=True)
        row = {"problem": f"Problem {n}", "level": "Level 1", "solution": WORKED}
        Path(f"MATH/{split}/algebra/{n}.json").write_text(json.dumps(row, indent=4))
        Path(f"mmlu/{split}").mkdir(parents=True)
        Path(f"mmlu/{split}/metals.csv").write_text(f'"Of\n{n}?",ore,solution,answer,tin,D\n')
    (problem,) = problems(gym_core.make("dataset", path="MATH", split="test"))
    assert (problem.question, problem.answer) == ("Problem 2", WORKED)
    for settings in ({"path": "mmlu", "split": "test"}, {"path": "mmlu/test/metals.csv"}):
        (problem,) = problems(dataset := gym_core.make("dataset", **settings))
        assert dataset.prompt(problem) == "Of\n2?\nA. ore\nB. solution\nC. answer\nD. tin"
        assert paid(dataset, problem) == ["D"]
    with pytest.raises(InputError, match="split: should be one of MATH's: test, train"):
        problems(gym_core.make("dataset", path="MATH"))


@pytest.mark.parametrize(
    ("messages", "reply"),
    [
        ([f"{OPENING}\n\nWhat is 6 × 7?\n\n{CLOSING}"], "Answer: 42"),
        ([r"What is 6 × 7? Put your final answer within \boxed{}."], r"\boxed{42}"),
        (['Give the final answer after "####".', "What is 6 × 7?"], "#### 42"),
    ],
)
def test_a_prompt_that_asks_for_a_form_is_obeyed(messages, reply):
    (problem,) = problems(dataset := made([in_verls_form(*messages)], "a.parquet"))
    assert (dataset.question(problem), dataset.reference(problem)) == (messages[-1], reply)
    assert dataset.score(problem, f"Six sevens.\n{reply}").correct
    assert dataset.score(problem, reply.replace("42", "41")).status == "wrong"


def test_any_one_of_a_list_of_golds_will_do_and_the_digest_is_the_released_one():
    for name, golds in (("a.jsonl", ["Rome", "Roma"]), ("a.csv", '["Rome", "Roma"]')):
        dataset = made([{"question": "?", "answer": golds}], name)
        tried = ["Roma", "Rome", "Rome, Roma", "Milan"]
        assert paid(dataset, *problems(dataset), tried) == tried[:2]
    assert dataset.table.digest == "6e813a4df3395c4d"


def trained(train, test):
    entries = [
        {"name": "dataset", "id": id, "settings": {"path": made(rows, f"{id}.jsonl").settings.path}}
        for id, rows in (("train", train), ("test", test))
    ]
    evaluation = {"environments": "sorting", "problems": 1, "benchmarks": entries[1:]}
    config = {"environments": entries[:1], "curriculum": "static", "eval": evaluation}
    with gym_core.session(config) as session:
        return sorted({each.task.params["row"] for each in session.draw(len(train))})


def test_chat_rows_are_matched_on_the_whole_conversation():
    def chat(n):
        turns = [("user", f"Take {n}."), ("assistant", "Done."), ("user", "Now double it.")]
        return {"question": [{"role": r, "content": text} for r, text in turns], "answer": 2 * n}

    assert trained([*map(chat, range(4))], [chat(1)]) == [0, 2, 3]
    told = [in_verls_form(f"Take {n}.", "Now double it.") for n in range(6)]
    assert trained(told, told[1:2]) == [0, 2, 3, 4, 5]


def test_a_question_is_matched_under_a_system_prompt_a_template_or_other_options():
    bare = [{"question": f"What is {n} + 1?", "answer": n + 1} for n in range(3)]
    rows = [
        in_verls_form("Be brief.", "What is 0 + 1?"),
        in_verls_form(f"{OPENING}\n\nWhat is 1 + 1?\n\n{CLOSING}"),
        in_verls_form(r"What is 2 + 1? Think, and put your final answer within \boxed{}."),
        in_verls_form(f"{OPENING}\n\nWhat is 3 + 1?\n\n{CLOSING}"),
    ]
    assert trained(rows, bare) == [3]
    asked = [{"question": "Which is true?", "choices": TEXTS, "answer": n} for n in (1, 2)]
    assert trained(asked, [asked[0] | {"choices": ["oak", "ash", "glass"], "answer": 2}]) == [1]
