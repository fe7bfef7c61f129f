"""`gym-core sample`, `solve` and `score`: problems and answers, with no model."""

from collections import Counter
from dataclasses import asdict
from functools import cache
from typing import Annotated, Any, Literal

import typer
from rich.text import Text

from gym_core import plugins, terminal
from gym_core.cli.jsonl import map_lines
from gym_core.cli.output import AsJson, print_json
from gym_core.config.overrides import assignment
from gym_core.contracts.environment import Environment
from gym_core.contracts.verdict import Verdict
from gym_core.errors import InputError, Unsolved, unknown

File = Annotated[str, typer.Argument(metavar="FILE", help="JSON Lines; - is stdin.")]

_COLOURS = {"correct": "green", "suboptimal": "cyan", "error": "bold red"}
_make = cache(plugins.make)


def sample(
    env: Annotated[str, typer.Argument(metavar="ENV", help="An environment's name.")],
    level: Annotated[int, typer.Option("--difficulty", "-d", help="The level, from 0.")] = 0,
    knobs: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="KEY=VALUE", help="Set a param or a setting."),
    ] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=0, help="How many problems.")] = 1,
    seed: Annotated[int, typer.Option(help="The same seed gives the same problems.")] = 0,
    split: Annotated[Literal["train", "eval"], typer.Option(help="Which stream.")] = "train",
    as_json: AsJson = False,
) -> None:
    """Make problems, with their prompts and reference answers."""
    environment = _with_knobs(env, dict(map(assignment, knobs or ())))
    for index in range(count):
        task = environment.task(level, seed=seed, split=split, index=index)
        problem = environment.problem(task)
        record = {
            "env": environment.id,
            "difficulty": level,
            "params": task.params,
            "seed": task.seed,
            **_solved(environment, problem),
        }
        if as_json:
            print_json(record)
        else:
            shown = ", ".join(f"{k}={v}" for k, v in task.params.items() if v is not None)
            _show_solved(f"{environment.id}, level {level} ({shown})", record)


def solve(file: File, as_json: AsJson = False) -> None:
    """Solve your own problems: a line each, with env and problem."""

    def work(line: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in line.items() if key != "message"}
        return {**kept, **_solved(*_problem_of(line))}

    for number, record in map_lines(file, work):
        if as_json:
            print_json(record)
        else:
            _show_solved(f"line {number}: {record['env']}", record)


def score(file: File, as_json: AsJson = False) -> None:
    """Grade responses: a line each, with env, problem and response."""

    def work(line: dict[str, Any]) -> Verdict:
        environment, problem = _problem_of(line)
        return environment.score(problem, _field(line, "response", str, "text"))

    console, totals = terminal.console(), Counter[str]()
    for number, verdict in map_lines(file, work):
        if as_json:
            print_json(asdict(verdict))
            continue
        totals[verdict.status] += 1
        status = (f"{verdict.status:<10}", _COLOURS.get(verdict.status, "yellow"))
        rest = terminal.printable(f" {verdict.score:5.3f}  {verdict.message}".rstrip())
        console.print(Text.assemble(f"line {number:<4} ", status, rest), soft_wrap=True)
    if not as_json:
        counts = ", ".join(f"{count} {status}" for status, count in totals.most_common())
        console.print(f"{totals.total()} scored: {counts}" if totals else "0 scored", style="bold")


def _with_knobs(name: str, knobs: dict[str, Any]) -> Environment[Any, Any]:
    plugin = plugins.load(plugins.find("environment", name))
    params, settings = plugin.Params.model_fields, plugin.Settings.model_fields
    for key in knobs:
        if key not in params and key not in settings:
            raise InputError(unknown("param", key, [*params, *settings]))
    return plugins.build_environment(
        name,
        {key: value for key, value in knobs.items() if key not in params},
        {key: value for key, value in knobs.items() if key in params},
    )


def _field(line: dict[str, Any], key: str, kind: type, in_words: str) -> Any:
    if key not in line:
        raise InputError(f"the key {key!r} is missing")
    if not isinstance(line[key], kind):
        raise InputError(f"{key!r} must be {in_words}")
    return line[key]


def _problem_of(line: dict[str, Any]) -> tuple[Environment[Any, Any], Any]:
    environment = _make(_field(line, "env", str, "text"))
    return environment, environment.load(_field(line, "problem", dict, "a JSON object"))


def _solved(environment: Environment[Any, Any], problem: Any) -> dict[str, Any]:
    record = {"problem": environment.dump(problem), "prompt": environment.question(problem)}
    try:
        reference = environment.reference(problem)
    except Unsolved as error:
        return {**record, "reference": None, "message": str(error)}
    if reference is None:
        return {**record, "reference": None, "message": f"{environment.id} has no solver"}
    return {**record, "reference": reference}


def _show_solved(title: str, record: dict[str, Any]) -> None:
    answer = record["reference"] or f"no reference: {record['message']}"
    parts = [
        (title, "bold"),
        (record["prompt"], ""),
        (answer, "green" if record["reference"] else "yellow"),
    ]
    text = Text.assemble(*((terminal.printable(part) + "\n", style) for part, style in parts))
    terminal.console().print(text, soft_wrap=True)
