"""A run's logged errors, tried again with today's plugins."""

from collections.abc import Iterator, Mapping
from typing import Any

from gym_core.config.plan import Scope
from gym_core.contracts.task import Task
from gym_core.errors import InputError, unknown
from gym_core.records.reader import ERRORS, GENERATOR_ERRORS, StoredRun, lines
from gym_core.rollouts.prompts import Unmade, made


def tried_again(scope: Scope, folder: StoredRun) -> Iterator[dict[str, Any]]:
    """For each logged error, its place, and its `status` now: `made` for a mended generator."""
    if folder.stored_config() is None:
        raise InputError(f"{folder.path} holds no run; name its folder with --out")
    for name in (ERRORS, GENERATOR_ERRORS):
        for number, line in enumerate(lines(folder.path / name), 1):
            if line["id"] not in scope.all_environments:
                raise InputError(unknown("environment id", line["id"], scope.all_environments))
            status, message = _again(scope, line)
            place = {"file": name, "line": number, "id": line["id"]}
            yield {**place, "status": status, "message": message}


def _again(scope: Scope, line: Mapping[str, Any]) -> tuple[str, str]:
    task = Task(line["id"], line["difficulty"], line["params"], None, line["seed"])
    if "problem" not in line:
        try:
            made(scope, task, "train")
        except Unmade as failure:
            return "error", str(failure)
        return "made", ""
    environment = scope.all_environments[task.environment]
    problem = environment.load(line["problem"])
    if environment.in_steps:
        responses = [turn["response"] for turn in line.get("turns", [line])]
        verdict = environment.episode(problem).replay(responses)
    else:
        verdict = environment.score(problem, line["response"])
    return verdict.status, verdict.message
