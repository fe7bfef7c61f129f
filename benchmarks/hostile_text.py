"""CPU time to grade hostile responses in every native environment, under a 1 GB cap.

    python benchmarks/hostile_text.py [ENV]... [--chars N] [--top LEVEL] [--json]

Each environment is graded in this process, at level 0 and at its highest level.
"""

import argparse
import json
import os
import re
import resource
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from gym_core import Environment
from gym_core.parse import answers, decoration
from gym_core.plugins import loader, registry

CAP = 2**30
_BIG = "9" * 3999
_FLOODS = [
    *("1 ", "1,", "1\n", "1;", "1 2\n", "1|", "-1 ", "1+", "1=", "1", "1.", "1/", "1->", "0:"),
    *(",", " ", "\n", "\t ", "(", "[", "{", "}", "()", "]", "|", "-", ".", "*", "$", "`", "\\"),
    *("x", "x*", "x ", "x1=1 ", "a1 ", "²", "\0", "\ud800", "😀", "true ", "knight ", "up\n"),
    *("(0,0) ", "(0,0)\n", "(0,", "Agent 0: (0,0)\n", "- ", "\\,", "\\\\", "\\text{", "\\frac{"),
    *("\\begin{array}{", ",111", f"{_BIG} ", f"{_BIG}\n", f"({_BIG},{_BIG}) ", f"{_BIG}*"),
]
_BARE_FLOODS = ["<answer>", "</answer>", "<think>", "</think>", "\\boxed{", "\\boxed{}", "\\boxed"]
_NAMED = {
    "100,000 unclosed tags": "<answer>" * 100_000,
    "100,000 unclosed boxes": "\\boxed{" * 100_000,
    **{
        name: answers.wrap(answer)
        for name, answer in {
            "5,000 nested brackets": "(" * 5000 + "1" + ")" * 5000,
            "5,000 nested lists": "[" * 5000 + "1" + "]" * 5000,
            "5,000 nested boxes": "\\boxed{" * 5000 + "1" + "}" * 5000,
            "900 nested brackets": "(" * 900 + "x" + ")" * 900,
            "6,000 digits": "9" * 6000,
            "a tower of **": "9**9**9**9**9",
            "a tower of ^": "9^9^9^9^9",
            "a tower in LaTeX": "x^{9^{9^{9^{9}}}}",
            "a tower of exp": "exp(" * 9 + "9x" + ")" * 9,
            "a huge power": "(x+1)^999999999",
            "a huge exponent": "1e999999999",
            "NUL": "1\0 2",
            "a lone surrogate": "1 \udc80\ud800",
        }.items()
    },
}


def responses(reference: str, chars: int) -> Iterator[tuple[str, str]]:
    """Named responses. A flood has `chars` characters; the rest take the reference's shape."""
    yield from _NAMED.items()
    room = chars - len(answers.wrap("1  1"))
    for unit in _FLOODS:
        yield f"flood of {unit[:16]!a}", answers.wrap(unit * (room // len(unit)))
    for unit in " \n(,":
        yield f"{unit!r} between numbers", answers.wrap(f"1{unit * room}1")
    for unit in _BARE_FLOODS:
        yield f"bare {unit!r}", unit * (chars // len(unit))
    yield "a box of braces", "\\boxed{" + "{}" * (room // 2) + "}"
    yield "boxes of braces", answers.wrap("\\boxed{" * 8 + "{}" * (room // 2 - 32) + "}" * 8)
    pairs = min(room, decoration.MAX_BRACES) // 2 - 32
    yield "the most braces in a box", "\\boxed{" * 9 + "{}" * pairs + "}" * 9
    yield "the most line ends in a box", "\\boxed{" * 9 + "\\\\" * pairs + "}" * 9
    answer = answers.extract(reference)
    yield "the reference, repeated", answers.wrap(f"{answer}\n" * (room // (len(answer) + 1)))
    numbers = {"3,999": _BIG, "-3,999": f"-{_BIG}", "400": "9" * 400}
    for name, number in numbers.items() if re.search("[0-9]", answer) else ():
        for count in (1, room // 4001):
            spoiled = re.sub("[0-9]+", number, answer, count=count)
            yield (
                f"{'one number' if count == 1 else 'numbers'} of {name} digits",
                answers.wrap(spoiled),
            )
    yield "past the limit", reference + " " * answers.MAX_RESPONSE_CHARS


def grade(name: str, chars: int, top: int) -> Iterator[dict[str, Any]]:
    spec = registry.find("environment", name)
    environment: Environment[Any, Any] = loader.load(spec)(id=name)
    environment.warm_up()
    for level in sorted({0, min(top, environment.highest_level)}):
        sample = environment.sample(level)
        assert sample.reference
        for case, response in responses(sample.reference, chars):
            start = time.process_time()
            verdict = environment.score(sample.problem, response)
            yield {
                "env": name,
                "level": level,
                "case": case,
                "seconds": time.process_time() - start,
                "status": verdict.status,
                "failures": verdict.failures,
                "message": verdict.message,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--chars", type=int, default=answers.MAX_RESPONSE_CHARS)
    parser.add_argument("--top", type=int, default=1000)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread would reserve address space
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    rows = []
    for name in options.names or registry.match("*"):
        for row in grade(name, options.chars, options.top):
            rows.append(row)
            if options.json:
                print(json.dumps(row), flush=True)
    if options.json:
        return
    rows.sort(key=lambda row: -row["seconds"])
    print(f"{len(rows):,} responses: {dict(Counter(row['status'] for row in rows))}")
    print(f"median {rows[len(rows) // 2]['seconds']:.4f} s; the slowest:")
    for row in rows[:5]:
        print("  {seconds:.3f} s  {env}, level {level}: {case}".format_map(row))
    refusal = max(row["seconds"] for row in rows if row["case"] == "past the limit")
    print(f"past the limit: at most {refusal * 1000:.2f} ms")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main()
