"""Rollouts that come and go one at a time, gathered into a session's groups and steps."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from threading import Lock
from time import monotonic
from typing import Any

from gym_core.contracts.rollout import Group, Request, Rollout
from gym_core.episodes.play import Play
from gym_core.errors import InputError
from gym_core.training.outside import OutsideRun


@dataclass(eq=False)
class _Open:
    key: Hashable
    request: Request
    size: int
    joined: int = 0
    playing: int = 0
    results: list[Group] = field(default_factory=list)
    left_at: float = 0.0


@dataclass(frozen=True)
class Member:
    """A rollout under way, with the group that it will count in."""

    play: Play
    group: _Open


@dataclass
class Grouper:
    """Opens and closes the groups. Any thread may call it."""

    run: OutsideRun
    idle_seconds: float
    most_groups: int
    on_step: Callable[[dict[str, Any]], None] = lambda figures: None

    def __post_init__(self) -> None:
        self._lock, self._recorded, self._unnamed = Lock(), 0, object()
        self._open: dict[Hashable, _Open] = {}
        self._idle: dict[Hashable, _Open] = {}
        self._earlier: dict[Hashable, Request] = {}

    def join(self, key: Hashable = None, size: int | None = None) -> Member:
        """Start a rollout. With no key, each group takes the next that come.

        A key keeps its problem, in later groups too, unless its group was given a `size`.
        """
        with self._lock:
            self._close_idle()
            if key is None:
                last = self._open.get(self._unnamed)
                full = last and last.joined >= last.size
                key = self._unnamed = object() if full else self._unnamed
            if key not in self._open:
                if len(self._open) >= self.most_groups:
                    raise InputError(f"{self.most_groups} groups are unfinished; finish some first")
                earlier = self._earlier.pop(key, None)
                request = self._again(earlier) if earlier and not size else self.run.draw(1)[0]
                self._open[key] = _Open(key, request, size or self.run.settings.rollouts)
                if not size and type(key) is not object:
                    self._earlier[key] = request
                    if len(self._earlier) > self.most_groups:
                        del self._earlier[next(iter(self._earlier))]
            self._idle.pop(key, None)
            group = self._open[key]
            group.joined, group.playing = group.joined + 1, group.playing + 1
            return Member(Play(group.request, group.joined - 1), group)

    def finish(self, member: Member) -> Rollout:
        scored = self.run.score(member.group.request, [member.play])
        self._vacate(member.group, scored)
        return scored.rollouts[0]

    def leave(self, member: Member) -> None:
        """End a rollout that has no result."""
        try:
            member.play.close()
        finally:
            self._vacate(member.group, None)

    def state(self) -> dict[str, Any]:
        with self._lock:
            return self.run.state()

    def _again(self, request: Request) -> Request:
        self.run._faults.warn_once(
            "seed",
            f"a seed has come again after its {self.run.settings.rollouts} rollouts, and keeps its "
            "problem. For a new one, use a new seed, or give `rollouts` with each reset",
        )
        return request

    def _vacate(self, group: _Open, result: Group | None) -> None:
        with self._lock:
            group.results += [result] if result else []
            group.playing, group.left_at = group.playing - 1, monotonic()
            if not group.playing:
                self._idle[group.key] = group
                # One with a key stays open, for a client that tries again.
                unnamed = type(group.key) is object
                if (group.joined if unnamed else len(group.results)) >= group.size:
                    self._close(group)

    def _close_idle(self) -> None:
        """Close the groups that have waited too long, and the oldest if there is no room."""
        while group := next(iter(self._idle.values()), None):
            full = len(self._open) >= self.most_groups
            if not full and monotonic() - group.left_at < self.idle_seconds:
                return
            self._close(group)

    def _close(self, group: _Open) -> None:
        del self._open[group.key], self._idle[group.key]
        if group.results:
            rollouts = tuple(each.rollouts[0] for each in group.results)
            self.run.record([replace(group.results[0], rollouts=rollouts)])
            self._recorded += 1
            if self._recorded % self.run.settings.prompts == 0:
                self.on_step(self.run.end_step())
