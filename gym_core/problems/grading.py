"""From a whole response to its verdict: find the answer, verify it, and rescale partial credit."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gym_core.contracts.verdict import STATUSES, Verdict, required_verdict, verdict_of_error
from gym_core.errors import Unreadable
from gym_core.parse import answers

if TYPE_CHECKING:
    from gym_core.contracts.environment import AnyEnvironment

Verify = Callable[["AnyEnvironment", Any, str], Verdict]
_UNREAD = ("malformed", "invalid")
_NEGLIGIBLE = 0.01
_FLOOR = "_cheap_floor"


def reference(environment: "AnyEnvironment", problem: Any) -> str | None:
    if (response := environment.worked(problem)) is not None:
        return response
    answer = (environment.isolation or environment).solve(problem)
    return None if answer is None else answers.wrap(answer)


def score(environment: "AnyEnvironment", problem: Any, response: str) -> Verdict:
    if not hasattr(problem, "__dataclass_fields__") and isinstance(problem, Mapping):
        problem = environment.load(problem)
    verify = _in_workers if environment.isolation and not environment.waits_to_verify else verified
    try:
        return graded(environment, problem, response, verify)
    except Exception as error:
        return verdict_of_error(error)


def graded(environment: "AnyEnvironment", problem: Any, response: str, verify: Verify) -> Verdict:
    """Verify the response's answer and, unless that is right, its other spellings too."""
    if environment._finds_answers():
        answers.check_length(response)
        return verify(environment, problem, environment.answer_in(problem, response))
    layers, verbatim = answers.readings(response), environment.verbatim
    if verbatim:
        layers = [layer for layer in layers if layer] or [""]
    if not (answer := layers[-1]):
        raise Unreadable("the answer is empty")
    best = _attempt(verify, environment, problem, answer)
    if best.status == "correct" or (answer.isdigit() and not verbatim):
        return best
    outer = layers[-2::-1] if verbatim else []
    for other in (*outer, *answers.plainer(answer, wholly=verbatim or best.status in _UNREAD)):
        if best.status in ("correct", "error") or "limit" in best.failures:
            break
        best = _better(best, _attempt(verify, environment, problem, other))
    return best


def verified(environment: "AnyEnvironment", problem: Any, answer: str) -> Verdict:
    """Call the plugin's `verify`, and start partial credit from the best cheap answer."""
    if type(verdict := environment.verify(problem, answer)) is not Verdict:
        required_verdict(verdict)
    if 0 < verdict.score < 1:
        if (floor := _notes(problem).get(_FLOOR)) is None:
            floor = _best_partial(list(cheap_scores(environment, problem)))
        if floor > _NEGLIGIBLE:
            return replace(verdict, score=max(0.0, (verdict.score - floor) / (1 - floor)))
    return verdict


def judge(environment: Any, problem: Any, answer: str) -> Verdict:
    """Verify in a worker. Running out of memory or stack is left for the parent to weigh."""
    try:
        return verified(environment, problem, answer)
    except (MemoryError, RecursionError):
        raise
    except Exception as error:
        return verdict_of_error(error)


def cheap_scores(environment: "AnyEnvironment", problem: Any) -> Iterator[float]:
    """Yield each cheap answer's score. After the last, the problem keeps the best partial one."""
    scores = []
    for _, answer in environment.cheap_answers(problem):
        try:
            scores.append(environment.verify(problem, answer).score)
        except Unreadable:  # a rule that gets nowhere has nothing to say
            scores.append(0.0)
        yield scores[-1]
    if scores:
        _notes(problem)[_FLOOR] = _best_partial(scores)


def _best_partial(scores: list[float]) -> float:
    return max((score for score in scores if score < 1), default=0.0)


def _notes(problem: Any) -> dict[str, Any]:
    """Return where `cached_property` keeps its values, so that a group's rollouts share work."""
    return getattr(problem, "__dict__", {})


def _in_workers(environment: "AnyEnvironment", problem: Any, answer: str) -> Verdict:
    assert environment.isolation
    more = environment.seconds_to_verify(problem)
    return environment.isolation.verify(judge, problem, answer, more)


def _attempt(verify: Verify, environment: "AnyEnvironment", problem: Any, answer: str) -> Verdict:
    try:
        return verify(environment, problem, answer)
    except Unreadable as error:
        return verdict_of_error(error)


def _better(best: Verdict, other: Verdict) -> Verdict:
    if "limit" in other.failures:
        return other
    return min(best, other, key=lambda verdict: (-verdict.score, STATUSES.index(verdict.status)))
