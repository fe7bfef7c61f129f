"""Every rate that is logged or shown, with its 95% interval.

The statistics are written out, to spare the bare install a SciPy dependency.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import comb, exp, fsum, lgamma, log, log1p, sqrt
from statistics import NormalDist, fmean
from typing import Any, Self

from gym_core.contracts.environment import Environments
from gym_core.contracts.rollout import Group, Rollout
from gym_core.contracts.task import Task
from gym_core.contracts.verdict import VALID

_MAX_VALUES = 40  # a knob with more values than this is not broken down unasked
_Z = NormalDist().inv_cdf(0.975)


@dataclass
class Tally:
    """The responses to one problem. Every evaluation's rates are means over these."""

    task: Task
    statuses: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    cut_off: int = 0
    scores: float = 0.0

    def add(
        self, status: str, score: float, failures: Iterable[str] = (), *, cut_off: bool = False
    ) -> Self:
        """Count a response. An error is no verdict on the model, and so is in no rate."""
        self.statuses[status] += 1
        if status != "error":
            self.failures.update(dict.fromkeys(failures, 1))
            self.cut_off += cut_off
            self.scores += score
        return self

    @property
    def graded(self) -> int:
        return self.statuses.total() - self.statuses["error"]

    @property
    def knobs(self) -> dict[str, Any]:
        level = {} if self.task.level is None else {"level": self.task.level}
        return {**level, **self.task.params}


def step_measures(groups: Sequence[Group]) -> dict[str, Any]:
    """Return a step's figures, over every drawn group. A failed one has verdicts but no reward.

    A hinted group was not solved by the model alone, so it is in no figure of success.
    """
    sound = [group for group in groups if not group.failed]
    unaided = [group for group in groups if group.failed or not group.request.hint]
    rollouts = [rollout for group in sound for rollout in group.rollouts]
    ids = rollouts[0].rewards if rollouts else ()
    parts = {id: _mean(rollout.rewards.get(id, 0.0) for rollout in rollouts) for id in ids}
    graded = sum((details := _details(unaided))["statuses"].values())
    return {
        "accuracy": details["statuses"].get("correct", 0) / graded if graded else None,
        "score": _mean(
            r.verdict.score for g in unaided for r in g.rollouts if r.verdict.status != "error"
        ),
        "reward": _mean(rollout.reward for rollout in rollouts),
        **({"rewards": parts} if parts else {}),
        "effective_prompt_ratio": _mean(group.informative for group in sound),
        "groups": len(groups),
        **details,
    }


def eval_measures(groups: Sequence[Group], environments: Environments) -> dict[str, Any]:
    """Return an evaluation's figures, as a run logs them."""
    tallies, samples = list(map(_tally, groups)), len(groups[0].rollouts)
    broken_down = {id: each.breakdown for id, each in environments.items() if each.breakdown}
    return {
        **headline(tallies),
        **({"samples": samples, "pass_at": _pass_rates(tallies, samples)} if samples > 1 else {}),
        **_entropy(groups),
        **_details(groups),
        "breakdown": {
            id: breakdown([each for each in tallies if each.task.environment == id], params)
            for id, params in broken_down.items()
        },
    }


def set_measures(groups: Sequence[Group]) -> dict[str, Any]:
    """Return one benchmark's figures, as a run logs them."""
    measures, samples = eval_measures(groups, {}), len(groups[0].rollouts)
    names = (
        "accuracy",
        "interval",
        "score",
        "score_interval",
        "problems",
        "errors",
        "cut_off",
        "statuses",
    )
    passes = {"samples": samples, "pass_at": _pass_rates(list(map(_tally, groups)), samples)}
    entropy = {"entropy": measures["entropy"]} if "entropy" in measures else {}
    return {name: measures[name] for name in names} | passes | entropy


def _entropy(groups: Sequence[Group]) -> dict[str, float]:
    """Estimate the policy's entropy, in nats a token, from the chances of what it sampled."""
    known = [each for group in groups for each in group.rollouts if each.surprisal is not None]
    tokens = sum(each.tokens for each in known)
    return {"entropy": fsum(each.surprisal or 0 for each in known) / tokens} if tokens else {}


def headline(tallies: Sequence[Tally]) -> dict[str, Any]:
    """Return the accuracy, valid rate and score: means over problems of their graded responses."""
    graded = [tally for tally in tallies if tally.graded]
    right = _share([tally.statuses["correct"] / tally.graded for tally in graded])
    valid = _share([sum(t.statuses[each] for each in VALID) / t.graded for t in graded])
    score = _share([tally.scores / tally.graded for tally in graded])
    return {
        "accuracy": right["rate"],
        "interval": right["interval"],
        "valid_rate": valid["rate"],
        "valid_interval": valid["interval"],
        "score": score["rate"],
        "score_interval": score["interval"],
        "problems": len(graded),
    }


