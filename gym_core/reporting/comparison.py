"""Compare groups of runs at equal cost. The result is the record of `--json`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean

from gym_core.config.trainer_settings import COSTS
from gym_core.errors import InputError, first_few, unknown
from gym_core.records.cost import amount
from gym_core.records.rates import mean_of
from gym_core.records.reader import StoredRun, find_runs
from gym_core.reporting.curves import (
    NEAR,
    Arm,
    Curve,
    Record,
    across_seeds,
    differences,
    paired_seeds,
)
from gym_core.reporting.groups import check_keys, grouped, panels_of

_MAX_POINTS = 200


def compare(
    paths: Iterable[Path],
    *,
    by: Sequence[str] = (),
    against: str | None = None,
    tokens: int | None = None,
    budget: float | None = None,
) -> Record:
    """`by` holds the settings to group by, and may name one measure of cost."""
    named = {key for key in by if key in COSTS} | ({"tokens"} if tokens is not None else set())
    if len(named) > 1 or None not in (tokens, budget):
        raise InputError("runs are compared at one budget, in one measure of cost")
    by, notes = [key for key in by if key not in COSTS], list[str]()
    budget = tokens if budget is None else budget
    measure, each_runs = _measured(list(find_runs(paths)), next(iter(named), None), notes)
    every = [own[0] for own in each_runs]
    trained = any(curve.points and curve.end for curve in every)
    curves = [curve for curve in every if curve.points and (curve.end or not trained)]
    if not curves:
        raise InputError("none of these runs has been evaluated yet")
    if idle := [curve for curve in every if curve not in curves]:
        notes.append(f"Left out, with no evaluation after any RL step: {_paths(idle)}.")
    check_keys(curves, by)
    if budget is not None and not budget <= (most := max(curve.end for curve in curves)):
        option = "--budget" if tokens is None else "--tokens"
        raise InputError(f"{option}: no run was evaluated beyond {amount(most, measure)}")
    panels = panels_of(curves)
    if len(panels) > 1:
        notes.append(
            f"The runs fall into {len(panels)} panels, since they have different held-out sets or "
            "graders, or only some are simulated. Nothing is compared across panels."
        )
    sets = panels_of([curve for own in each_runs if own[0] in curves for curve in own[1:]])
    ordered = [*sorted(panels.items()), *sets.items()]
    made = [_panel(title, each, by, against, measure, budget) for title, each in ordered]
    names = {group["name"] for panel in made for group in panel["groups"]}
    if against is not None and not any(panel["against"] for panel in made):
        raise InputError("--against: " + unknown("group", against, names))
    return {"panels": made, "notes": notes}


def _measured(
    runs: Sequence[StoredRun], named: str | None, notes: list[str]
) -> tuple[str, list[list[Curve]]]:
    """Return the measure, and each run's curves. Unless named, it is FLOPs if all have those."""
    measure = named or "flops"
    curves = [Curve.all_of(run, measure) for run in runs]
    lacking = [str(run.path) for run, own in zip(runs, curves, strict=True) if not own]
    if not lacking and (named or any(point.cost for own in curves for point in own[0].points)):
        return measure, curves
    if named:
        raise InputError(f"--by: {first_few(lacking, 4)} did not log {COSTS[named]} at every step")
    if lacking:
        notes.append(
            "Compared by generated tokens, which leave out prompts and updates, since these runs "
            f"did not log FLOPs: {first_few(lacking, 4)}."
        )
    return _measured(runs, "tokens", notes)


def _panel(
    title: str,
    curves: list[Curve],
    by: Sequence[str],
    against: str | None,
    measure: str,
    budget: float | None,
) -> Record:
    notes: list[str] = []
    groups = grouped(curves, by, notes)
    if budget is None:
        budget = min(_budget(members, measure) for members in groups.values())
    arms = []
    for name, members in groups.items():
        if kept := {curve.seed: curve for curve in members if curve.end >= budget}:
            results = {seed: curve.results(budget) for seed, curve in kept.items()}
            arms.append(Arm(name, budget, kept, results))
    arms.sort(key=lambda arm: -arm.accuracy)
    notes += _cautions([curve for members in groups.values() for curve in members], budget, measure)
    if len(arms) == 1:
        notes.append("There is one group here, and so nothing to compare it with.")
    chosen = _chosen(arms, against)
    pairs = [pair for pair in combinations(arms, 2) if not chosen or chosen in pair]
    return {
        "title": title,
        **({"benchmark": id} if (id := curves[0].benchmark) else {}),
        "simulated": curves[0].simulated,
        "by": measure,
        measure: budget,
        "against": chosen and chosen.name,
        "groups": [_group(arm, measure) for arm in arms],
        "differences": differences(pairs, notes),
        "reach": [_reach(*way, measure) for pair in pairs for way in (pair, pair[::-1]) if budget],
        "notes": notes,
    }


def _budget(curves: list[Curve], measure: str) -> float:
    """Return the cost that every finished run reached. Unfinished ones hold none back."""
    ends = [
        min(curve.end, curve.run.config["trainer"].get(measure) or curve.end)
        for curve in curves
        if curve.run.finished
    ]
    return min(ends or [curve.end for curve in curves])


