"""The official constraints. A place must be named in full, and every entry is looked up."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from gym_core import Verdict
from gym_core_agents.travel_planner.trips import (
    MEALS,
    ROOM_TYPES,
    SLOTS,
    Attraction,
    Day,
    Entry,
    Lodging,
    Restaurant,
    Ride,
    Trip,
    money,
    serves,
)

COMMONSENSE = (
    "route", "invented", "city", "repeated_restaurant", "repeated_attraction", "minimum_nights",
    "mixed_transport", "missing",
)  # fmt: skip
Fault = tuple[str, str]


class Planned(NamedTuple):
    day: Day
    slots: Mapping[str, Sequence[Entry | None]]
    """What each slot names. None is something that the tables lack."""


def judged(trip: Trip, plan: Sequence[Planned]) -> Verdict:
    """Return the verdict, with the share of each kind of constraint that is met as a metric."""
    faults: dict[str, str] = {}
    for name, message in (*_route(trip, plan), *_places(trip, plan), *_habits(plan)):
        faults.setdefault(name, message)
    sensible = 1 - len(faults) / len(COMMONSENSE)
    met = _wishes(trip, plan)
    # As in the official count, a plan with gaps or inventions meets none of the query's wishes.
    hard = 0 if faults.keys() & {"invented", "missing"} else [*met.values()].count(None) / len(met)
    faults |= {name: message for name, message in met.items() if message}
    metrics = {"commonsense": sensible, "hard_constraints": hard}
    if not faults:
        return Verdict("correct", 1, metrics=metrics)
    return Verdict("wrong", 0, tuple(faults), "; ".join(faults.values()), metrics)


def suits(trip: Trip, lodging: Lodging) -> bool:
    return trip.house_rule not in lodging.banned and _is_the_room(trip, lodging)


def _route(trip: Trip, plan: Sequence[Planned]) -> Iterator[Fault]:
    days = [each.day for each in plan]
    stops, wanted = [day.end for day in days if day.travels], {day.end for day in trip.route}
    if len(days) != len(trip.route):
        yield "missing", f"the plan has {len(days)} days, not {len(trip.route)}"
    if not (days[0].travels and days[-1].travels and days[0].start == days[-1].end == trip.home):
        yield "route", f"the trip must leave {trip.home} on its first day, and return on its last"
    if any(today.end != tomorrow.start for today, tomorrow in pairwise(days)):
        yield "route", "a day starts in another city than the one before it ended in"
    if sorted(stops) != sorted(wanted):
        yield "route", f"the trip must reach each of its {len(wanted)} cities once"


def _places(trip: Trip, plan: Sequence[Planned]) -> Iterator[Fault]:
    for number, (day, slots) in enumerate(plan):
        for slot in SLOTS:
            where = f"the {slot} of day {number + 1}"
            if not slots[slot] and trip.needs(day, number, slot):
                yield "missing", f"{where} is empty"
            cities = (day.end,) if slot == "accommodation" else day
            for each in slots[slot]:
                if each is None:
                    yield "invented", f"{where} is not in the tables"
                elif not (
                    serves(each, day, number) if isinstance(each, Ride) else each.city in cities
                ):
                    yield "city", f"{where} does not fit that day"


def _habits(plan: Sequence[Planned]) -> Iterator[Fault]:
    for kind, slots in (("restaurant", MEALS), ("attraction", ["attraction"])):
        if len(visits := _named(plan, *slots)) > len(set(visits)):
            yield f"repeated_{kind}", f"one {kind} comes twice"
    for booked, nights in groupby(each.slots["accommodation"] for each in plan):
        lodging = booked[0] if booked else None
        if isinstance(lodging, Lodging) and len([*nights]) < lodging.least_nights:
            yield "minimum_nights", f"a stay is under its {lodging.least_nights} nights"
    modes = {each.mode for each in _named(plan, "transportation") if isinstance(each, Ride)}
    if "self-driving" in modes and len(modes) > 1:
        yield "mixed_transport", "self-driving is mixed with a flight or a taxi"


def _wishes(trip: Trip, plan: Sequence[Planned]) -> dict[str, str | None]:
    """Return each wish of the query, with the way in which it is not met, or None."""
    entries = _named(plan, *SLOTS)
    lodgings = [each for each in entries if isinstance(each, Lodging)]
    away = [each for each in entries if isinstance(each, Restaurant) and each.city != trip.home]
    cost = sum(each.cost(trip.people) for each in entries)
    untasted = [name for name in trip.cuisines if all(name not in each.cuisines for each in away)]
    modes = [each.mode for each in entries if isinstance(each, Ride)]
    wishes = {
        "budget": (True, cost > trip.budget, f"it costs {money(cost)}, of {money(trip.budget)}"),
        "house_rule": (
            trip.house_rule,
            any(trip.house_rule in each.banned for each in lodgings),
            f"a lodging allows no {trip.house_rule}",
        ),
        "room_type": (
            trip.room_type,
            not all(_is_the_room(trip, each) for each in lodgings),
            "a lodging has the wrong type of room",
        ),
        "cuisine": (trip.cuisines, untasted, f"no meal is {' or '.join(untasted)}"),
        "banned_transport": (
            trip.banned_mode,
            trip.banned_mode in modes,
            f"the query rules out {trip.banned_mode}",
        ),
    }
    return {name: why if broken else None for name, (made, broken, why) in wishes.items() if made}


def _named(plan: Sequence[Planned], *slots: str) -> list[Attraction | Ride]:
    return [entry for each in plan for slot in slots for entry in each.slots[slot] if entry]


def _is_the_room(trip: Trip, lodging: Lodging) -> bool:
    return not trip.room_type or lodging.room in ROOM_TYPES[trip.room_type]