def breakdown(tallies: Sequence[Tally], params: Sequence[str]) -> list[dict[str, Any]]:
    """Return a row for each value of each param, and last the whole, whose `param` is None."""
    return [
        {"param": param, "value": where[param], **headline(own)}
        for param in params
        for where, own in _cells(tallies, [param])
    ] + [{"param": None, "value": None, **headline(tallies)}]


def _tally(group: Group) -> Tally:
    tally = Tally(group.task)
    for rollout in group.rollouts:
        tally.add(rollout.verdict.status, rollout.verdict.score)
    return tally


def _pass_rates(tallies: Sequence[Tally], samples: int) -> dict[str, Any]:
    counts = [(tally.statuses["correct"], tally.graded) for tally in tallies]
    sizes = sorted({samples, *(2**power for power in range(samples.bit_length()))})
    return {str(k): _share([pass_at(k, *each) for each in counts if each[1] >= k]) for k in sizes}


def _details(groups: Sequence[Group]) -> dict[str, Any]:
    levels: defaultdict[str, dict[str, dict[str, int]]] = defaultdict(dict)
    rollouts: list[Rollout] = []
    errors = unanswered = 0
    for group in groups:
        if graded := [each for each in group.rollouts if each.verdict.status != "error"]:
            level = "none" if group.task.level is None else str(group.task.level)
            cell = levels[group.task.environment].setdefault(level, {"correct": 0, "rollouts": 0})
            cell["correct"] += sum(rollout.correct for rollout in graded)
            cell["rollouts"] += len(graded)
            rollouts += graded
        if len(graded) < len(group.rollouts):
            errors += 1
            unanswered += sum(bool(each.turns[-1].error) for each in group.rollouts)
    return {
        "errors": errors,
        **({"failed_requests": unanswered} if unanswered else {}),
        "cut_off": _mean(rollout.cut_off for rollout in rollouts),
        "statuses": dict(Counter(rollout.verdict.status for rollout in rollouts)),
        "failures": dict(Counter(name for each in rollouts for name in each.verdict.failures)),
        "levels": dict(levels),
    }


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


def pass_at(k: int, right: int, total: int) -> float:
    """Estimate the chance that k responses hold a right one, unbiased (arXiv 2107.03374)."""
    return 1 - comb(total - right, k) / comb(total, k)


def rates(tallies: Sequence[Tally], samples: int) -> dict[str, Any]:
    """Return an evaluation's figures, as `eval` prints them."""
    graded = [tally for tally in tallies if tally.graded]
    statuses = sum((tally.statuses for tally in tallies), Counter[str]())
    failures = sum((tally.failures for tally in tallies), Counter[str]())
    return {
        **headline(tallies),
        "responses": statuses.total(),
        "unanswered": samples * len(tallies) - statuses.total(),
        "pass_at": _pass_rates(tallies, samples),
        "statuses": dict(statuses),
        "failures": {
            name: {"count": count, **_share([t.failures[name] / t.graded for t in graded])}
            for name, count in failures.most_common()
        },
        "cut_off": sum(tally.cut_off for tally in tallies),
    }


def by_knobs(tallies: Sequence[Tally], knobs: Sequence[str], samples: int) -> list[dict[str, Any]]:
    """Return a row for each combination of these knobs' values, which are under `where`."""
    return [{"where": where, **rates(own, samples)} for where, own in _cells(tallies, knobs)]


def _cells(
    tallies: Sequence[Tally], knobs: Sequence[str]
) -> Iterator[tuple[dict[str, Any], list[Tally]]]:
    cells: defaultdict[str, list[Tally]] = defaultdict(list)
    for tally in tallies:
        if all(knob in tally.knobs for knob in knobs):
            cells[json.dumps([tally.knobs[knob] for knob in knobs])].append(tally)
    for cell in sorted(cells, key=lambda cell: [*map(_order, json.loads(cell))]):
        yield dict(zip(knobs, json.loads(cell), strict=True)), cells[cell]


def varying(tallies: Sequence[Tally]) -> list[str]:
    """Return the knobs that split the problems, less any that splits them as another does."""
    cells: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, tally in enumerate(tallies):
        for knob, value in tally.knobs.items():
            cells[knob][repr(value)].append(place)
    splits: dict[tuple[tuple[int, ...], ...], str] = {}
    for knob, by_value in cells.items():
        if 1 < len(by_value) <= _MAX_VALUES and knob != "row":
            splits.setdefault(tuple(map(tuple, by_value.values())), knob)
    return list(splits.values())