def _cautions(curves: list[Curve], budget: float, measure: str) -> list[str]:
    kept, cost = [curve for curve in curves if curve.end >= budget], amount(budget, measure)
    cases = {
        f"Left out, short of {cost} (--budget sets a lower one)": [
            curve for curve in curves if curve.end < budget
        ],
        "Unfinished, but far enough to count": [c for c in kept if not c.run.finished],
        f"Went well beyond {cost}, and are compared as they were then": [
            curve for curve in kept if curve.end > (1 + NEAR) * budget
        ],
        f"No evaluation within {NEAR:.0%} of the budget, so interpolated from afar": [
            curve for curve in kept if any(curve.doubt(budget))
        ],
    }
    return [f"{case}: {_paths(each)}." for case, each in cases.items() if each]


def _paths(curves: list[Curve]) -> str:
    return first_few([str(curve.run.path) for curve in curves], 4)


def _chosen(arms: list[Arm], name: str | None) -> Arm | None:
    if name is None:
        return None
    found = [arm for arm in arms if arm.name == name] or [arm for arm in arms if name in arm.name]
    if len(found) > 1:
        raise InputError(f"--against: {name!r} fits {' and '.join(repr(a.name) for a in found)}")
    return found[0] if found else None


def _group(arm: Arm, measure: str) -> Record:
    curves = list(arm.curves.values())
    return {
        "name": arm.name,
        **_accuracy(curves, arm.budget),
        "runs": [
            {
                "run": str(curve.run.path),
                "seed": seed,
                "finished": curve.run.finished,
                measure: curve.end,
                "accuracy": curve.at(arm.budget),
            }
            for seed, curve in arm.curves.items()
        ],
        "curve": [{measure: at, **_accuracy(curves, at)} for at in _knots(curves)],
        "levels": _levels(arm),
    }


def _accuracy(curves: list[Curve], cost: float) -> Record:
    interval = _clipped(across_seeds(curves, cost).interval) if curves[1:] else None
    return {"accuracy": fmean(curve.at(cost) for curve in curves), "interval": interval}


def _clipped(interval: tuple[float, float]) -> list[float]:
    return [max(0.0, interval[0]), min(1.0, interval[1])]


def _knots(curves: list[Curve]) -> list[float]:
    """Return the costs at which the mean curve bends, as far as every run goes."""
    end = min(curve.end for curve in curves)
    knots = sorted({p.cost for curve in curves for p in curve.points if p.cost <= end})
    if len(knots) > _MAX_POINTS:
        return [_like(end, end * (place / _MAX_POINTS)) for place in range(_MAX_POINTS + 1)]
    return knots


def _levels(arm: Arm) -> list[Record]:
    cells: dict[tuple[str, int | None], dict[int, list[float]]] = defaultdict(dict)
    for seed, results in arm.results.items():
        for (id, level, _), solved in results.items():
            cells[id, level].setdefault(seed, []).append(solved)
    rows = []
    for (id, level), seeds in cells.items():
        shares = [fmean(each) for each in seeds.values()]
        count = sum(map(len, seeds.values()))
        share = (fmean(shares) * count + 0.5) / (count + 1)
        noise = share * (1 - share) * len(shares) / count
        interval = _clipped(mean_of(shares, noise).interval) if shares[1:] else None
        row = {"accuracy": fmean(shares), "interval": interval, "problems": count}
        rows.append({"env": id, "level": level, **row})
    return rows


def _reach(arm: Arm, target: Arm, measure: str) -> Record:
    """Find when the arm's mean curve first meets the target's accuracy at the budget."""
    seeds = paired_seeds(arm, target)
    ours, theirs = ([each.curves[s] for s in seeds or each.curves] for each in (arm, target))
    goals = [curve.at(arm.budget) for curve in theirs]
    goal, knots = fmean(goals), _knots(ours)

    def needed(curves: list[Curve]) -> float | None:
        return _crossing([(at, fmean(c.at(at) for c in curves) - goal) for at in _knots(curves)])

    interval = None
    if seeds[1:]:
        # Where the paired interval for the gap first touches 0, and where it first clears it.
        gaps = [[c.at(at) - g for c, g in zip(ours, goals, strict=True)] for at in knots]
        bands = list(zip(knots, (mean_of(each).interval for each in gaps), strict=True))
        interval = [_crossing([(at, band[side]) for at, band in bands]) for side in (1, 0)]
    cost = needed(ours)
    return {
        "group": arm.name,
        "target": target.name,
        "accuracy": goal,
        measure: cost,
        "interval": interval,
        "share": None if cost is None else cost / arm.budget,
        f"target_{measure}": needed(theirs),
    }


def _crossing(gaps: list[tuple[float, float]]) -> float | None:
    for place, (cost, gap) in enumerate(gaps):
        if gap >= -1e-12:
            start, short = gaps[place - 1]
            return _like(cost, start + (cost - start) * short / (short - gap)) if place else cost
    return None


def _like(known: float, cost: float) -> float:
    """Keep a count of tokens whole."""
    return round(cost) if isinstance(known, int) else cost
