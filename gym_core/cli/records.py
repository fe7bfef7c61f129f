"""Between the commands' JSON lines and environments' problems."""

from functools import cache
from typing import Any

from gym_core import answers, plugins
from gym_core.contracts.environment import Environment
from gym_core.contracts.task import Task
from gym_core.errors import InputError, Unreadable, Unsolved, unknown

Line = dict[str, Any]

_make = cache(plugins.make)


def field(line: Line, key: str, kind: type, in_words: str) -> Any:
    if key not in line:
        raise InputError(f"the key {key!r} is missing")
    if not isinstance(line[key], kind):
        raise InputError(f"{key!r} must be {in_words}")
    return line[key]


def split_knobs(name: str, knobs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of the `-p` values that are the environment's settings, and those that are params."""
    plugin = plugins.load(plugins.find("environment", name))
    params, settings = plugin.Params.model_fields, plugin.Settings.model_fields
    for key in knobs:
        if key not in params and key not in settings:
            raise InputError(unknown("param", key, [*params, *settings]))
    own = {key: value for key, value in knobs.items() if key not in params}
    return own, {key: value for key, value in knobs.items() if key in params}


def problem_of(line: Line) -> tuple[Environment[Any, Any], Any]:
    environment = _make(field(line, "env", str, "text"))
    return environment, environment.load(field(line, "problem", dict, "a JSON object"))


def response_of(line: Line) -> str:
    return str(field(line, "response", str, "text"))


def answer_in(response: str | None) -> str | None:
    try:
        return None if response is None else answers.extract(response)
    except Unreadable:
        return None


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
