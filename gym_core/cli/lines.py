"""Between the commands' JSON lines and environments' problems."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from gym_core.cli import terminal
from gym_core.cli.display import accuracy_text, valid_text
from gym_core.config.yaml_text import assignment
from gym_core.contracts.environment import Environment
from gym_core.contracts.task import Task
from gym_core.contracts.verdict import Verdict
from gym_core.errors import InputError, Unsolved, unknown
from gym_core.plugins import loader, registry
from gym_core.records.files import field
from gym_core.records.logged import answer_of

Line = dict[str, Any]

_make = cache(loader.make)
COLOURS = {"correct": "green", "suboptimal": "cyan", "error": "bold red"}


def level_range(text: str | None) -> list[int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\[?\s*([0-9]{1,9})\s*(?:(?:-|–|\.\.|,|:)\s*([0-9]{1,9}))?\s*\]?", text)
    if not match:
        raise InputError(f"-d is a level or a range, as in 3 or 0-4, not {text[:40]!r}")
    return [int(match[1]), int(match[2] or match[1])]


def split_knobs(name: str, knobs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split the `-p` values into the environment's settings and its params."""
    plugin = loader.load(registry.find("environment", name, knobs.get("path")))
    params, settings = plugin.Params.model_fields, plugin.Settings.model_fields
    for key in knobs:
        if key not in params and key not in settings:
            raise InputError(unknown("param", key, [*params, *settings]))
    # A data set has both a param `level`, which is a number, and a setting that names a column.
    own = {
        key: value
        for key, value in knobs.items()
        if key not in params or (key in settings and isinstance(value, str))
    }
    return own, {key: value for key, value in knobs.items() if key not in own}


def entries_of(patterns: Sequence[str], assignments: Sequence[str]) -> list[dict[str, Any]]:
    """Return a config's `environments`, from names and `-p` values."""
    knobs = dict(map(assignment, assignments))
    if knobs and not patterns:
        raise InputError("-p goes with environments named on the command line")
    entries: dict[str, dict[str, Any]] = {}
    for pattern in patterns:
        for name in registry.match(pattern, path=knobs.get("path")):
            settings, params = split_knobs(name, knobs)
            levels = registry.levels_in(pattern, name)
            if name not in entries or not levels:
                entries[name] = {"name": name, "settings": settings, "params": params}
                entries[name] |= {"levels": list(levels)} if levels else {}
    return list(entries.values())


def problem_of(line: Line) -> tuple[Environment[Any, Any], Any]:
    environment = _make(field(line, "env", str, "text"))
    if isinstance(text := line.get("problem"), str):  # as `gym-core export` writes it
        with suppress(ValueError, RecursionError):
            line = {**line, "problem": json.loads(text)}
    return environment, environment.load(field(line, "problem", dict, "a JSON object"))


def response_of(line: Line) -> str:
    return str(field(line, "response", str, "text"))


def grader_of(
    environment: Environment[Any, Any], problem: Any, line: Line
) -> Callable[[], Verdict]:
    turns = line.get("turns")
    if line.get("answered") is False:
        return partial(_as_logged, line, "its tools or its agent gave no answer to grade")
    in_steps = (environment.dynamics or environment.simulator) and "answered" not in line
    if not (in_steps and isinstance(turns, list)):
        return partial(environment.score, problem, response_of(line))
    if not all(isinstance(turn, dict) for turn in turns):
        raise InputError("each of 'turns' must be a JSON object with a response")
    return partial(_replayed, environment, problem, line, [*map(response_of, turns)])


def _replayed(
    environment: Environment[Any, Any], problem: Any, line: Line, responses: Sequence[str]
) -> Verdict:
    """Play the responses again, unless a simulator shows something other than it did."""
    # The log holds every turn that was played, under whatever limit the run had.
    episode = replace(environment.episode(problem), limit=len(responses))
    for turn, response in zip(line["turns"], responses, strict=True):
        seen = str(turn.get("observation", episode.observation))
        # A run may have listed the admissible actions after what the simulator showed.
        if environment.simulator and not (episode.refusal or episode.seen in seen):
            return _as_logged(line, "the simulator does not repeat itself")
        if (episode := episode.after(response)).over:
            break
    return episode.replay(())


def _as_logged(line: Line, why: str) -> Verdict:
    try:
        return Verdict(line["status"], line["score"], line["failures"], f"as logged, since {why}")
    except (KeyError, TypeError, ValueError):
        return Verdict("error", message=f"the line has no verdict, and {why}")


def solved(environment: Environment[Any, Any], problem: Any) -> Line:
    record = {"problem": environment.dump(problem), "prompt": environment.question(problem)}
    try:
        reference = environment.reference(problem)
    except Unsolved as error:
        return {**record, "reference": None, "message": str(error)}
    if reference is None:
        return {**record, "reference": None, "message": f"{environment.id} has no solver"}
    return {**record, "reference": reference}


def sample_record(environment: Environment[Any, Any], task: Task, problem: Any) -> Line:
    origin = {"env": environment.id, "difficulty": task.level, "params": task.params}
    return {**origin, "seed": task.seed, **solved(environment, problem)}


def breakdown_table(title: str, rows: Sequence[Mapping[str, Any]]) -> Table:
    table = Table(title, "problems", "valid", "optimal", box=box.SIMPLE_HEAD)
    for row in rows:
        label = f"{row['param']} {row['value']}" if row["param"] else "all"
        table.add_row(label, str(row["problems"]), valid_text(row), accuracy_text(row))
    return table


def verdict_line(number: int, verdict: Verdict) -> Text:
    status = (f"{verdict.status:<10}", COLOURS.get(verdict.status, "yellow"))
    rest = terminal.printable(f" {verdict.score:5.3f}  {verdict.message}".rstrip())
    return Text.assemble(f"line {number:<4} ", status, rest)


def show_solved(title: str, record: dict[str, Any]) -> None:
    console, reference = terminal.console(), record["reference"]
    console.say(title, "bold")
    console.say(record["prompt"])
    shown = reference or f"no reference: {record['message']}"
    console.say(shown, "green" if reference else "yellow")
    environment, problem = problem_of(record)
    answer = reference and answer_of({"response": reference})
    if (picture := environment.picture(problem, answer)) is not None:
        console.print(picture, soft_wrap=True)
    console.print()
