"""What the user asked `train` for: a config, its folder, and any checkpoint to start from."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from gym_core.config.plan import Plan, draft
from gym_core.config.source import ConfigLike, Source, open_source
from gym_core.errors import Obstacles
from gym_core.records.checkpoints import Reference
from gym_core.records.paths import output_path
from gym_core.records.writer import RunFolder
from gym_core.training.branch import check_apart
from gym_core.training.folders import usual_folder

PathLike = str | os.PathLike[str]


class Order(NamedTuple):
    source: Source
    plan: Plan
    folder: RunFolder
    origin: Reference | None
    obstacles: Obstacles
    """Faults found so far. With any, the plan may lack parts, and is only for the preflight."""


def prepare(
    config: ConfigLike,
    out: PathLike | None,
    overrides: Mapping[str, Any] | None,
    parent: PathLike | None = None,
) -> Order:
    """Make an order, and raise if its config has any fault."""
    order = drafted(open_source(config, overrides or {}), out, parent)
    with order.source.located():
        order.obstacles.raise_any()
    return order


def drafted(
    source: Source, out: PathLike | None, parent: PathLike | None = None, *, claim: bool = False
) -> Order:
    """Make an order that keeps its faults, so that the preflight can add to them."""
    found, origin, path = Obstacles(), None, output_path(out) if out else None
    plan = draft(source.data, found)
    with found.noting():
        origin = None if parent is None else Reference.of(parent)
    if plan is None:
        with source.located():
            found.raise_any()
    assert plan
    path = path or usual_folder(source, plan.config.seed, origin, claim=claim and not found)
    if origin:
        with found.noting():
            check_apart(origin, path)
    return Order(source, plan, RunFolder(path), origin, found)
