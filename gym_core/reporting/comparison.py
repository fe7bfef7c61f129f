"""Compare groups of runs at equal generated tokens. The result is the record of `--json`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean

from gym_core.errors import InputError, first_few, unknown
from gym_core.records.rates import mean_of
from gym_core.records.reader import find_runs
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
) -> Record:
    each_runs = [Curve.all_of(run) for run in find_runs(paths)]
    every = [own[0] for own in each_runs]
    trained = any(curve.points and curve.end for curve in every)
    curves = [curve for curve in every if curve.points and (curve.end or not trained)]
    if not curves:
        raise InputError("none of these runs has been evaluated yet")
    notes = []
    if idle := [curve for curve in every if curve not in curves]:
        notes.append(f"Left out, with no evaluation after any RL step: {_paths(idle)}.")
    check_keys(curves, by)
    if tokens is not None and tokens > (most := max(curve.end for curve in curves)):
        raise InputError(f"--tokens: no run was evaluated beyond {most:,} tokens")
    panels = panels_of(curves)
    if len(panels) > 1:
        notes.append(
            f"The runs fall into {len(panels)} panels, since they have different held-out sets or "
            "graders, or only some are simulated. Nothing is compared across panels."
        )
    sets = panels_of([curve for own in each_runs if own[0] in curves for curve in own[1:]])
    ordered = [*sorted(panels.items()), *sets.items()]
    made = [_panel(title, each, by, against, tokens) for title, each in ordered]
    names = {group["name"] for panel in made for group in panel["groups"]}
    if against is not None and not any(panel["against"] for panel in made):
        raise InputError("--against: " + unknown("group", against, names))
    return {"panels": made, "notes": notes}


def _panel(
    title: str, curves: list[Curve], by: Sequence[str], against: str | None, tokens: int | None
) -> Record:
    notes: list[str] = []
    groups = grouped(curves, by, notes)
    budget = min(map(_budget, groups.values())) if tokens is None else tokens
    arms = []
    for name, members in groups.items():
        if kept := {curve.seed: curve for curve in members if curve.end >= budget}:
            results = {seed: curve.results(budget) for seed, curve in kept.items()}
            arms.append(Arm(name, budget, kept, results))
    arms.sort(key=lambda arm: -arm.accuracy)
    notes += _cautions([curve for members in groups.values() for curve in members], budget)
    if len(arms) == 1:
        notes.append("There is one group here, and so nothing to compare it with.")
    chosen = _chosen(arms, against)
    pairs = [pair for pair in combinations(arms, 2) if not chosen or chosen in pair]
    return {
        "title": title,
        **({"benchmark": id} if (id := curves[0].benchmark) else {}),
        "simulated": curves[0].simulated,
        "tokens": budget,
        "against": chosen and chosen.name,
        "groups": [_group(arm) for arm in arms],
        "differences": differences(pairs, notes),
        "reach": [_reach(*way) for pair in pairs for way in (pair, pair[::-1]) if budget],
        "notes": notes,
    }


def _budget(curves: list[Curve]) -> int:
    """Return the tokens that every finished run reached. Unfinished ones hold none back."""
    ends = [
        min(curve.end, curve.run.config["trainer"].get("tokens") or curve.end)
        for curve in curves
        if curve.run.finished
    ]
    return min(ends or [curve.end for curve in curves])


def _cautions(curves: list[Curve], budget: int) -> list[str]:
    kept = [curve for curve in curves if curve.end >= budget]
    cases = {
        f"Left out, short of {budget:,} tokens (--tokens sets a lower budget)": [
            curve for curve in curves if curve.end < budget
        ],
        "Unfinished, but far enough to count": [c for c in kept if not c.run.finished],
        f"Went well beyond {budget:,} tokens, and are compared as they were then": [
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


def _group(arm: Arm) -> Record:
    curves = list(arm.curves.values())
    return {
        "name": arm.name,
        **_accuracy(curves, arm.budget),
        "runs": [
            {
                "run": str(curve.run.path),
                "seed": seed,
                "finished": curve.run.finished,
                "tokens": curve.end,
                "accuracy": curve.at(arm.budget),
            }
            for seed, curve in arm.curves.items()
        ],
        "curve": [{"tokens": at, **_accuracy(curves, at)} for at in _knots(curves)],
        "levels": _levels(arm),
    }


def _accuracy(curves: list[Curve], tokens: int) -> Record:
    interval = _clipped(across_seeds(curves, tokens).interval) if curves[1:] else None
    return {"accuracy": fmean(curve.at(tokens) for curve in curves), "interval": interval}


def _clipped(interval: tuple[float, float]) -> list[float]:
    return [max(0.0, interval[0]), min(1.0, interval[1])]


def _knots(curves: list[Curve]) -> list[int]:
    """Return the tokens at which the mean curve bends, as far as every run goes."""
    end = min(curve.end for curve in curves)
    knots = sorted({p.tokens for curve in curves for p in curve.points if p.tokens <= end})
    if len(knots) > _MAX_POINTS:
        return [end * place // _MAX_POINTS for place in range(_MAX_POINTS + 1)]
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


def _reach(arm: Arm, target: Arm) -> Record:
    """Find when the arm's mean curve first meets the target's accuracy at the budget."""
    seeds = paired_seeds(arm, target)
    ours, theirs = ([each.curves[s] for s in seeds or each.curves] for each in (arm, target))
    goals = [curve.at(arm.budget) for curve in theirs]
    goal, knots = fmean(goals), _knots(ours)

    def needed(curves: list[Curve]) -> int | None:
        return _crossing([(at, fmean(c.at(at) for c in curves) - goal) for at in _knots(curves)])

    interval = None
    if seeds[1:]:
        # Where the paired interval for the gap first touches 0, and where it first clears it.
        gaps = [[c.at(at) - g for c, g in zip(ours, goals, strict=True)] for at in knots]
        bands = list(zip(knots, (mean_of(each).interval for each in gaps), strict=True))
        interval = [_crossing([(at, band[side]) for at, band in bands]) for side in (1, 0)]
    tokens = needed(ours)
    return {
        "group": arm.name,
        "target": target.name,
        "accuracy": goal,
        "tokens": tokens,
        "interval": interval,
        "share": None if tokens is None else tokens / arm.budget,
        "target_tokens": needed(theirs),
    }


def _crossing(gaps: list[tuple[int, float]]) -> int | None:
    for place, (tokens, gap) in enumerate(gaps):
        if gap >= -1e-12:
            start, short = gaps[place - 1]
            return round(start + (tokens - start) * short / (short - gap)) if place else tokens
    return None
