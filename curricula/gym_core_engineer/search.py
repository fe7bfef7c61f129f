"""Search an environment's params for where the model learns most, one knob at a time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import fsum
from random import Random
from typing import Any

from pydantic import Field

from gym_core import (
    Curriculum,
    CurriculumSettings,
    Dataset,
    Environment,
    Group,
    InputError,
    Levels,
    Task,
)
from gym_core_engineer import knobs
from gym_core_engineer.settings import Knobs

Point = dict[str, Any]
"""Its `params`, and over recent groups their number, `groups`, and their summed `signal`."""

_TRIAL_SHARE = 0.25  # of the draws, for the points on trial
_TRIAL_GROUPS = 8
_HALF_LIFE = 64  # of a point's own groups
_SHARPNESS = 2
_LEAP = 0.35  # of a knob's range, at most
_TRIES = 20
_PATIENCE = 50  # steps. A point whose problems never fit is never seen, and must give way


class SearchSettings(CurriculumSettings):
    knobs: Knobs = None
    levels: Levels = Field(
        (0, 7), description="Where it starts, and what bounds a knob of no range."
    )
    points: int = Field(16, ge=2, le=1000, description="The settings of the knobs that it keeps.")


class KnobSearch(Curriculum):
    """Each environment keeps the points where rollouts differ most, and tries their neighbours."""

    Settings = SearchSettings
    settings: SearchSettings
    rehearsable = True

    def __init__(
        self, settings: SearchSettings, environments: Mapping[str, Environment[Any, Any]]
    ) -> None:
        super().__init__(settings, environments)
        self._knobs = {id: _knobs_of(each, settings) for id, each in environments.items()}
        self.state = {"envs": {id: self._first_points(id) for id in environments}, "seen": []}

    def sample(self, rng: Random) -> Task:
        id = rng.choice(self.ids)
        kept, trials = (self.state["envs"][id][name] for name in ("kept", "trials"))
        if trials and (not kept or rng.random() < _TRIAL_SHARE):
            return Task(id, None, rng.choice(trials)["params"])
        return Task(id, None, rng.choices(kept, list(map(_weight, kept)))[0]["params"])

    def observe(self, group: Group) -> None:
        task, rights = group.task, [each.correct for each in group.rollouts]
        self.state["seen"].append([task.environment, dict(task.params), task.seed or 0, rights])

    def end_step(self) -> None:
        seen = defaultdict(list)
        for id, *result in self.state["seen"]:
            seen[id].append(result)
        self.state["seen"] = []
        for id, results in seen.items():
            known = self.state["envs"][id]
            for point in (*known["kept"], *known["trials"]):
                _count(
                    point, [rights for params, _, rights in results if params == point["params"]]
                )
            self._renew(id, Random(min(seed for _, seed, _ in results)))

    def inherit(self, state: Mapping[str, Any], ids: Sequence[str]) -> None:
        """Keep the parent's points only where they all still fit."""
        for id, old in state["envs"].items():
            points = [point["params"] for point in (*old["kept"], *old["trials"])]
            if id in self.environments and all(self._fits(id, each) for each in points):
                self.state["envs"][id] = old

    def describe(self) -> dict[str, dict[str, float]]:
        """Give each numeric knob's mean, over the kept points as they are drawn."""
        described = {}
        for id, known in self.state["envs"].items():
            points = known["kept"] or known["trials"]
            total = sum(map(_weight, points))
            described[id] = {
                f"mean_{k.name}": round(
                    sum(_weight(p) * p["params"][k.name] for p in points) / total, 4
                )
                for k in self._knobs[id]
                if not k.choices
            }
        return described

    def _first_points(self, id: str) -> dict[str, list[Point]]:
        """Start from the ladder's rungs, moved into the knobs' ranges, and then from any point."""
        environment, own, rng = self.environments[id], self._knobs[id], Random(0)
        rungs = [environment.task(n).params for n in environment.levels(*self.settings.levels)]
        near = [{**rung, **{k.name: _within(k, rung[k.name]) for k in own}} for rung in rungs]
        drawn = (
            {**rng.choice(rungs), **{knob.name: knob.draw(rng) for knob in own}}
            for _ in range(_TRIES * self.settings.points)
        )
        found: list[dict[str, Any]] = []
        for params in (*near, *drawn):
            if len(found) < self.settings.points and params not in found and self._fits(id, params):
                found.append(params)
        if not found:
            raise InputError(f"no values in these ranges make a problem of {id}", ("knobs",))
        return {"kept": [], "trials": list(map(_untried, found))}

    def _renew(self, id: str, rng: Random) -> None:
        """Rank the points that have had their trial, and put neighbours of the best on theirs."""
        known, most = self.state["envs"][id], self.settings.points
        tried = [point for point in known["trials"] if point["groups"] >= _TRIAL_GROUPS]
        if not (kept := sorted([*known["kept"], *tried], key=_weight, reverse=True)[:most]):
            return
        trials = [p for p in known["trials"] if p not in tried and p["idle"] < _PATIENCE]
        for _ in range(_TRIES):
            if len(trials) >= _TRIAL_SHARE * most:
                break
            params = dict(rng.choices(kept, list(map(_weight, kept)))[0]["params"])
            knob = rng.choice(self._knobs[id])
            params[knob.name] = _moved(knob, params[knob.name], rng)
            if all(params != each["params"] for each in (*kept, *trials)) and self._fits(
                id, params
            ):
                trials.append(_untried(params))
        known.update(kept=kept, trials=trials)

    def _fits(self, id: str, params: Mapping[str, Any]) -> bool:
        environment = self.environments[id]
        return (
            all(
                k.name in params and _within(k, params[k.name]) == params[k.name]
                for k in self._knobs[id]
            )
            and all(params.get(name) == value for name, value in environment.pinned.items())
            and not knobs.fault(environment, params)
        )


