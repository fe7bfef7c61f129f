"""Spend prompts on the environments and levels where a group's rollouts disagree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import Annotated, Any, Literal

from pydantic import Field

from gym_core import (
    Allotment,
    Curriculum,
    CurriculumSettings,
    Dataset,
    Environment,
    Group,
    Task,
)
from gym_core_difficulty.frontier import allotting, baselines, curve
from gym_core_difficulty.start import Start
from gym_core_difficulty.success import Follow, successes

_EXPLORE = 0.03  # of an environment's prompts, one level above its band
_REVISIT = 0.07  # of an environment's prompts, anywhere below its band
_EVEN = 0.05  # of all prompts, shared evenly, so that a dead environment can come alive
# Half-lives are in an environment's own groups, so they mean the same for one or for hundreds.
_LEVEL_HALF_LIFE = 32
_SIGNAL_HALF_LIFE = 8
_USUAL_SIZE = 4
_FORGOTTEN = 0.5  # rollouts
# The chance that a row is drawn in an epoch, after 0, 1 and more groups in a row that all agreed.
_ROW_CHANCES = (1.0, 0.25, 0.05)


class FrontierSettings(CurriculumSettings):
    start: Start = None
    rollouts: Annotated[int, Field(ge=1, le=1024)] | Literal["auto"] | None = Field(
        None, description="In a group, each held against its level's baseline; auto to choose."
    )
    follow: Follow = "correct"


class Frontier(Curriculum):
    """Each environment has a success curve, and a share of the prompts that follows its signal."""

    Settings = FrontierSettings
    settings: FrontierSettings
    rehearsable = True

    def __init__(
        self, settings: FrontierSettings, environments: Mapping[str, Environment[Any, Any]]
    ) -> None:
        super().__init__(settings, environments)
        starts = settings.start.levels(environments) if settings.start else {}
        self.state = {"envs": {id: _untried(starts.get(id, 0)) for id in environments}, "seen": []}
        self._share_out()

    def sample(self, rng: Random) -> Task:
        # The core applies any weights, to even shares.
        shares = None if self.weights else self.state["cumulative"]
        (id,) = rng.choices(self.ids, cum_weights=shares)
        low, high = self._bounds(id)
        draw = rng.random()
        if draw < _EXPLORE:
            level = high + 1
        elif draw < _EXPLORE + _REVISIT and low:
            level = rng.randrange(low)
        else:
            spans = self.state["envs"][id]["spans"]
            ((first, last, _),) = rng.choices(spans, [weight for _, _, weight in spans])
            level = rng.randint(first, last)
        return Task(id, min(level, self.top(id)))

    def keeps(self, task: Task, rng: Random) -> bool:
        streak = (
            self.state.get("rows", {}).get(task.environment, {}).get(str(task.params["row"]), 0)
        )
        return bool(rng.random() < _ROW_CHANCES[abs(streak)])

    def allot(self, task: Task) -> Allotment | None:
        """A generator's problems are free, so each gets few rollouts. A data set's are not."""
        size, id = self.settings.rollouts, task.environment
        if size is None or (size == "auto" and isinstance(self.environments[id], Dataset)):
            return None
        known = self.state["envs"][id]
        baseline = baselines.of(known.get("rewards", {}), task.level or 0)
        if (means := known.get("means")) is None:  # a stored run that began without them
            return Allotment(1 if size == "auto" else size, baseline)
        weight = 1.0 if self.settings.follow == "score" else allotting.failure_weight(means)
        return Allotment(allotting.size(means) if size == "auto" else size, baseline, weight, True)

    def own_update(self, rollouts: int | None) -> dict[str, Any]:
        generated = not all(isinstance(each, Dataset) for each in self.environments.values())
        free = generated and "rollouts" not in self.settings.model_fields_set
        return {"rollouts": rollouts or "auto"} if free else {}

    def observe(self, group: Group) -> None:
        right = successes(group, self.settings.follow)
        task = group.task
        self.state["seen"].append([task.environment, task.level, right, len(group.rollouts)])
        if group.baseline is not None:
            scored = self.state.setdefault("scored", {}).setdefault(task.environment, [])
            scored += ([task.level, each.reward, each.correct] for each in group.rollouts)
            measured = self.state.setdefault("measured", {}).setdefault(task.environment, [])
            measured += allotting.measured(group)
        environment = self.environments[task.environment]
        if isinstance(environment, Dataset) and not environment.highest_level:
            self._count_row(task, right, len(group.rollouts))

    def end_step(self) -> None:
        seen = defaultdict(list)
        for id, *count in self.state["seen"]:
            seen[id].append(count)
        self.state["seen"] = []
        scored, measured = self.state.pop("scored", {}), self.state.pop("measured", {})
        for id, groups in seen.items():
            known, top, small = self.state["envs"][id], self.top(id), id in scored
            # Allotted groups age an environment by their rollouts, as the usual ones would.
            age = len(scored[id]) / _USUAL_SIZE if small else len(groups)
            _count_levels(known, groups, top, age)
            points = curve.success(known["counts"])
            _count_signal(
                known, _useful(groups, self._bounds(id), top, points if small else None), age
            )
            if small:
                known["rewards"] = baselines.updated(known.get("rewards", {}), scored[id])
            if id in measured and "means" in known:
                known["means"] = allotting.updated(known["means"], measured[id])
            spans = curve.spans(points, top)
            known["spans"] = [list(span) for span in spans]
        self._share_out()

    def inherit(self, state: Mapping[str, Any], ids: Sequence[str]) -> None:
        super().inherit(state, ids)
        self.state.pop("rows", None)  # their numbers may now be those of other rows
        self._share_out()

    def describe(self) -> dict[str, dict[str, float]]:
        described: dict[str, dict[str, float]] = {}
        before = 0.0
        for id, cumulative in zip(self.ids, self.state["cumulative"], strict=True):
            low, high = self._bounds(id)
            described[id] = {"low": low, "high": high, "share": round(cumulative - before, 5)}
            if (allotment := self.allot(Task(id, low))) and allotment.thinned:
                weight = round(allotment.failure_weight, 2)
                described[id] |= {"rollouts": allotment.rollouts, "failure_weight": weight}
            before = cumulative
        return described

    def _count_row(self, task: Task, right: float, total: int) -> None:
        """A row's streak is positive while it is always solved, and negative while it never is."""
        streaks = self.state.setdefault("rows", {}).setdefault(task.environment, {})
        before, sign = streaks.pop(row := str(task.params["row"]), 0), 1 if right else -1
        if right in (0, total):
            streaks[row] = sign * min(max(sign * before, 0) + 1, len(_ROW_CHANCES) - 1)

    def _bounds(self, id: str) -> tuple[int, int]:
        spans, top = self.state["envs"][id]["spans"], self.top(id)
        return min(spans[0][0], top), min(spans[-1][1], top)

    def _share_out(self) -> None:
        if total := sum(self.weights.values()):
            self.state["cumulative"] = [each / total for each in accumulate(self.weights.values())]
            return
        known = [self.state["envs"][id] for id in self.ids]
        rates = [each["useful"] / each["groups"] for each in known]
        total, even = sum(rates), 1 / len(rates)
        shares = (_EVEN * even + (1 - _EVEN) * (rate / total if total else even) for rate in rates)
        self.state["cumulative"] = list(accumulate(shares))


