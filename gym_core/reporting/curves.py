"""Held-out accuracy by what training has cost, and whether one group of runs is ahead of another.

Seeds are the unit of replication.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from gym_core.records.cost import Spent
from gym_core.records.rates import Estimate, change_interval, difference_of, holm, mean_of
from gym_core.records.reader import Line, StoredRun, lines

NEAR = 0.1
"""An evaluation this share of the budget away is near enough to interpolate from."""

Problem = tuple[str, int | None, int]
"""Its environment, its level, and a hash of the rest."""
Record = dict[str, Any]


class Point(NamedTuple):
    cost: float
    step: int
    accuracy: float
    noise: float


@dataclass(frozen=True, eq=False)
class Curve:
    run: StoredRun
    points: list[Point]
    simulated: bool
    benchmark: str | None = None
    """The benchmark's id, or None for the held-out problems."""
    hinted: bool = False
    """Whether any step had hints."""

    @classmethod
    def all_of(cls, run: StoredRun, measure: str) -> list["Curve"]:
        """Return the held-out curve and each benchmark's. At equal cost, the last counts.

        There are none if the run did not log that measure of cost.
        """
        points: dict[str | None, dict[float, Point]] = {None: {}}
        spent, simulated, hinted = Spent(), False, False
        for event in run.events():
            spent.add(event)
            if (cost := spent.totals.get(measure)) is None:
                return []
            simulated, hinted = event.get("simulated", simulated), hinted or "hints" in event
            results = {None: event, **event.get("sets", {})} if event.get("event") == "eval" else {}
            for id, each in results.items():
                if each["accuracy"] is not None:
                    point = Point(cost, event["step"], each["accuracy"], _noise(each))
                    points.setdefault(id, {})[cost] = point
        return [cls(run, list(each.values()), simulated, id, hinted) for id, each in points.items()]

    @property
    def seed(self) -> int:
        return int(self.run.config["seed"])

    @property
    def end(self) -> float:
        return self.points[-1].cost

    def around(self, cost: float) -> list[tuple[Point, float]]:
        """Return the one or two evaluations that give the accuracy here, with their weights."""
        place = bisect_left(self.points, cost, key=lambda point: point.cost)
        after = self.points[place]
        if after.cost == cost or not place:
            return [(after, 1.0)]
        before = self.points[place - 1]
        share = (cost - before.cost) / (after.cost - before.cost)
        return [(before, 1 - share), (after, share)]

    def at(self, cost: float) -> float:
        return sum(point.accuracy * weight for point, weight in self.around(cost))

    def noise(self, cost: float) -> float:
        return sum(point.noise * weight for point, weight in self.around(cost))

    def doubt(self, cost: float) -> tuple[float, float]:
        """Return how much lower and higher the accuracy may be, where no evaluation is near."""
        points = [point for point, _ in self.around(cost)]
        if any(abs(point.cost - cost) <= NEAR * cost for point in points):
            return 0.0, 0.0
        known, here = [point.accuracy for point in points], self.at(cost)
        return here - min(known), max(known) - here

    def results(self, cost: float) -> dict[Problem, float]:
        """Whether each held-out problem was solved, interpolated as the accuracy is."""
        sides = [(self._solved(point.step), weight) for point, weight in self.around(cost)]
        return {
            problem: sum(solved[problem] * weight for solved, weight in sides)
            for problem in sides[0][0]
            if problem in sides[-1][0]
        }

    def _solved(self, step: int) -> dict[Problem, float]:
        statuses = defaultdict(list)
        for line in lines(self.run.results(step, sets=bool(self.benchmark))):
            if self.benchmark in (None, line["id"]) and line["status"] != "error":
                problem = line["id"], line["difficulty"], hash((line["seed"], line["prompt"]))
                statuses[problem].append(line["status"])
        return {problem: each.count("correct") / len(each) for problem, each in statuses.items()}


def sampling_variance(squares: Iterable[float], problems: int) -> float:
    """Return what the choice of problems alone gives a mean over them, and never 0.

    Each level has a fixed share of the problems, so `squares` are of deviations within levels.
    """
    return (sum(squares) + 1) / problems**2


def _noise(result: Line) -> float:
    problems, samples = result["problems"], result.get("samples", 1)
    if "levels" not in result:
        accuracy = result["accuracy"]
        return sampling_variance([problems * accuracy * (1 - accuracy)], problems)
    cells = (cell for levels in result["levels"].values() for cell in levels.values())
    squares = (cell["correct"] * (1 - cell["correct"] / cell["rollouts"]) for cell in cells)
    return sampling_variance((each / samples for each in squares), problems)


def across_seeds(curves: Sequence[Curve], cost: float) -> Estimate:
    noise = fmean(curve.noise(cost) for curve in curves)
    return mean_of([curve.at(cost) for curve in curves], noise)


@dataclass(frozen=True)
class Arm:
    """A group's runs, one for each seed, at the budget."""

    name: str
    budget: float
    curves: Mapping[int, Curve]
    results: Mapping[int, Mapping[Problem, float]]

    @property
    def accuracy(self) -> float:
        return fmean(curve.at(self.budget) for curve in self.curves.values())


