"""`gym-core benchmark`: write a fixed test set, or grade responses to it."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from gym_core.cli import terminal
from gym_core.cli.arguments import AsJson, Knobs
from gym_core.cli.lines import Line, breakdown_table, problem_of, response_of, sample_record
from gym_core.cli.terminal import print_json
from gym_core.config.yaml_text import assignment
from gym_core.contracts.environment import Environment
from gym_core.contracts.task import Task
from gym_core.errors import InputError
from gym_core.plugins import loader
from gym_core.records.files import field, map_lines
from gym_core.records.rates import Tally, breakdown
from gym_core.workers.activities import counted


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An environment's name.")],
    out: Annotated[
        Path | None,
        terminal.output_option(
            metavar="FILE", help="Where to write.", show_default="NAME-benchmark.jsonl"
        ),
    ] = None,
    score: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Grade the benchmark's lines, each with a response added."
        ),
    ] = None,
    knobs: Knobs = None,
    as_json: AsJson = False,
) -> None:
    """Write an environment's fixed test set, or grade responses to it."""
    environment = loader.make(name, **dict(map(assignment, knobs or ())))
    if score is not None:
        if out is not None:
            raise InputError("--out writes the benchmark and --score grades it; give one of them")
        _grade(environment, score, as_json)
    elif as_json and out is None:
        for record in _records(environment):
            print_json(record)
    else:
        _write(environment, out or Path(f"{environment.id.replace('/', '-')}-benchmark.jsonl"))


def _records(environment: Environment[Any, Any]) -> Iterator[Line]:
    for instance in counted("making the benchmark", environment.benchmark()):
        yield sample_record(environment, *instance)


def _write(environment: Environment[Any, Any], path: Path) -> None:
    if path.exists():  # it may be a copy to which responses were added
        raise InputError(f"{path} exists; remove it, or name another file with --out")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}")
    lines = [json.dumps(record) + "\n" for record in _records(environment)]
    path.write_text("".join(lines), encoding="utf-8", newline="\n")
    terminal.console(stderr=True).say(f"wrote {len(lines):,} problems to {path}")


def _grade(environment: Environment[Any, Any], file: str, as_json: bool) -> None:
    tallies = []

    def work(line: Line) -> str:
        own, problem = problem_of(line)
        if own.id != environment.id:
            raise InputError(f"this is a problem of {own.id}, not of {environment.id}")
        params = field(line, "params", dict, "a JSON object")
        params = environment.task(None, params).params if environment.breakdown else params
        if missing := [name for name in environment.breakdown if name not in line["params"]]:
            raise InputError(f"params has no {missing[0]!r}")
        verdict = environment.score(problem, response_of(line))
        tallies.append(Tally(Task(environment.id, None, params)).add(verdict.status, verdict.score))
        return verdict.message if verdict.status == "error" else ""

    for number, error in counted("grading responses", map_lines(file, work)):
        if error:
            logging.getLogger(__name__).warning("line %d is left out: %s", number, error)
    rows = breakdown(tallies, environment.breakdown)
    if as_json:
        print_json(rows)
    else:
        terminal.console().print(breakdown_table(environment.id, rows))