def _untried(level: int) -> dict[str, Any]:
    """Credited with one useful group, so that it is drawn until it is known."""
    return {"counts": [], "spans": [[level, level, 1.0]], "useful": 1.0, "groups": 1.0, "means": {}}


def _useful(
    groups: list[curve.Count], bounds: tuple[int, int], top: int, points: list[curve.Point] | None
) -> float:
    """The share of groups that are mixed, or that show that the band has further to go.

    One rollout cannot be mixed, so with `points` a group counts by its level's variance.
    """
    low, high = bounds
    chances = dict(points or ())

    def worth(level: int, right: float, total: float) -> float:
        if 0 < right < total or (high <= level < top if right else 0 < level <= low):
            return 1
        chance = chances.get(min(level, top), 0)
        return 4 * chance * (1 - chance)

    return sum(worth(*group) for group in groups) / len(groups)


def _count_signal(known: dict[str, Any], useful: float, age: float) -> None:
    kept = 0.5 ** (age / _SIGNAL_HALF_LIFE)
    known["useful"] = kept * known["useful"] + useful * age
    known["groups"] = kept * known["groups"] + age


def _count_levels(known: dict[str, Any], groups: list[curve.Count], top: int, age: float) -> None:
    kept = 0.5 ** (age / _LEVEL_HALF_LIFE)
    old = [(level, kept * right, kept * total) for level, right, total in known["counts"]]
    sums: defaultdict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for level, right, total in (*old, *groups):
        if total >= _FORGOTTEN:
            sums[min(level, top)][0] += right
            sums[min(level, top)][1] += total
    known["counts"] = [[level, *sums[level]] for level in sorted(sums)]
