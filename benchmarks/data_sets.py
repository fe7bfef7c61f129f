"""Time and memory to open a data set and draw from it, and programs graded a second.

Name formats, as in `csv xlsx`, to measure only those.

A row has about 270 characters, and the times include starting up. The workbook keeps its texts in
one table, as Excel saves them. The graded program is small, and has one test.
"""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from zipfile import ZIP_DEFLATED, ZipFile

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


def write_workbook(path: Path, count: int) -> None:
    """Keep the texts in one table, as Excel does and openpyxl does not. A reader holds it whole."""
    import openpyxl  # type: ignore[import-untyped]

    openpyxl.Workbook().save(empty := path.with_name("empty.xlsx"))
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    texts = chain(["question", "answer"], (text for row in rows(count) for text in row.values()))
    places: dict[str, int] = {}
    with ZipFile(empty) as source, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name in set(source.namelist()) - {"xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"}:
            book.writestr(name, source.read(name).replace(b"</Types>", listed.encode()))
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(
                f'<worksheet {space}><dimension ref="A1:B{count + 1}"/><sheetData>'.encode()
            )
            for n, pair in enumerate(zip(texts, texts, strict=True), 1):
                cells = (f'<c t="s"><v>{places.setdefault(t, len(places))}</v></c>' for t in pair)
                sheet.write(f'<row r="{n}" spans="1:2">{"".join(cells)}</row>'.encode())
            sheet.write(b"</sheetData></worksheet>")
        items = "".join(f"<si><t>{text}</t></si>" for text in places)
        book.writestr("xl/sharedStrings.xml", f"<sst {space}>{items}</sst>")


def write(path: Path, count: int) -> None:
    source = rows(count)
    if path.suffix == ".xlsx":
        return write_workbook(path, count)
    if path.suffix == ".parquet":
        import pyarrow.parquet

        tables = map(pyarrow.Table.from_pylist, iter(lambda: list(islice(source, 100_000)), []))
        with pyarrow.parquet.ParquetWriter(path, (first := next(tables)).schema) as writer:
            for table in (first, *tables):
                writer.write_table(table)
        return None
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
    return None


def growth(folder: Path, suffixes: list[str]) -> None:
    print("| format | CPU seconds | ratio | peak MB |\n|---|---|---|---|")
    for suffix in suffixes:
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
        print(f"| {suffix} | {few:.1f} and {many:.1f} | {many / few:.1f} | {memory} |", flush=True)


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
    if not sys.argv[1:]:
        programs()
    with TemporaryDirectory() as scratch:
        growth(Path(scratch), sys.argv[1:] or ["jsonl", "json", "csv", "parquet", "xlsx"])
