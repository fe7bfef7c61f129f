"""Hints: where the model solves nothing, some of its replies are begun for it.

A hint is the start of the reference, and a rollout that finishes it well is trained on whole. The
hint then shrinks, to keep about half of the hinted rollouts right, until none is left.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import fsum
from random import Random
from statistics import fmean
from typing import Any

from gym_core.contracts.dataset import Dataset
from gym_core.contracts.environment import Environments
from gym_core.contracts.rollout import Group, Hint, Request, task_of
from gym_core.contracts.task import Task
from gym_core.errors import RunError, Unsolved

log = logging.getLogger(__name__)

_PATIENCE = 128  # rollouts at level 0, before hints may begin
_FEW_RIGHT, _LITTLE_CREDIT = 1 / 256, 0.1  # a mean score of more is a way in by itself
_ABLE, _RECENT = 0.25, 64  # hints end once this share of so many unaided rollouts is right
_FIRST_SHARE, _SPREAD = 0.75, 0.15
_GAIN = 0.25  # how far the share moves in a step, for each unit of accuracy above a half
_FULL_GAIN = 16  # the hinted rollouts that a step needs to move it so far
_UNAIDED = 0.25  # of an environment's problems at level 0, so that the curriculum still sees some
_ROW_SHARES = (0.25, 0.5, 0.75)
_WORKING = 10  # words, in a solution that is more than an answer


class Hints:
    def __init__(self, environments: Environments, state: dict[str, dict[str, Any]]) -> None:
        """`state` holds, by id, the `unaided` rollouts' sums, any `share`, and any `rows`."""
        self._environments, self._state = environments, state
        self._announced: set[str] = set()

    def has_row(self, task: Task) -> bool:
        return str(task.params.get("row")) in self._state.get(task.environment, {}).get("rows", ())

    def added(self, request: Request) -> Request:
        """Return the request with its hint, if it is due one. This changes no state."""
        if share := self._share(request):
            with suppress(Unsolved, RunError):
                if reference := self._reference(request):
                    return replace(request, hint=Hint(reference, share))
        return request

    def end_step(self, groups: Sequence[Group]) -> dict[str, dict[str, float]]:
        """Move the hints, and return the figures of each environment that had some."""
        by_id = defaultdict(list)
        for group in groups:
            if not (group.failed or group.request.episode or group.request.agent):
                by_id[group.task.environment].append(group)
        figures = {}
        for id, own in sorted(by_id.items()):
            known = self._state.setdefault(id, {})
            if hinted := [group for group in own if group.request.hint]:
                figures[id] = self._figures(id, hinted)
            if isinstance(self._environments[id], Dataset):
                for group in (each for each in own if each.task.level or "share" not in known):
                    self._move_row(known.setdefault("rows", {}), group)
            if lowest := [group for group in own if group.task.level == 0]:
                _move_share(known, lowest)
        return figures

    def _reference(self, request: Request) -> str | None:
        """A data set's bare answer is no hint, since the model could only learn it by heart."""
        environment = self._environments[task_of(request).environment]
        if not isinstance(environment, Dataset):
            return environment.reference(request.problem)
        worked = environment.worked(request.problem) or ""
        return worked if len(worked.split(maxsplit=_WORKING)) >= _WORKING else None

    def _share(self, request: Request) -> float:
        task = task_of(request)
        if request.episode or request.agent:
            return 0
        known = self._state.get(task.environment, {})
        if "share" in known and task.level == 0:
            rng = Random(f"{request.seed}:hint")
            share: float = known["share"] + rng.uniform(-_SPREAD, _SPREAD)
            return 0 if rng.random() < _UNAIDED else max(0, min(share, 1))
        return _ROW_SHARES[known["rows"][str(task.params["row"])]] if self.has_row(task) else 0

    def _move_row(self, rows: dict[str, int], group: Group) -> None:
        """Lengthen an unsolved row's hint, and shorten that of one that is mostly solved."""
        place = rows.pop(row := str(group.task.params["row"]), -1)
        if _unsolved(_sums([group])):
            place += bool(self._reference(group.request))
        elif fmean(each.correct for each in group.rollouts) >= 0.5:
            place -= 1
        if 0 <= place < len(_ROW_SHARES):  # one that the longest hint does not help starts again
            rows[row] = place

    def _figures(self, id: str, hinted: Sequence[Group]) -> dict[str, float]:
        if id not in self._announced:
            self._announced.add(id)
            log.warning(
                "%s has problems that the model never solves, so some replies now begin with a "
                "part of the reference. No evaluation has hints, and `hints: false` turns them off",
                id,
            )
        return {
            "groups": len(hinted),
            "share": fmean(group.request.hint.share for group in hinted if group.request.hint),
            "accuracy": fmean(each.correct for group in hinted for each in group.rollouts),
        }


def _sums(groups: Sequence[Group]) -> list[float]:
    """Return the rollouts, those that are right, and their scores, each added up."""
    rollouts = [rollout for group in groups for rollout in group.rollouts]
    return [
        len(rollouts),
        sum(r.correct for r in rollouts),
        fsum(r.verdict.score for r in rollouts),
    ]


def _unsolved(sums: Sequence[float]) -> bool:
    rollouts, right, score = sums
    return right < _FEW_RIGHT * rollouts and score < _LITTLE_CREDIT * rollouts


def _move_share(known: dict[str, Any], lowest: Sequence[Group]) -> None:
    new = _sums([group for group in lowest if not group.request.hint])
    old = known.get("unaided", [0] * len(new))
    kept = min(1, _RECENT / old[0]) if "share" in known and old[0] else 1
    known["unaided"] = sums = [kept * before + now for before, now in zip(old, new, strict=True)]
    if "share" not in known:
        if sums[0] >= _PATIENCE and _unsolved(sums):
            known["share"] = _FIRST_SHARE
        return
    if rights := [r.correct for g in lowest if g.request.hint for r in g.rollouts]:
        move = _GAIN * (0.5 - fmean(rights)) * min(1, len(rights) / _FULL_GAIN)
        known["share"] = min(known["share"] + move, 1)
    if known["share"] <= 0 or sums[1] >= _ABLE * sums[0]:
        del known["share"], known["unaided"]
