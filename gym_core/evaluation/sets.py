"""What one `eval` command scores: the held-out problems, and each benchmark by itself."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gym_core.config.plan import Scope
from gym_core.contracts.rollout import Request
from gym_core.evaluation.evaluate import Evaluation
from gym_core.evaluation.subject import Subject
from gym_core.problems.held_out import HeldOut, every_problem


def evaluations(
    subject: Subject,
    typed: Mapping[str, Any],
    by: Sequence[str],
    *,
    whole: bool,
    named: bool,
    as_tests: bool,
) -> dict[str | None, Evaluation]:
    """Return the evaluations by the benchmark's id. `typed` is the command line's sampling.

    Environments that are `named` there are not being trained on. With `whole`, all their rows are
    scored, but for those that were trained on if they are named `as_tests`.
    """
    scope, block = subject.scope, subject.scope.config.eval
    found: dict[str | None, Evaluation] = {}
    sets = {str(entry.id): entry.model_dump() for entry in block.benchmarks}
    if whole:
        usual = block.model_dump(include={"samples", "temperature", "top_p"})
        sets = {
            id: usual | getattr(each, "sampling", {}) for id, each in scope.environments.items()
        }
    else:
        untrained = replace(scope, environments={}) if named else scope
        requests = HeldOut(untrained, subject.trained).problems
        found[None] = Evaluation(subject, requests, typed.get("samples", block.samples), by)
    for id, own in sets.items():
        how, only = {**own, **typed}, {id: scope.all_environments[id]}
        if how["samples"] > 1 and not how["temperature"] and "temperature" not in typed:
            how["temperature"] = 1.0
        sampling = {key: how[key] for key in ("temperature", "top_p")}
        config = scope.config.model_copy(update={"eval": block.model_copy(update=sampling)})
        part = Scope(config, {}, only, scope.names, benchmarks=only)
        if whole and not as_tests:
            requests = as_given(subject, every_problem(part, only))
        else:
            requests = HeldOut(part, subject.trained).benchmarks
        own_subject, knobs = replace(subject, scope=part), by if whole else ()
        found[id] = Evaluation(own_subject, requests, how["samples"], knobs, how.get("max_tokens"))
    return found


def as_given(subject: Subject, requests: list[Request]) -> list[Request]:
    """Keep problems that the user chose, and did not call held out. Say if any was trained on."""
    if seen := sum(map(HeldOut(subject.scope, subject.trained).was_trained, requests)):
        news = "the model was trained on %d of these %d problems, so this is no held-out score"
        logging.getLogger(__name__).warning(news, seen, len(requests))
    return requests
