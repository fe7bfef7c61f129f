"""The `math` grader on real gold answers, and beside the labels of real model replies.

    git clone https://github.com/QwenLM/Qwen2.5-Math
    git clone https://github.com/openai/grade-school-math
    python benchmarks/real_answers.py Qwen2.5-Math grade-school-math [--math FOLDER] [--show]

MATH's test problems come from the first clone, or from `--math`: the `test` folder of the set's own
archive. It exits with 1 if a gold refuses itself, or a disagreement has no cause.

The figures in docs/graders.md are for Qwen2.5-Math at a45202b and grade-school-math at 3101c7d.
MATH was read with `--math` from aiwaves-cn/agents at e8c4e3c; Qwen's copy has not been tried. The
other sets are GSM8K, ASDiv, OlympiadBench, Minerva, Gaokao 2023, CARP and College Math.

A gold is readable if it is mathematics, a date, a time or plain words. Many of College Math's are
prose, or show working that the grader cannot check, which is where most changed digits are paid.
Of the labelled replies, 800 are Qwen2.5-Math's on MATH, and 5,276 are grade-school-math's. The nine
wrong labels are Qwen's: eight replies give the gold's time of day, and one 10000 for 10{,}000.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import gym_core
from gym_core_data import final_answers, graders
from gym_core_data.graders import text

DATA = "evaluation/data"
OTHER_SETS = {
    "gsm8k": "answer",
    "asdiv": "answer",
    "olympiadbench": "final_answer",
    "minerva_math": "solution",
    "gaokao2023en": "answer",
    "carp_en": "answer",
    "college_math": "answer",
}
UNEXPLAINED = "unexplained"
_MARKS = re.compile(r"\\text|\{,\}|[{}\s]")
_WORDS = re.compile(r"[\w\s,.:;'()%/-]*")

dataset = gym_core.make("dataset")
dataset.isolation = None


def lines(file: Path) -> Iterator[dict[str, Any]]:
    return map(json.loads, file.read_bytes().splitlines())


def verdict(question: str, gold: str, response: str) -> gym_core.Verdict:
    return dataset.score({"question": question, "answer": gold}, response)


def is_readable(gold: str) -> bool:
    """Say whether a gold is mathematics, a date, a time or words, and not merely symbols."""
    return graders.tree_of(gold) is not None or bool(_WORDS.fullmatch(text.unstyled(gold)))


def mutant(gold: str, rng: Random) -> str | None:
    """Return the gold with one digit changed."""
    if not (digits := list(re.finditer("[0-9]", gold))):
        return None
    found = rng.choice(digits)
    return (
        gold[: found.start()] + rng.choice("23456789".replace(found[0], "")) + gold[found.end() :]
    )


def golds(name: str, rows: list[tuple[str, str]], show: bool) -> int:
    """Print a set's row of the table, and return how many of its golds refuse themselves."""
    rng, counts = Random(0), Counter[str]()
    for question, stored in rows:
        gold = final_answers.final(stored)
        other = mutant(gold, rng)
        faults = {
            "refuses itself": not verdict(question, stored, f"<answer>{gold}</answer>").correct,
            "unreadable": not is_readable(gold),
            "mutant paid": other and verdict(question, stored, f"<answer>{other}</answer>").correct,
        }
        for fault in filter(faults.get, faults):
            counts[fault] += 1
            if show:
                print(f"  {fault}: {(other if fault == 'mutant paid' else gold)!r:.150}")
    total = len(rows)
    print(
        f"| {name} | {total:,} | {total - counts['refuses itself']:,} "
        f"| {1 - counts['unreadable'] / total:.2%} | {counts['mutant paid']} |",
        flush=True,
    )
    return counts["refuses itself"]


def qwen_replies(clone: Path) -> Iterator[tuple[str, str, str, bool]]:
    for row in lines(clone / DATA / "eval_rm_maj_example/math_cot_100.jsonl"):
        for reply, label in zip(row["code"], row["score"], strict=True):
            yield row["question"], row["solution"], reply, label


def gsm8k_replies(clone: Path) -> Iterator[tuple[str, str, str, bool]]:
    """Yield the replies with their last line, `A: 18`, marked as in GSM8K itself."""
    for row in lines(clone / "grade_school_math/data/example_model_solutions.jsonl"):
        gold = row["ground_truth"].replace("\nA: ", "\n#### ")
        for reply in (each for each in row.values() if isinstance(each, dict)):
            yield (
                row["question"],
                gold,
                reply["solution"].replace("\nA: ", "\n#### "),
                reply["is_correct"],
            )


def cause(gold: str, reply: str, ours: gym_core.Verdict) -> str:
    if "form" in ours.failures:
        return "we refuse work that is left undone"
    wanted, given = (_MARKS.sub("", final_answers.final(each)) for each in (gold, reply))
    if ours.correct and wanted == given:
        return "the label is wrong: the reply's answer is the gold, but for \\text, {,} and spaces"
    return UNEXPLAINED


def replies(name: str, rows: Iterator[tuple[str, str, str, bool]], show: bool) -> int:
    """Print how often we agree with a file's labels, and return how often we cannot say why not."""
    causes, total = Counter[str](), 0
    for question, gold, reply, label in rows:
        total += 1
        if (ours := verdict(question, gold, reply)).correct != label:
            causes[why := cause(gold, reply, ours)] += 1
            if show:
                print(f"  {why}: {final_answers.final(gold)!r}, {reply[-90:]!r}: {ours.status}")
    print(f"{name}: {total - causes.total():,} of {total:,} labels agree")
    for why, count in causes.most_common():
        print(f"  {count}: {why}")
    return causes[UNEXPLAINED]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qwen", type=Path)
    parser.add_argument("gsm8k", type=Path)
    parser.add_argument("--math", type=Path)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    if options.math:
        problems = [json.loads(file.read_bytes()) for file in sorted(options.math.glob("*/*.json"))]
    else:
        problems = list(lines(options.qwen / DATA / "math/test.jsonl"))
    print("| set | golds | accept themselves | readable | paid with a digit changed |")
    print("|---|---:|---:|---:|---:|")
    faults = golds("MATH", [(row["problem"], row["solution"]) for row in problems], options.show)
    for name, column in OTHER_SETS.items():
        rows = [
            (row.get("question") or row.get("problem") or row["content"], "".join(row[column]))
            for row in lines(options.qwen / DATA / name / "test.jsonl")
        ]
        faults += golds(name, [row for row in rows if row[1].strip("$ ")], options.show)
    faults += replies("Qwen2.5-Math", qwen_replies(options.qwen), options.show)
    faults += replies("grade-school-math", gsm8k_replies(options.gsm8k), options.show)
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
