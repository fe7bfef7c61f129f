"""Plans as text: the official list of days, and the labels that name the tables' entries."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from gym_core import Unreadable, parse
from gym_core_agents.travel_planner.rules import Planned
from gym_core_agents.travel_planner.trips import EMPTY, SLOTS, Day, Entry, Ride, Trip

_MOST_DAYS, _LONGEST_SLOT = 100, 2000
_STATE = re.compile(r"\([^()]*\)$")
_LEG = re.compile(r"\bfrom ([^,]+?) to ([^,]+)", re.IGNORECASE)
_FORM = "a plan is a JSON list with an object for each day, whose values are text"


def written(trip: Trip, labels: Sequence[str]) -> str:
    """Return a label for each slot of the route as a whole plan."""
    slots = iter(labels)
    days = (
        {"current_city": str(day), **{slot: next(slots) for slot in SLOTS}} for day in trip.route
    )
    return json.dumps([*days], ensure_ascii=False)


def read(trip: Trip, text: str) -> list[Planned]:
    try:
        days = parse.literal(text)
    except Unreadable:
        raise Unreadable(_FORM) from None
    if not (isinstance(days, list) and all(isinstance(each, dict) for each in days)):
        raise Unreadable(_FORM)
    if not 0 < len(days := [each for each in days if each]) <= _MOST_DAYS:
        raise Unreadable(f"a plan has from 1 to {_MOST_DAYS} days")
    reader = _Reader(trip)
    return [reader.day(each) for each in days]


def same(text: str) -> str:
    """Return a name in the form in which two spellings of it are equal."""
    return " ".join(text.replace("\u2019", "'").casefold().split())


class _Reader:
    def __init__(self, trip: Trip) -> None:
        self._trip = trip
        self._cities = {same(day.end): day.end for day in trip.route}
        self._places = {
            slot: {(same(e.name), e.city): e for e in trip.table(slot) if not isinstance(e, Ride)}
            for slot in SLOTS
        }

    def day(self, given: Mapping[Any, Any]) -> Planned:
        named = {same(str(key)).replace(" ", "_"): value for key, value in given.items()}
        texts = {slot: named.get(slot) or EMPTY for slot in ("current_city", *SLOTS)}
        if not all(isinstance(each, str) and len(each) <= _LONGEST_SLOT for each in texts.values()):
            raise Unreadable(f"{_FORM} of at most {_LONGEST_SLOT:,} characters")
        where = " ".join(texts["current_city"].split())
        day = self._leg(where) or Day(self._city(where), self._city(where))
        return Planned(day, {slot: self._entries(slot, texts[slot], day) for slot in SLOTS})

    def _entries(self, slot: str, text: str, day: Day) -> list[Entry | None]:
        if (text := " ".join(text.split())) in ("", EMPTY):
            return []
        if slot == "transportation":
            return [self._ride(text, day)]
        if slot != "attraction":
            return [self._place(slot, text)]
        if whole := self._place(slot, text.rstrip(";")):  # its name may hold a semicolon
            return [whole]
        return [self._place(slot, each) for each in text.split(";") if each.strip()]

    def _place(self, slot: str, text: str) -> Entry | None:
        name, _, city = text.rpartition(",")
        return self._places[slot].get((same(name), self._city(city)))

    def _ride(self, text: str, day: Day) -> Ride | None:
        """Return the one ride that the text names."""
        leg, words = self._leg(text) or day, set(re.findall(r"[\w-]+", text.lower()))
        named = [
            each
            for each in self._trip.rides
            if (each.origin, each.destination) == leg
            and (each.number or each.mode).lower() in words
        ]
        return named[0] if len(named) == 1 else None

    def _leg(self, text: str) -> Day | None:
        found = _LEG.search(text)
        return Day(self._city(found[1]), self._city(found[2])) if found else None

    def _city(self, text: str) -> str:
        """Return a city's name without its state, as in `Pittsburgh(Pennsylvania)`."""
        name = same(_STATE.sub("", text.strip()))
        return self._cities.get(name, name)
