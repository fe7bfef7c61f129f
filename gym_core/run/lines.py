"""A graded response as a line of JSON, in the shape that `gym-core score` reads."""

from dataclasses import asdict
from typing import Any

from gym_core.config.plan import Scope
from gym_core.contracts.policy import Reply, Request
from gym_core.contracts.verdict import Verdict
from gym_core.run.requests import prompt_of, task_of


def problem_fields(scope: Scope, request: Request) -> dict[str, Any]:
    task = task_of(request)
    return {
        "env": scope.names[task.environment],
        "id": task.environment,
        "difficulty": task.level,
        "params": task.params,
        "seed": task.seed,
        "problem": scope.all_environments[task.environment].dump(request.problem),
        "prompt": prompt_of(request),
    }


def response_fields(reply: Reply, verdict: Verdict) -> dict[str, Any]:
    return {
        "response": reply.text,
        **asdict(verdict),
        "tokens": reply.tokens,
        "cut_off": reply.cut_off,
    }
