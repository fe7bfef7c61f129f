"""Time the sandbox beside an ordinary worker, and runs on very many environments.

    python benchmarks/sandboxed.py --scaler SCALER/SCALER-data/train/SCALER-64.json

Each command starts with an empty cache. The trainer is the simulated learner.

Grading is timed on six built-in environments at level 2, with one worker. SCALER's 2,739 entries
are copies of the 64: first as they are, and then altered so that none has a verdict or shares a
solution, as in a real file. A run imports each written environment once, and compiles a solution
when its environment is first drawn.
"""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from subprocess import PIPE, STDOUT, Popen
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from gym_core.plugins import loader, registry, written
from gym_core.workers.limits import Limits
from gym_core.writing.requests import example

GRADED = ("multiplication", "sorting", "knapsack", "shortest_path", "sudoku", "sokoban")
WRITTEN, ENTRIES = 500, 2739
_ROUNDS, _PROBLEMS = 7, 200


def grading(name: str) -> tuple[float, float]:
    """Return answers a second in an ordinary worker and in the sandbox, timed in turns."""
    spec = registry.find("environment", name)
    outside = loader.Recipe(spec, {}, {}, name, limits=Limits.usual())()
    inside = loader.build_environment(name, {}, {}, sandbox=True)
    sides = [(e, [e.sample(2, index=n) for n in range(_PROBLEMS)]) for e in (outside, inside)]
    rates: tuple[list[float], list[float]] = [], []
    for _ in range(_ROUNDS):
        for (environment, samples), own in zip(sides, rates, strict=True):
            start = perf_counter()
            assert all(environment.score(s.problem, s.reference or "").correct for s in samples)
            own.append(_PROBLEMS / (perf_counter() - start))
    return median(rates[0]), median(rates[1])


def seconds(folder: Path, words: list[str], *marks: str) -> list[float]:
    """Return when the command first prints each mark or, with none, when it ends."""
    with TemporaryDirectory() as cache:
        start, variables = perf_counter(), {**os.environ, "GYM_CORE_CACHE": cache}
        command = [sys.executable, "-m", "gym_core", *words]
        with Popen(
            command, cwd=folder, env=variables, stdout=PIPE, stderr=STDOUT, text=True
        ) as run:
            lines = [(perf_counter() - start, line) for line in run.stdout or ()]
        assert not run.returncode, lines[-1]
        times = [next(at for at, line in lines if mark in line) for mark in marks]
        return times or [perf_counter() - start]


def starting(folder: Path, config: dict[str, Any], listing: list[str]) -> str:
    config |= {"curriculum": "frontier", "trainer": {"kind": "simulated", "steps": 1}}
    (folder / "many.yaml").write_text(json.dumps(config), encoding="utf-8")
    times = seconds(folder, listing) + seconds(folder, ["train", "many.yaml", "--dry-run"])
    times += seconds(folder, ["train", "many.yaml"], "stage 0:", "step    1")
    return " | ".join(f"{each:.1f} s" for each in times)


def copies(file: Path, *, distinct: bool) -> Iterator[tuple[str, Any]]:
    """With `distinct`, no two share a solution, so that none is built for another."""
    entries = json.loads(file.read_bytes()).items()
    for number, (title, entry) in enumerate(islice(cycle(entries), ENTRIES)):
        own = entry["solutions"]
        codes = [code + "\n" * number * distinct for code in own["solution"]]
        yield f"{title} {number}", entry | {"solutions": own | {"solution": codes}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scaler", type=Path, help="a file of SCALER's, to make copies of")
    args = parser.parse_args()
    print("| environment | ordinary worker | sandbox | ratio |\n|---|---:|---:|---:|")
    for name in GRADED:
        outside, inside = grading(name)
        print(f"| `{name}` | {outside:,.0f} | {inside:,.0f} | {inside / outside:.2f} |", flush=True)

    print("\n| environments | list | dry run | training starts | step 1 ends |")
    print("|---|---:|---:|---:|---:|")
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, "made")).mkdir()
        for number in range(WRITTEN):
            code = f"{written.MARK}\n{example().replace('Which', f'Task {number}. Which')}"
            (folder / f"pairs_{number}.py").write_text(code, encoding="utf-8")
        config = {"plugins": "made", "environments": "sandboxed"}
        times = starting(folder.parent, config, ["--plugin", "made", "list"])
        print(f"| {WRITTEN} written | {times} |", flush=True)
    for distinct in (False, True) if args.scaler else ():
        with TemporaryDirectory() as scratch:
            file = Path(scratch, "scaler.json")
            file.write_text(json.dumps(dict(copies(args.scaler, distinct=distinct))), "utf-8")
            os.environ["GYM_CORE_SCALER_PATH"] = str(file)
            times = starting(file.parent, {"environments": "scaler/*"}, ["list", "--all"])
            kind = "copies that share no solution" if distinct else "copies"
            print(f"| {ENTRIES:,} of SCALER's, {kind} | {times} |", flush=True)


if __name__ == "__main__":
    main()
