"""`gym-core check`."""

import json
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from queue import SimpleQueue
from typing import Annotated

import typer
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from gym_core.checking import FAULTS, Checker, Finding, Result, Subject, remembered
from gym_core.checking.trial import PROBLEMS, faults_named
from gym_core.cli import terminal
from gym_core.cli.arguments import AsJson, Knobs, Seed
from gym_core.cli.lines import level_range, split_knobs
from gym_core.cli.terminal import print_json
from gym_core.config.yaml_text import assignment
from gym_core.contracts.task import MAX_LEVEL
from gym_core.errors import InputError
from gym_core.plugins import loader, registry
from gym_core.workers import pool
from gym_core.workers.activities import counted
from gym_core.workers.limits import Limits

_COLOURS = {"passed": "green", "failed": "red", "unchecked": "yellow"}
_MOST_SHOWN = 300  # characters of an example problem
_MOST_ROWS = 50
_COUNT = "Problems at the lowest level; a quarter at the others."


def command(
    patterns: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ENV]...", help="Names or globs; by default all but the bridged."),
    ] = None,
    levels: Annotated[
        list[str] | None,
        typer.Option(
            "--difficulty", "-d", help="A level or a range; repeatable.", show_default="0 1 2 4 8"
        ),
    ] = None,
    knobs: Knobs = None,
    count: Annotated[
        int, typer.Option("--count", "-n", min=32, max=10_000, help=_COUNT)
    ] = PROBLEMS,
    seed: Seed = 0,
    faults: Annotated[
        list[str] | None, typer.Option("--fault", help="Look only for this; repeatable.")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Check even code whose verdict is in the cache.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Test environments for faults that would spoil their rewards."""
    values, subjects = dict(map(assignment, knobs or ())), []
    # Only the checker's own answers reach a verifier, so nothing needs an opt-in.
    path = values.get("path")
    found = [registry.match(each, ("failing", "executing"), path) for each in patterns or ["*"]]
    subject = partial(Subject, levels=_levels(levels), problems=count, seed=seed)
    subject = partial(subject, faults=faults_named(faults or FAULTS), files=loader.paths())
    for name in dict.fromkeys(name for names in found for name in names):
        settings, params = split_knobs(name, values) if values else ({}, {})
        subjects.append(subject(registry.find("environment", name), settings, params))

    limits, results, recalled = Limits.usual(), [], set[str]()
    threads = min(limits.pool_size, len(subjects))
    console = terminal.console(stderr=as_json)
    console.file = console.file  # the real stream, before plugins are built on other threads
    with ExitStack() as stack:
        free: SimpleQueue[Checker] = SimpleQueue()
        for _ in range(threads):
            free.put(stack.enter_context(closing(Checker(limits))))

        def work(subject: Subject) -> Result:
            if kept := None if again else remembered.recall(subject):
                recalled.add(kept.env)
                return kept
            checker = free.get()
            try:
                remembered.remember(subject, result := checker.check(subject))
                return result
            except InputError as error:
                if len(subjects) == 1:
                    raise
                finding = Finding("load", None, str(error), subject.command("load", levels=()))
                return Result(subject.spec.name, (finding,), has_reference=False)
            finally:
                free.put(checker)

        title = f"checking {subjects[0].spec.name if len(subjects) == 1 else 'environments'}"
        for result in counted(title, pool.each(work, subjects, threads), len(subjects)):
            results.append(result)
            _show(console, result, briefly=as_json)
            if not as_json and (result.findings or len(subjects) == 1):
                _show_levels(console, result)
    if recalled:
        note = f"{len(recalled):,} from the cache, since the code is unchanged; --again checks anew"
        console.say(note, "dim")
    if as_json:
        print_json([result.record() for result in results])
    elif len(results) > 1:
        totals = Counter(result.status for result in results)
        summary = ", ".join(f"{number} {status}" for status, number in totals.most_common())
        console.print(summary, style="bold")
    if any(result.findings for result in results):
        raise typer.Exit(1)


def _levels(texts: list[str] | None) -> list[int] | None:
    ranges = [ends for text in texts or () if (ends := level_range(text))]
    for low, high in ranges:
        if not low <= high <= MAX_LEVEL:
            raise InputError(f"-d takes levels up to {MAX_LEVEL}, the lowest first")
    return [level for low, high in ranges for level in range(low, high + 1)] or None


def _show(console: terminal.Inert, result: Result, *, briefly: bool) -> None:
    note = ": it has no reference to go by" if result.status == "unchecked" else ""
    status = (f"{result.status:<10}", _COLOURS[result.status])
    console.say(Text.assemble(status, result.env, note))
    for finding in () if briefly else result.findings:
        place = "" if finding.level is None else f", level {finding.level}"
        lines = [f"  {finding.fault}{place}: {finding.message}"]
        lines += [f"    {row}" for row in finding.rows[:_MOST_ROWS]]
        if (more := len(finding.rows) - _MOST_ROWS) > 0:
            lines.append(f"    and {more:,} more, which --json names")
        if finding.example and len(text := json.dumps(finding.example["problem"])) <= _MOST_SHOWN:
            lines.append(f"    problem: {text}")
        console.say("\n".join(lines))
        console.say(f"    {finding.command}", "cyan")


def _show_levels(console: terminal.Inert, result: Result) -> None:
    verdicts = (f"{each.level} {'+'.join(each.faults) or each.status}" for each in result.levels)
    if result.levels:
        console.say(f"  by level: {', '.join(verdicts)}")
    if rules := dict.fromkeys(rule for each in result.levels for rule in each.cheap_rules):
        table = Table("cheap rule: right, mean score", box=None, pad_edge=False)
        for each in result.levels:
            table.add_column(f"level {each.level}", justify="right", no_wrap=True)
        for rule in rules:
            found = (each.cheap_rules.get(rule) for each in result.levels)
            cells = (f"{each['right']:.0%} {each['score']:.2f}" if each else "" for each in found)
            table.add_row(rule, *cells)
        console.print(Padding.indent(table, 2))
