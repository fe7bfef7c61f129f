"""Time and memory to open a data set and draw from it, and programs graded a second."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import gym_core

SIZES = (100_000, 1_000_000)
_SESSION = """
import sys, gym_core
entry = {"name": "dataset", "settings": {"path": sys.argv[1]}}
with gym_core.session({"environments": [entry], "curriculum": "frontier"}) as session:
    session.draw(1000)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
_PROGRAM = "a, b = map(int, input().split())\nprint(a + b)"


def rows(count: int) -> Iterator[dict[str, str]]:
    for n in range(count):
        story = f"A shop has {n} apples, and sells {n % 97} of them on each day of the week. " * 3
        yield {"question": story + "How many are left?", "answer": f"So {n % 89}.\n#### {n % 89}"}


def write(path: Path, count: int) -> None:
    source = rows(count)
    if path.suffix == ".parquet":
        import pyarrow.parquet

        tables = map(pyarrow.Table.from_pylist, iter(lambda: list(islice(source, 100_000)), []))
        with pyarrow.parquet.ParquetWriter(path, (first := next(tables)).schema) as writer:
            for table in (first, *tables):
                writer.write_table(table)
        return
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(["question", "answer"])
            csv.writer(file).writerows(row.values() for row in source)
        elif path.suffix == ".json":
            file.write("[" + json.dumps(next(source)))
            file.writelines(", " + json.dumps(row) for row in source)
            file.write("]")
        else:
            file.writelines(json.dumps(row) + "\n" for row in source)


def growth(folder: Path) -> None:
    print("| format | CPU seconds | ratio | peak MB |\n|---|---|---|---|")
    for suffix in ("jsonl", "json", "csv", "parquet"):
        seconds, peaks = [], []
        for size in SIZES:
            write(path := folder / f"rows.{suffix}", size)
            before = sum(os.times()[2:4])
            peaks.append(
                int(subprocess.check_output([sys.executable, "-c", _SESSION, path])) / 1024
            )
            seconds.append(sum(os.times()[2:4]) - before)
            path.unlink()
        few, many = seconds
        memory = " and ".join(f"{peak:.0f}" for peak in peaks)
        print(f"| {suffix} | {few:.1f} and {many:.1f} | {many / few:.1f} | {memory} |")


def programs(count: int = 100) -> None:
    code = gym_core.make("code")
    problem = {"question": "Add.", "tests": [{"input": "2 3", "output": "5"}]}
    response, bare = (
        f"```python\n{_PROGRAM}\n```",
        [code.settings.python, "-s", "-B", "-c", _PROGRAM],
    )
    assert code.score(problem, response).correct
    ours = theirs = 0.0
    for _ in range(count):
        start = perf_counter()
        assert code.score(problem, response).correct
        middle = perf_counter()
        assert subprocess.check_output(bare, input=b"2 3") == b"5\n"
        ours, theirs = ours + middle - start, theirs + perf_counter() - middle
    print(f"programs a second on one core: {count / ours:.0f} graded, {count / theirs:.0f} bare")
    print(f"ratio: {theirs / ours:.2f}")


if __name__ == "__main__":
    programs()
    with TemporaryDirectory() as scratch:
        growth(Path(scratch))
