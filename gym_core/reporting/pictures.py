"""Environments' pictures of logged rollouts. A plugin that draws badly costs only its pictures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from threading import Event, Thread
from typing import Any

from gym_core.contracts.environment import Environment, Environments
from gym_core.plugins import loader, registry
from gym_core.records.logged import answer_of
from gym_core.records.reader import Line
from gym_core.reporting.pages import visible
from gym_core.reporting.transcripts import Place, Shown

SECONDS = 10.0
"""For all of a page's pictures together."""
_MAX_BYTES, _PAGE_BYTES, _MOST, _PATIENCE = 200_000, 2_000_000, 200, 3
_FIRST_GROUPS = 2

Picture = dict[str, str]
"""`svg`, or else `why_none`."""


class Painter:
    """It remembers what it drew for the last page, and which environments failed."""

    def __init__(self, config: Mapping[str, Any], built: Environments) -> None:
        tested = (config["eval"].get(key) or () for key in ("environments", "benchmarks"))
        listed = [*chain(config["environments"], *tested)]
        self._settings = {entry["id"]: entry["settings"] for entry in listed}
        self._environments = dict(built)
        self.drawn: dict[Place, Picture] = {}
        self._failures: Counter[str] = Counter()
        # What the run kept in the sandbox is not imported for a picture.
        self._plain: set[str] = {entry["id"] for entry in listed if entry.get("sandbox")}
        self._late: Picture | None = None

    def pictures(self, groups: Sequence[Shown]) -> dict[Place, Picture]:
        """Draw as many of the rollouts as the page has room and time for."""
        found: dict[Place, Picture] = {}
        places, over = _in_turn([g for g in groups if g.id not in self._plain]), Event()

        def work() -> None:
            room = _PAGE_BYTES
            for id, place in places:
                if over.is_set() or len(found) == _MOST:
                    return
                if picture := self.drawn.get(place) or self._picture(id, place):
                    if (room := room - len(picture.get("svg", "").encode())) < 0:
                        return
                    found[place] = picture

        # A worker is killed when it overruns. A `bounded` plugin has none, and is left behind.
        if not self._late:
            (thread := Thread(target=work, daemon=True)).start()
            thread.join(SECONDS)
            over.set()
            self.drawn = dict(found)
            if thread.is_alive():
                self._late = {"why_none": f"drawing took over {SECONDS:g} seconds"}
        late = [place for id, place in places if self._late and id not in self._plain][:_MOST]
        return {**dict.fromkeys(late, self._late or {}), **self.drawn}

    def _picture(self, id: str, place: Place) -> Picture | None:
        if id in self._plain or self._failures[id] >= _PATIENCE:
            return None
        try:
            line = place.read()
            built = self._environments.get(id)
            plugin = (
                type(built) if built else loader.load(registry.find("environment", line["env"]))
            )
            if plugin.svg is Environment.svg:
                self._plain.add(id)
                return None
            built = built or loader.build_environment(
                line["env"], self._settings.get(id, {}), {}, id
            )
            return _drawn(self._environments.setdefault(id, built), line)
        except (Exception, SystemExit) as error:
            self._failures[id] += 1
            return {"why_none": visible(f"{type(error).__name__}: {error}"[:300])}


def _in_turn(groups: Sequence[Shown]) -> list[tuple[str, Place]]:
    """Order the rollouts: those that the page opens on, then one of each outcome in turn.

    So a rare failure is drawn however many right answers are listed before it.
    """
    earlier, ranked = Counter[tuple[str, ...]](), []
    for number, group in enumerate(groups):
        for place, outcome in zip(group.places, group.outcomes, strict=True):
            earlier[kind := (group.id, *outcome)] += 1
            ranked.append((earlier[kind] if number >= _FIRST_GROUPS else 0, group.id, place))
    return [(id, place) for _, id, place in sorted(ranked, key=lambda each: each[0])]


def _drawn(environment: Environment[Any, Any], line: Line) -> Picture | None:
    if isolation := environment.isolation:
        svg = isolation.call(SECONDS, _svg, line["problem"], answer_of(line))
    else:
        svg = _svg(environment, line["problem"], answer_of(line))
    if svg and len(svg.encode(errors="replace")) > _MAX_BYTES:
        return {"why_none": f"it is over {_MAX_BYTES:,} bytes; use `gym-core show --svg`"}
    return {"svg": visible(svg)} if svg else None


def _svg(environment: Environment[Any, Any], problem: Line, answer: str | None) -> str | None:
    return environment.svg(environment.load(problem), answer)
