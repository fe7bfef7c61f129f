"""Read real question sets with no settings, and grade replies whose verdicts the files decide.

Give it files or folders. For a set with options, the makers' own right option is looked up apart
from gym-core's reader, and its letter in the prompt must be paid, and every other letter refused.
For any other set, each row's own reference must be paid.

The counts in docs/data.md are from these repositories on GitHub:

    GSM8K       openai/grade-school-math: the test file
    MATH        aiwaves-cn/agents: a copy of the set's folders, 5,000 test and 7,500 training rows
    AQuA        google-deepmind/AQuA: the test and dev files
    GPQA        ShengranHu/ADAS: a copy of gpqa_diamond.csv
    ARC         zhangSchnee/Arc-challenge: test rows in the makers' form, with a field added
    MMLU        HaeChan0305/MLILAB-FedLLM: test rows, with a column for each option; and
                QwenLM/Qwen2.5-Math: the 3,018 STEM rows, in the Hugging Face form
    MMLU-Pro    TIGER-AI-Lab/MMLU-Pro: test rows, in a file of results
    DeepScaleR  uiuc-kang-lab/deepscaler: its AIME part
    DAPO-Math   liushz/cogrpo_verl: 16 rows in its Parquet form, under another template

ARC's Hugging Face form, MMLU's tables with no header and DAPO-Math's `Answer:` template were tried
only on made-up rows of the same shape.
"""

import csv
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unicodedata import normalize

import gym_core


def right_options(path: Path) -> Iterator[str | None]:
    """Yield each row's right option by its makers' description, or None for an open question."""
    if path.is_dir():
        for file in sorted(path.rglob("*.csv")):
            with file.open(newline="", encoding="utf-8") as lines:
                yield from (row[1 + "ABCD".index(row[-1])] for row in csv.reader(lines))
        return
    if path.suffix == ".parquet":
        return
    with path.open(newline="", encoding="utf-8") as lines:
        if path.suffix == ".csv":
            rows: Any = list(csv.DictReader(lines))
        else:
            text = lines.read()
            rows = json.loads(text) if text[0] == "[" else map(json.loads, text.strip().split("\n"))
    yield from map(_right_option, rows)


def _right_option(row: dict[str, Any]) -> Any:
    if "Correct Answer" in row:  # GPQA
        return row["Correct Answer"]
    if "answer_index" in row:  # MMLU-Pro
        return row["options"][row["answer_index"]]
    if "correct" in row:  # AQuA
        return row["options"]["ABCDE".index(row["correct"])][2:]
    if "answerKey" in row:  # ARC
        choices = row["question"]["choices"]
        return next(each["text"] for each in choices if each["label"] == row["answerKey"])
    if "choice0" in row:  # MMLU, with a column for each
        return row[f"choice{row['answer']}"]
    if "choices" in row:  # MMLU, as on Hugging Face
        return row["choices"][row["answer"]]
    return None


def measure(path: Path) -> str:
    dataset: Any = gym_core.make("dataset", path=str(path), bad_rows=10**6)
    rights, rows, paid, wrongly = right_options(path), 0, 0, 0
    for _, problem in dataset.benchmark():
        rows += 1
        if (right := next(rights, None)) is None:
            paid += dataset.score(problem, dataset.reference(problem)).correct
            continue
        prompt = dataset.question(problem)
        letters = "ABCDEFGHIJ"[: len(problem.options)]
        shown = normalize("NFC", right.strip()).replace("\xa0", " ")
        line = rf"{re.escape(shown)}\n(?:[A-J]\. |Put the letter)"
        own = {letter for letter in letters if re.search(rf"\n{letter}\. {line}", prompt)}
        won = {each for each in letters if dataset.score(problem, rf"\boxed{{{each}}}").correct}
        paid, wrongly = paid + bool(own and own <= won), wrongly + bool(won - own)
    return f"| {path.name} | {rows:,} | {len(dataset.table.bad_rows)} | {paid:,} | {wrongly} |"


if __name__ == "__main__":
    print(
        "| file | rows | left out | right reply paid | wrong letter paid |\n|---|---|---|---|---|"
    )
    for name in sys.argv[1:]:
        print(measure(Path(name)), flush=True)
