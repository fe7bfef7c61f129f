"""A graded response as a line of JSON, in the shape that `gym-core score` reads."""

from collections.abc import Sequence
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


def grade(scope: Scope, request: Request, responses: Sequence[str]) -> Verdict:
    """An episode is graded by playing its responses again, wherever they were first played."""
    if request.episode:
        return request.episode.replay(responses)
    (response,) = responses
    return scope.all_environments[task_of(request).environment].score(request.problem, response)


def response_fields(request: Request, turns: Sequence[Reply], verdict: Verdict) -> dict[str, Any]:
    fields = {
        "response": turns[-1].text,
        **asdict(verdict),
        "tokens": sum(turn.tokens for turn in turns),
        "cut_off": turns[-1].cut_off,
    }
    if episode := request.episode:
        fields["turns"] = played = []
        for turn in turns:
            played.append({"observation": episode.observation, "response": turn.text})
            episode = episode.after(turn.text)
    return fields
