"""`gym-core rollouts`: read a run's logged rollouts, through filters."""

import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import groupby, islice
from math import inf
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from gym_core.cli import terminal
from gym_core.cli.arguments import AsJson
from gym_core.cli.lines import COLOURS
from gym_core.cli.terminal import print_json
from gym_core.contracts.verdict import STATUSES
from gym_core.errors import InputError, canonical, unknown
from gym_core.records.logged import group_key, output_of, responses_in, turns_of
from gym_core.records.reader import ERRORS, ROLLOUTS, Line, StoredRun, lines
from gym_core.records.writer import EvalFolder

Test = Callable[[Line], bool]
_NUMBER = r"\s*(-?(?:[0-9]{1,12}(?:\.[0-9]+)?|\.[0-9]+))?\s*"
_RANGE = re.compile(rf"{_NUMBER}(?:(\.\.|:|–|-){_NUMBER})?")


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or one from `eval`.")],
    ids: Annotated[
        list[str] | None, typer.Option("--env", metavar="ID", help="An id, or a glob.")
    ] = None,
    steps: Annotated[
        str | None, typer.Option("--step", metavar="RANGE", help="As in 40, 10-20 or 100..")
    ] = None,
    levels: Annotated[
        str | None, typer.Option("--level", "--difficulty", "-d", metavar="RANGE")
    ] = None,
    statuses: Annotated[
        list[str] | None, typer.Option("--status", help=f"One of {', '.join(STATUSES)}.")
    ] = None,
    rewards: Annotated[
        str | None, typer.Option("--reward", metavar="RANGE", help="As in 1, 0.5.. or -1..0")
    ] = None,
    failure: Annotated[str | None, typer.Option(metavar="NAME", help="As in `parse`.")] = None,
    text: Annotated[
        str | None,
        typer.Option("--text", "--grep", help="In a response or a message, in any case."),
    ] = None,
    held_out: Annotated[bool, typer.Option("--held-out", help="Read the evaluations.")] = False,
    errors: Annotated[bool, typer.Option("--errors", help="Read the verifiers' errors.")] = False,
    whole: Annotated[bool, typer.Option("--groups", help="Show each match's whole group.")] = False,
    count: Annotated[
        int | None, typer.Option("--count", "-n", min=1, help="Stop after this many groups.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the logged rollouts that pass every filter, with their verdicts and rewards."""
    if held_out and errors:
        raise InputError("give either --held-out or --errors")
    tests = [
        _within(key, option, written)
        for key, option, written in (
            ("step", "--step", steps),
            ("difficulty", "--level", levels),
            ("reward", "--reward", rewards),
        )
        if written is not None
    ]
    if statuses:
        tests.append(_of_status(statuses))
    if failure:
        tests.append(lambda line: failure in line["failures"])
    if text:
        tests.append(_saying(text.casefold()))
    seen: set[str] = set()

    def matches() -> Iterator[list[Line]]:
        for _, members in groupby(_logged(run, held_out, errors), group_key):
            group = list(members)
            seen.add(id := group[0]["id"])
            if not ids or any(fnmatchcase(canonical(id), canonical(each)) for each in ids):
                found = [line for line in group if all(test(line) for test in tests)]
                yield from [group if whole else found] if found else ()

    shown = 0
    for group in islice(matches(), count):
        shown += len(group)
        for line in group if as_json else ():
            print_json(line)
        if not as_json:
            _print(group)
    note = f"{shown:,} rollouts"
    if not shown and ids and seen and not seen & set(ids):
        note += f"; {unknown('environment id', ids[0], seen)}" * ("*" not in ids[0])
    terminal.console(stderr=True).say(note, "bold")


def _logged(path: Path, held_out: bool, errors: bool) -> Iterator[Line]:
    if (evaluation := EvalFolder(path)).stored_identity():
        return lines(evaluation.responses)
    run = StoredRun.open(path)
    if held_out:
        return (line for each in run.every_result() for line in lines(each))
    return lines(run.path / (ERRORS if errors else ROLLOUTS))


def _within(key: str, option: str, written: str) -> Test:
    found = _RANGE.fullmatch(written)
    if not found or not (found[1] or found[3]):
        raise InputError(
            f"{option} is a number or a range, as in 3, 2..5 or 2.., not {written!r:.40}"
        )
    low, high = float(found[1] or -inf), float((found[3] or inf) if found[2] else found[1])
    if low > high:
        raise InputError(f"{option}: the lowest comes first, as in {high:g}..{low:g}")
    return lambda line: line.get(key) is not None and low <= line[key] <= high


def _of_status(written: Sequence[str]) -> Test:
    wanted = {canonical(word) for each in written for word in each.split(",")}
    for word in wanted.difference(STATUSES):
        raise InputError(unknown("status", word, STATUSES))
    return lambda line: line["status"] in wanted


def _saying(text: str) -> Test:
    def test(line: Line) -> bool:
        verdicts = (line["message"], *line.get("reasons", {}).values())
        return any(text in t.casefold() for t in (*verdicts, line["response"], *responses_in(line)))

    return test


def _print(group: Sequence[Line]) -> None:
    console, first = terminal.console(), group[0]

    def say(text: str, style: str = "", indent: str = "") -> None:
        """Print text behind an indent, so that no line of a model's can pass for a verdict."""
        console.say(indent + text.replace("\n", f"\n{indent}"), style)

    places = (("level", first["difficulty"]), ("step", first.get("step")))
    title = [first["id"], *(f"{name} {value}" for name, value in places if value is not None)]
    say(", ".join(title + ["simulated"] * ("simulated" in first)), "bold underline")
    say(first["prompt"], "dim", "  > ")
    for line in group:
        facts = [f"reward {line['reward']:g}" if "reward" in line else f"score {line['score']:g}"]
        if parts := line.get("rewards"):
            facts.append(f"({', '.join(f'{id} {value:g}' for id, value in parts.items())})")
        facts += ["cut off"] * line["cut_off"] + [", ".join(line["failures"]), line["message"]]
        rest = terminal.printable("  ".join(filter(None, facts)).replace("\n", " "))
        status = (f"{line['status']:<10} ", COLOURS.get(line["status"], "yellow"))
        console.say(Text.assemble(status, rest))
        if "hint" in line:
            say(line["hint"], "dim", "  hint: ")
        for seen, response in turns_of(line):
            if seen:
                say(seen, "dim", "  > ")
            say(response, indent="  | ")
        if (output := output_of(line)) is not None:
            say(output.strip(), indent="  output: ")
        for id, reason in line.get("reasons", {}).items():
            say(f"{id}: {reason}", "dim", "  reason: ")
    console.print()
