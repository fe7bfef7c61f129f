"""The cheapest plan on a trip's route that obeys every rule, from any start."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Self

from gym_core import DeadEnd
from gym_core_agents.travel_planner.rules import Planned, judged, suits
from gym_core_agents.travel_planner.trips import MEALS, SLOTS, Entry, Restaurant, Trip

Filled = Sequence[Entry | None]
"""An entry for each slot so far, day after day. None is an empty slot."""


class _Part(NamedTuple):
    cost: float = 0
    entries: tuple[Any, ...] = ()

    def plus(self, cost: float, *entries: Any) -> Self:
        return type(self)(self.cost + cost, (*self.entries, *entries))


def as_plan(trip: Trip, filled: Filled) -> list[Planned]:
    entries = iter(filled)
    return [
        Planned(day, {slot: [*filter(None, [next(entries, None)])] for slot in SLOTS})
        for day in trip.route
    ]


def completed(trip: Trip, filled: Filled = ()) -> list[Entry | None]:
    """Return the slots that are filled, and then the rest. Raise `DeadEnd` if none will do."""
    rest = dict(_rides(trip, filled)) | dict(_nights(trip, filled)) | dict(_meals(trip, filled))
    whole = [*filled, *(rest.get(place) for place in _open(trip, filled, *SLOTS))]
    for place in _open(trip, filled, "attraction"):
        if not trip.route[day := place // len(SLOTS)].travels:
            unseen = (each for each in trip.offers(day, "attraction") if each not in whole)
            whole[place] = next(unseen, None)
    if not (verdict := judged(trip, as_plan(trip, whole))).correct:
        raise DeadEnd(f"no plan can follow: {verdict.message}")
    return whole


def _open(trip: Trip, filled: Filled, *slots: str) -> list[int]:
    places = range(len(filled), len(trip.route) * len(SLOTS))
    return [place for place in places if SLOTS[place % len(SLOTS)] in slots]


def _least(parts: Iterable[_Part]) -> _Part:
    if (best := min(parts, key=lambda part: part.cost, default=None)) is None:
        raise DeadEnd("the tables have nothing that obeys the rules")
    return best


def _rides(trip: Trip, filled: Filled) -> Iterator[tuple[int, Entry]]:
    """Either every leg is driven, or none is."""
    places = [
        p for p in _open(trip, filled, "transportation") if trip.route[p // len(SLOTS)].travels
    ]
    taken: Any = filled[0] if filled else None
    parts = []
    for driven in (True, False) if taken is None else (taken.mode == "self-driving",):
        part = _Part()
        for place in places:
            offers: Any = trip.offers(place // len(SLOTS), "transportation")
            allowed = [e for e in offers if (e.mode == "self-driving") == driven]
            if not (allowed := [each for each in allowed if each.mode != trip.banned_mode]):
                break
            ride = min(allowed, key=lambda each: each.cost(trip.people))
            part = part.plus(ride.cost(trip.people), ride)
        else:
            parts.append(part)
    return zip(places, _least(parts).entries, strict=True)


def _nights(trip: Trip, filled: Filled) -> Iterator[tuple[int, Entry]]:
    """Go night by night. A state is the lodging, with the nights spent in it so far."""
    places = _open(trip, filled, "accommodation")[:-1]
    past = [(key, len([*run])) for key, run in groupby(filled[len(SLOTS) - 1 :: len(SLOTS)])]
    best: dict[tuple[Any, int], _Part] = {past[-1] if past else (None, 0): _Part()}

    def may_leave(lodging: Any, nights: int) -> bool:
        return lodging is None or nights >= lodging.least_nights

    for place in places:
        offers: Any = trip.offers(place // len(SLOTS), "accommodation")
        free = [(key[0], part) for key, part in best.items() if may_leave(*key)]
        after = {}
        for lodging in (each for each in offers if suits(trip, each)):
            cost = lodging.cost(trip.people)
            stayed = [(nights + 1, part) for (key, nights), part in best.items() if key == lodging]
            moved = [part for key, part in free if key != lodging]
            for nights, part in [*stayed, *([(1, _least(moved))] if moved else ())]:
                after[lodging, nights] = part.plus(cost, lodging)
        best = after
    return zip(places, _least(p for key, p in best.items() if may_leave(*key)).entries, strict=True)


def _meals(trip: Trip, filled: Filled) -> Iterator[tuple[int, Entry]]:
    """Go city by city. A day of travel has meals to spare, which either of its cities may use.

    A state is the cuisines that are still to taste, with the spare meals left to the next city.
    """
    eaten = {each for each in filled if isinstance(each, Restaurant)}
    untasted = frozenset(trip.cuisines).difference(*(each.cuisines for each in eaten))
    days = {place: trip.route[place // len(SLOTS)] for place in _open(trip, filled, *MEALS)}
    first = tuple(place for place, day in days.items() if day.start == trip.home)
    best = {(untasted, first): _Part()}
    for city in [day.end for day in trip.route if day.travels][:-1]:
        needed = [place for place, day in days.items() if day == (city, city)]
        leaving = [place for place, day in days.items() if day.travels and day.start == city]
        offers = [each for each in trip.restaurants if each.city == city and each not in eaten]
        menus, after = _menus(trip, offers, len(needed), untasted), dict[Any, _Part]()
        for (wanted, spare), part in best.items():
            free = [*needed, *spare, *leaving]
            for (count, tasted), menu in menus.items():
                if len(needed) <= count <= len(free):
                    key = wanted - tasted, tuple(each for each in free[count:] if each in leaving)
                    whole = part.plus(menu.cost, *zip(free, menu.entries, strict=False))
                    after[key] = _least([after.get(key, whole), whole])
        best = after
    return iter(_least(part for (wanted, _), part in best.items() if not wanted).entries)


def _menus(
    trip: Trip, offers: Sequence[Restaurant], needed: int, wanted: frozenset[str]
) -> dict[tuple[int, frozenset[str]], _Part]:
    """Return the cheapest restaurants for each count of meals and each set of cuisines."""
    best = {(0, frozenset[str]()): _Part()}
    for restaurant in offers:
        serves, cost = wanted.intersection(restaurant.cuisines), restaurant.cost(trip.people)
        for (count, tasted), part in list(best.items()):
            key = count + 1, tasted | serves
            if count < max(needed, len(wanted)) and (
                key not in best or part.cost + cost < best[key].cost
            ):
                best[key] = part.plus(cost, restaurant)
    return best
