"""Our verdicts beside those of RLVE's graders, on its five benchmarks.

    GYM_CORE_RLVE_PATH=RLVE python benchmarks/rlve_graders.py [--show]     # needs pylatexenc

Each gold answer is tried as it is, in other spellings that are still right, and in near misses that
are wrong. RLVE's maths grader evaluates text, so it is given nothing but these.

At 73cccd9, the verdicts differ on 65 answers of OlympiadBench, 3 of OMEGA-500, 6 of BBEH and none
of AIME. RLVE refuses 34 lists in another order, 24 values without their names, 3 golds that end in
a full stop, and 13 answers with other spaces, capitals or marks. Neither side pays a near miss, or
a fraction that is not reduced.
"""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import gym_core

NAMES = ("aime24", "aime25", "olympiad_bench", "omega_500", "bbeh")
KINDS = ("gold", "respelling", "near miss")
_FRACTION = re.compile(r"(-?)\\frac\{([0-9]+)\}\{([0-9]+)\}")


def load(name: str) -> Any:
    file = Path(os.environ["GYM_CORE_RLVE_PATH"], f"slime/rollout/rm_hub/{name}.py")
    spec = spec_from_file_location(name, file)
    assert spec
    assert spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def of_maths(gold: str) -> Iterator[tuple[str, str, str]]:
    """The kind, the way and the answer."""
    bare = gold.replace("$", "").strip(". ")
    yield "gold", "as it is", bare
    ways = {
        "dfrac": bare.replace(r"\frac", r"\dfrac"),
        "no spaces": re.sub(r"(?<![a-z]) ", "", bare),
    }
    if re.fullmatch(r"-?[0-9]+", bare):
        ways |= {
            "a decimal point": f"{bare}.0",
            "thousands": f"{int(bare):,}",
            "x =": f"x = {bare}",
        }
    if found := _FRACTION.fullmatch(bare):
        sign, above, below = found[1], int(found[2]), int(found[3])
        ways |= {
            "a slash": f"{sign}{above}/{below}",
            "not reduced": f"{sign}{2 * above}/{2 * below}",
        }
    if re.fullmatch(r"-?[0-9]+(, ?-?[0-9]+)+", bare) and not re.fullmatch(r".{1,3}(,...)+", bare):
        ways["a list in another order"] = ", ".join(reversed(bare.split(",")))
    if found := re.fullmatch(r"[A-Za-z](?:\([a-z]\))? ?=([^=,]+)", bare):
        ways["without its name"] = found[1]
    yield from (("respelling", way, text) for way, text in ways.items() if text != bare)
    yield from near_misses(bare)
    if re.fullmatch(r"[1-9][0-9]*", bare):
        yield "near miss", "the other sign", f"-{bare}"
        yield "near miss", "a hedge", rf"{int(bare) + 1} \text{{ or }} {bare}"


def of_text(gold: str) -> Iterator[tuple[str, str, str]]:
    yield "gold", "as it is", gold
    ways = {
        "capitals": gold.upper(),
        "a full stop": gold.rstrip(".") + ".",
        "text": rf"\text{{{gold}}}",
    }
    ways |= {"no spaces after commas": gold.replace(", ", ","), "no brackets": gold.strip("()[]")}
    yield from (("respelling", way, text) for way, text in ways.items() if text != gold)
    yield from near_misses(gold)
    yield "near miss", "a hedge", f"{gold} or Z"
    yield "near miss", "a letter more", f"{gold}s"


def near_misses(gold: str) -> Iterator[tuple[str, str, str]]:
    if found := re.search(r"([0-9])([^0-9]*)$", gold):
        yield (
            "near miss",
            "the last digit",
            f"{gold[: found.start()]}{(int(found[1]) + 1) % 10}{found[2]}",
        )


def main() -> None:
    maths, text = load("math_utils"), load("bbeh")
    print("| benchmark | " + " | ".join(KINDS) + " |\n|---|---|---|---|")
    differences = Counter[tuple[str, str, str]]()
    for name in NAMES:
        environment, agreed, total = gym_core.make(f"rlve/{name}"), Counter[str](), Counter[str]()
        theirs: Callable[[str, str], Any] = maths.grade_answer_verl
        if name == "bbeh":
            theirs = lambda response, gold: text.compute_score(response, gold)["accuracy"]  # noqa: E731
        for _, problem in environment.benchmark():
            for kind, way, answer in (of_text if name == "bbeh" else of_maths)(problem.answer):
                response = rf"So the answer is \boxed{{{answer}}}."
                ours = environment.score(problem, response).correct
                same = ours == bool(theirs(response, problem.answer))
                total[kind], agreed[kind] = total[kind] + 1, agreed[kind] + same
                if not same or ours == (kind == "near miss"):
                    who = (
                        "both pay"
                        if same and ours
                        else "neither pays"
                        if same
                        else "only we pay"
                        if ours
                        else "only RLVE pays"
                    )
                    differences[kind, way, who] += 1
                    if "--show" in sys.argv and differences[kind, way, who] < 4:
                        print(f"    {who}: {problem.answer[:80]!r}, {answer[:80]!r}")
        print(f"| {name} | " + " | ".join(f"{agreed[k]:,} of {total[k]:,}" for k in KINDS) + " |")
    for (kind, way, who), count in sorted(differences.items()):
        print(f"{kind}, {way}: {who}, {count}")


if __name__ == "__main__":
    main()