def paired_seeds(first: Arm, second: Arm) -> list[int]:
    """Return the seeds to pair, or none where that would waste most of the runs."""
    shared = sorted(set(first.curves) & set(second.curves))
    fewer = min(len(first.curves), len(second.curves))
    return shared if len(shared) >= min(fewer, max(2, fewer / 2)) else []


def differences(pairs: Iterable[tuple[Arm, Arm]], notes: list[str]) -> list[Record]:
    records = [_difference(first, second, notes) for first, second in pairs]
    tested = [record for record in records if record["p"] is not None]
    for record, adjusted in zip(tested, holm([record["p"] for record in tested]), strict=True):
        record |= {"adjusted_p": adjusted, "resolved": adjusted < 0.05}
    for record in records:
        record["statement"] = _statement(record, len(tested))
    return records


def _difference(first: Arm, second: Arm, notes: list[str]) -> Record:
    budget, seeds = first.budget, paired_seeds(first, second)
    ours, theirs = ([arm.curves[s] for s in seeds or arm.curves] for arm in (first, second))
    moves = [_moves(first, second, seed, notes) for seed in seeds]
    gaps, noises = [], []
    for each, our, their in zip(moves, ours, theirs, strict=False):
        gaps.append(fmean(each.values()) if each else our.at(budget) - their.at(budget))
        noises.append(_paired_noise(each) if each else our.noise(budget) + their.noise(budget))
    if set(first.curves) != set(second.curves):
        how = f"only {_listed(seeds)} can be paired" if seeds else "they are compared unpaired"
        notes.append(f"{first.name} and {second.name} have different seeds, so {how}.")

    record: Record = {
        "first": first.name,
        "second": second.name,
        "difference": fmean(gaps) if gaps else first.accuracy - second.accuracy,
        **dict.fromkeys(("interval", "problem_interval", "p", "adjusted_p")),
        "paired": bool(seeds),
        "seeds": [{"seed": seed, "difference": gap} for seed, gap in zip(seeds, gaps, strict=True)],
        "resolved": False,
    }
    if min(len(ours), len(theirs)) < 2:
        if moves and (leads := moves[0].values()):
            gained, lost = sum(m for m in leads if m > 0), -sum(m for m in leads if m < 0)
            record["problem_interval"] = list(change_interval(gained, lost, len(leads)))
        return record
    if seeds:
        estimate = mean_of(gaps, fmean(noises))
    else:
        estimate = difference_of(across_seeds(ours, budget), across_seeds(theirs, budget))
    # A lead counts only so far as it would stand wherever sparse evaluations leave the curves.
    ahead, behind = (ours, theirs) if estimate.mean > 0 else (theirs, ours)
    doubt = fmean(c.doubt(budget)[0] for c in ahead) + fmean(c.doubt(budget)[1] for c in behind)
    least = Estimate(max(0.0, abs(estimate.mean) - doubt), estimate.error, estimate.freedom)
    return record | {"interval": [max(-1.0, min(1.0, x)) for x in estimate.interval], "p": least.p}


def _moves(first: Arm, second: Arm, seed: int, notes: list[str]) -> dict[Problem, float]:
    """Return the first's lead on each problem of this seed. Empty if they share too few."""
    ours, theirs = first.results[seed], second.results[seed]
    moves = {problem: ours[problem] - theirs[problem] for problem in ours if problem in theirs}
    most = max(len(ours), len(theirs))
    where = f"On seed {seed}, {first.name} and {second.name}"
    if 2 * len(moves) <= most:
        notes.append(f"{where} have few or no held-out results in common, so totals are compared.")
        return {}
    if len(moves) < most:
        notes.append(f"{where} are compared on the {len(moves)} of {most} problems that both have.")
    return moves


def _paired_noise(moves: Mapping[Problem, float]) -> float:
    levels = defaultdict(list)
    for (id, level, _), move in moves.items():
        levels[id, level].append(move)
    squares = (sum(m * m for m in each) - sum(each) ** 2 / len(each) for each in levels.values())
    return sampling_variance(squares, len(moves))


def _statement(record: Record, comparisons: int) -> str:
    gap, interval = record["difference"], record["interval"]
    ahead, behind = (record["first"], record["second"])[:: 1 if gap >= 0 else -1]
    lead = f"{ahead} is ahead of {behind} by {100 * abs(gap):.1f} points"
    if not gap:
        lead = f"{ahead} and {behind} are level"
    if record["resolved"]:
        return f"Resolved: {lead}."
    if interval is None:
        why = "one seed cannot tell a method from luck"
    elif interval[0] <= 0 <= interval[1]:
        why = "the true difference may lie either way"
    elif record["p"] >= 0.05:
        why = "the evaluations are too far from the budget to be sure"
    else:
        why = f"that may be chance among {comparisons} comparisons"
    return f"Not resolved: {lead}{', but' if gap else ', and'} {why}."


def _listed(seeds: list[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"