def _share(shares: Sequence[float]) -> dict[str, Any]:
    """Return the mean share, with Wilson's interval over problems, which errs on the wide side."""
    if not shares:
        return {"rate": None, "interval": None}
    total = min(sum(shares), len(shares))
    return {"rate": total / len(shares), "interval": list(share_interval(total, len(shares)))}


def _order(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (float("inf"), repr(value))


def share_interval(right: float, total: int) -> tuple[float, float]:
    """Return Wilson's interval for a proportion."""
    weight = total + _Z**2
    centre = (right + _Z**2 / 2) / weight
    margin = _Z * sqrt(right * (total - right) / total + _Z**2 / 4) / weight
    return (centre - margin if right else 0.0), (centre + margin if right < total else 1.0)


def with_interval(share: float | None, interval: Sequence[float]) -> str:
    if share is None:
        return "n/a"
    return f"{share:.1%} [{100 * interval[0]:.1f}, {100 * interval[1]:.1f}]"


def has_partial_credit(result: Mapping[str, Any]) -> bool:
    """Whether a result's mean score says more than its accuracy. Older results have none."""
    return result.get("score") is not None and abs(result["score"] - result["accuracy"]) >= 0.005


def score_text(result: Mapping[str, Any]) -> str:
    if result.get("score") is None:
        return "n/a"
    return "{:.3f} [{:.3f}, {:.3f}]".format(result["score"], *result["score_interval"])


def change_interval(
    gained: float, lost: float, total: int, squares: float | None = None
) -> tuple[float, float]:
    """Return Agresti and Min's interval for the change in a proportion on one set.

    Where a problem's result is a mean over samples, `squares` sums the squares of the changes.
    """
    pairs, squares = total + 2, gained + lost if squares is None else squares
    centre = (gained - lost) / pairs
    margin = _Z * sqrt(squares + 1 - (gained - lost) ** 2 / pairs) / pairs
    return max(-1.0, centre - margin), min(1.0, centre + margin)


@dataclass(frozen=True)
class Estimate:
    """A mean, its standard error, and the degrees of freedom of Student's t."""

    mean: float
    error: float
    freedom: float

    @property
    def interval(self) -> tuple[float, float]:
        margin = _t_critical(self.freedom) * self.error
        return self.mean - margin, self.mean + margin

    @property
    def p(self) -> float:
        """Two-sided, against a true mean of 0."""
        return (
            _t_tails(self.mean / self.error, self.freedom) if self.error else float(not self.mean)
        )


def mean_of(values: Sequence[float], least_variance: float = 0.0) -> Estimate:
    """Estimate the mean of two values or more, whose variance is at least `least_variance`.

    Without that floor, a few coarse values that happen to agree would give an interval of no width.
    """
    count, mean = len(values), fmean(values)
    variance = fsum((value - mean) ** 2 for value in values) / (count - 1)
    return Estimate(mean, sqrt(max(variance, least_variance) / count), count - 1)


def difference_of(first: Estimate, second: Estimate) -> Estimate:
    """Subtract independent estimates by Welch's method. They must not both be constant."""
    variance = first.error**2 + second.error**2
    freedom = variance**2 / (first.error**4 / first.freedom + second.error**4 / second.freedom)
    return Estimate(first.mean - second.mean, sqrt(variance), freedom)


def holm(ps: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's method, so that at most 5% of studies have any false finding."""
    adjusted, highest = list(ps), 0.0
    for rank, place in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[place] = highest = min(1.0, max(highest, ps[place] * (len(ps) - rank)))
    return adjusted


@lru_cache(maxsize=256)
def _t_critical(freedom: float) -> float:
    low, high = _Z, 13.0  # those of infinite freedom, and of just under 1
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if _t_tails(middle, freedom) > 0.05 else (low, middle)
    return high


def _t_tails(t: float, freedom: float) -> float:
    return _beta_share(freedom / (freedom + t * t), freedom / 2, 0.5)


def _beta_share(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its continued fraction, from the far end."""
    if not 0 < x < 1:
        return x
    if x > (a + 1) / (a + b + 2):  # the fraction converges quickly only below this
        return 1 - _beta_share(1 - x, b, a)
    fraction = 1.0
    for m in reversed(range(60)):
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        fraction = 1 + odd / (1 + even / fraction)
    front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x))
    return front / a / fraction
