"""What the policy got right and wrong on the validation set, by row and by knob."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from gym_core import Group
from gym_core_engineer.knobs import Knob
from gym_core_engineer.space import Space

Evidence = list[dict[str, Any]]
"""Counts for each row. Under `knobs`, a row has the same counts for each band of each knob."""

_COUNTS = ("problems", "valid", "optimal")


def gather(space: Space, groups: Sequence[Group]) -> Evidence:
    """A problem on which the verifier failed counts nowhere."""
    evidence = []
    for value in space.values:
        own = [g for g in groups if g.task.params[space.axis] == value and not g.failed]
        knobs = {knob.name: _by_band(knob, own) for knob in space.knobs}
        evidence.append({"value": value, **_counted(own), "knobs": knobs})
    return evidence


def by_knob(evidence: Evidence) -> dict[str, Evidence]:
    """Return each knob's bands, over all the rows together."""
    return {
        name: [
            _pooled(bands) for bands in zip(*(row["knobs"][name] for row in evidence), strict=True)
        ]
        for name in evidence[0].get("knobs", ())
    }


def _by_band(knob: Knob, groups: Sequence[Group]) -> Evidence:
    places = [knob.band_of(group.task.params[knob.name]) for group in groups]
    return [
        {"from": first, "to": last}
        | _counted(group for group, at in zip(groups, places, strict=True) if at == place)
        for place, (first, last) in enumerate(knob.bands)
    ]


def _counted(groups: Iterable[Group]) -> dict[str, Any]:
    rollouts = [rollout for group in groups for rollout in group.rollouts]
    failures = Counter(name for rollout in rollouts for name in rollout.verdict.failures)
    failures.update("cut_off" for rollout in rollouts if rollout.cut_off)
    return {
        "problems": len(rollouts),
        "valid": sum(rollout.verdict.valid for rollout in rollouts),
        "optimal": sum(rollout.correct for rollout in rollouts),
        "failures": dict(failures.most_common()),
    }


def _pooled(bands: Sequence[dict[str, Any]]) -> dict[str, Any]:
    failures = sum((Counter(band["failures"]) for band in bands), Counter[str]())
    counts = {name: sum(band[name] for band in bands) for name in _COUNTS}
    return {**bands[0], **counts, "failures": dict(failures.most_common())}


def rates(rows: Evidence) -> str:
    total = sum(row["problems"] for row in rows)
    if not total:
        return "no results"
    valid, optimal = (sum(row[name] for row in rows) / total for name in ("valid", "optimal"))
    return f"{valid:.0%} valid, {optimal:.0%} optimal"
