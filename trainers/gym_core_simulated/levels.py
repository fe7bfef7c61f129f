"""Place a task that has no level on its environment's ladder."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from gym_core import Dataset, Environment, Task


def level_of(task: Task, environment: Environment[Any, Any]) -> int:
    """Return the task's level, or else the lowest of those whose params are nearest its own."""
    if task.level is not None:
        return task.level
    if isinstance(environment, Dataset):
        return int(task.params.get("level", 0))
    return _nearest(environment, json.dumps(task.params))


@lru_cache(maxsize=4096)
def _nearest(environment: Environment[Any, Any], params: str) -> int:
    given = json.loads(params)
    levels = range(environment.highest_level + 1)
    return min(levels, key=lambda level: _distance(given, environment.task(level).params))


def _distance(given: Mapping[str, Any], rung: Mapping[str, Any]) -> float:
    """Sum the relative differences, so that no knob counts for more because of its unit."""
    total = 0.0
    for knob, a in given.items():
        if a != (b := rung[knob]):
            numeric = isinstance(a, int | float) and isinstance(b, int | float)
            total += abs(a - b) / (abs(a) + abs(b)) if numeric else 1
    return total