def _knobs_of(environment: Environment[Any, Any], settings: SearchSettings) -> list[knobs.Knob]:
    """By default, each number or choice that the levels change, and each bounded fraction."""
    if isinstance(environment, Dataset):
        raise InputError(f"{environment.id} is a data set, which has no knobs; try `frontier`")
    fields = knobs.declared(environment.Params)
    rungs = [environment.task(level).params for level in environment.levels(*settings.levels)]
    found = []
    for name in fields if settings.knobs is None else settings.knobs:
        given, field = (settings.knobs or {}).get(name), fields.get(name, {})
        values = [rung[name] for rung in rungs if rung.get(name) is not None]
        varies = len(set(map(repr, values))) > 1
        turnable = "enum" in field or field.get("type") in ("integer", "number", "boolean")
        if settings.knobs is not None:
            knobs.require_free(name, fields, environment, "knobs")
        elif name in environment.pinned or not (knobs.is_fraction(field) or (varies and turnable)):
            continue
        # A size's own bound can make a prompt vast, so the ladder's are taken.
        sized = field.get("type") in ("integer", "number") and "enum" not in field
        if not given and varies and sized and not knobs.is_fraction(field):
            given = (min(values), max(values))
        found.append(knobs.knob(name, field, given))
    if not found:
        raise InputError(f"{environment.id} has none to turn; name some, with ranges", ("knobs",))
    return found


def _within(knob: knobs.Knob, value: Any) -> Any:
    if knob.choices:
        return value if value in knob.choices else knob.choices[0]
    return knob.nearest(knob.low if value is None else value)


def _moved(knob: knobs.Knob, value: Any, rng: Random) -> Any:
    if knob.choices:
        return knob.draw(rng)
    leap = max(knob.step, rng.random() * _LEAP * (knob.high - knob.low))
    return knob.nearest(value + rng.choice((-1, 1)) * leap)


def _untried(params: Mapping[str, Any]) -> Point:
    return {"params": dict(params), "groups": 0.0, "signal": 0.0, "idle": 0}


def _count(point: Point, groups: Sequence[list[bool]]) -> None:
    """Each group is whether its rollouts were right. Single rollouts are counted in pairs."""
    point["idle"] = 0 if groups else point["idle"] + 1
    singles = [rights[0] for rights in groups if len(rights) == 1]
    pairs = map(list, zip(singles[::2], singles[1::2], strict=False))
    signals = [_signal(rights) for rights in (*groups, *pairs) if len(rights) > 1]
    kept = 0.5 ** (len(signals) / _HALF_LIFE)
    point["groups"] = kept * point["groups"] + len(signals)
    point["signal"] = kept * point["signal"] + fsum(signals)


def _signal(rights: Sequence[bool]) -> float:
    """Estimate four times the variance of success on one problem, which is at most 1."""
    right, size = sum(rights), len(rights)
    return 4 * right * (size - right) / (size * (size - 1))


def _weight(point: Point) -> float:
    """A little signal is presumed, so that none is drawn never, and a lucky few count for less."""
    return float(((point["signal"] + 0.1) / (point["groups"] + 2)) ** _SHARPNESS)
