"""What one `eval` command scores: the held-out problems, and each benchmark by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gym_core.config.plan import Scope
from gym_core.evaluation.evaluate import Evaluation
from gym_core.evaluation.subject import Subject
from gym_core.rollouts.prompts import Prompts


def evaluations(
    subject: Subject, typed: Mapping[str, Any], by: Sequence[str], *, whole: bool, named: bool
) -> dict[str | None, Evaluation]:
    """By the benchmark's id. `typed` is the sampling given on the command line.

    Environments that are `named` there are not being trained on, and with `whole` are benchmarks.
    """
    scope, block = subject.scope, subject.scope.config.eval
    found: dict[str | None, Evaluation] = {}
    sets = {str(entry.id): entry.model_dump() for entry in block.benchmarks}
    if whole:
        usual = block.model_dump(include={"samples", "temperature", "top_p"})
        sets = {
            id: {**usual, **getattr(each, "sampling", {})}
            for id, each in scope.environments.items()
        }
    else:
        requests = Prompts(replace(scope, environments={}) if named else scope).held_out
        found[None] = Evaluation(subject, requests, typed.get("samples", block.samples), by)
    for id, own in sets.items():
        how, only = {**own, **typed}, {id: scope.all_environments[id]}
        if how["samples"] > 1 and not how["temperature"] and "temperature" not in typed:
            how["temperature"] = 1.0
        sampling = {key: how[key] for key in ("temperature", "top_p")}
        config = scope.config.model_copy(update={"eval": block.model_copy(update=sampling)})
        part = Scope(config, {}, only, scope.names, benchmarks=only)
        terms = (how["samples"], by if whole else (), how.get("max_tokens"))
        found[id] = Evaluation(replace(subject, scope=part), Prompts(part).benchmarks, *terms)
    return found
