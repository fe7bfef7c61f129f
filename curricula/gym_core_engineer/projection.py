"""Move a row that cannot be trained on to a near one that can."""

from collections.abc import Callable
from random import Random

from gym_core import Task
from gym_core_engineer.space import SHARE, Config, Row, Space

Refusal = Callable[[Task], str | None]
"""Makes a problem, and says why the run could not use it. It may be slow."""

_LINE = 20
_HALVINGS = 8


def project(
    space: Space, config: Config, last: Config, refusal: Refusal, repairs: list[str]
) -> Config:
    """Each row of `last` is usable, and is where a row ends up if nothing nearer is."""
    projected = []
    for row, before in zip(config, last, strict=True):
        moved = nearest_valid(space, row, before)
        why = space.fault(row)
        for _ in range(_HALVINGS):
            if not (refused := refusal(space.task(moved))):
                break
            why = why or refused
            moved = nearest_valid(space, _between(space, moved, before, 0.5), before)
        else:
            moved = {**before, SHARE: row[SHARE]}
        if moved != row:
            changes = (f"{k} {row[k]} to {moved[k]}" for k in row if row[k] != moved[k])
            repairs.append(f"{space.label(row)}: moved {' and '.join(changes)}, because {why}")
        projected.append(moved)
    return projected


def nearest_valid(space: Space, row: Row, valid: Row) -> Row:
    """The nearest among the changes of one knob, and the points on the way to a valid row."""
    if not space.fault(row):
        return row
    candidates = [{**row, knob.name: value} for knob in space.knobs for value in knob.grid()]
    candidates += [_between(space, row, valid, step / _LINE) for step in range(1, _LINE + 1)]
    candidates.sort(key=lambda c: sum(k.distance(row[k.name], c[k.name]) for k in space.knobs))
    return next(candidate for candidate in candidates if not space.fault(candidate))


def random_config(space: Space, rng: Random) -> Config:
    """Shares uniform over those that sum to 1, and uniform knobs made valid."""
    weights = [rng.expovariate(1) for _ in space.anchors]
    return [
        {**nearest_valid(space, space.draw(anchor, rng), anchor), SHARE: weight / sum(weights)}
        for anchor, weight in zip(space.anchors, weights, strict=True)
    ]


def _between(space: Space, row: Row, other: Row, share: float) -> Row:
    return row | {k.name: k.between(row[k.name], other[k.name], share) for k in space.knobs}
