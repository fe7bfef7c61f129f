"""Generated cities, tables and queries. Each table is built around a part of a planted plan."""

from dataclasses import replace
from itertools import pairwise
from math import ceil
from random import Random
from typing import Any, NamedTuple, Self

from pydantic import Field, model_validator

from gym_core import Params
from gym_core_agents.names import SHORT, invented
from gym_core_agents.travel_planner.cheapest import completed
from gym_core_agents.travel_planner.planner import label_of
from gym_core_agents.travel_planner.trips import (
    MEALS,
    ROOM_TYPES,
    ROOMS,
    Attraction,
    Day,
    Lodging,
    Restaurant,
    Ride,
    Trip,
    money,
)


class Region(NamedTuple):
    cuisines: list[str]
    house_rules: list[str]
    restaurants: list[str]
    attractions: list[str]
    lodgings: list[str]


def _region(*lists: str) -> Region:
    return Region(*(each.split(", ") for each in lists))


REGIONS = {
    "in": _region(
        "American, Chinese, French, Indian, Italian, Mediterranean, Mexican",
        "smoking, parties, pets, visitors, children under 10",
        "Cafe, Grill, Kitchen, Diner",
        "Museum, Park, Tower, Zoo",
        "Inn, Loft, Lodge, Suites",
    ),
    "out": _region(
        "Ethiopian, Greek, Japanese, Korean, Lebanese, Peruvian, Thai",
        "bicycles, candles, cooking, late arrivals, musical instruments",
        "Bistro, Canteen, Tavern, Table",
        "Abbey, Aquarium, Gallery, Gardens",
        "Cabin, Cottage, Hostel, Villa",
    ),
}
_WISHES = ("house_rule", "room_type", "cuisines", "banned_mode")
_ROOM_WORDS = {"not shared room": "a room that is not shared", "entire room": "an entire home"}


class Journey(Params):
    cities: int = Field(ge=1, le=5, description="To visit.")
    nights: int = Field(ge=1, le=3, description="In each city.")
    wishes: int = Field(ge=0, le=4, description="Of house rule, room, cuisines and transport.")
    spare: int = Field(ge=1, le=12, description="Rows of each table, beyond those a plan needs.")
    slack: float = Field(ge=0, le=2, description="The budget's share above the least cost.")
    decoy: bool = Field(description="Neither the cheapest nor the first of everything will do.")

    @model_validator(mode="after")
    def _can_mislead(self) -> Self:
        if self.decoy and self.slack > 0.5:
            raise ValueError("a decoy needs a slack of at most 0.5")
        return self


def drawn(journey: Journey, region: Region, rng: Random) -> Trip:
    home, *cities = invented(1 + journey.cities, rng)
    route: list[Day] = []
    for start, end in pairwise([home, *cities, home]):
        route += [Day(start, end), *[Day(end, end)] * (journey.nights - 1) * (end != home)]
    options: dict[str, Any] = {
        "house_rule": rng.choice(region.house_rules),
        "room_type": rng.choice([*ROOM_TYPES]),
        "cuisines": (*rng.sample(region.cuisines, rng.randint(2, min(4, 2 + journey.wishes))),),
        "banned_mode": rng.choice(["flight", "self-driving"]),
    }
    wishes = {name: options[name] for name in rng.sample(_WISHES, journey.wishes)}
    people = rng.randint(2, 8) if journey.wishes else 1
    trip = Trip("", people, float("inf"), tuple(route), (), (), (), (), **wishes)
    tables = _Tables(trip, journey, region, rng)
    trip = replace(
        trip,
        rides=tables.rides(),
        restaurants=tables.restaurants(cities),
        attractions=tuple(each for city in cities for each in tables.attractions(city)),
        lodgings=tuple(each for city in cities for each in tables.lodgings(city)),
    )
    plan = completed(trip)
    least = sum(each.cost(people) for each in plan if each)
    trip = replace(trip, budget=10.0 * ceil(least * (1 + journey.slack) / 10))
    return replace(trip, query=_query(trip, cities), plan=(*map(label_of, plan),))


class _Tables:
    def __init__(self, trip: Trip, journey: Journey, region: Region, rng: Random) -> None:
        self._trip, self._journey, self._region, self._rng = trip, journey, region, rng
        self._names = rng.sample(SHORT, len(SHORT))

    def rides(self) -> tuple[Ride, ...]:
        """Every leg has a flight and a taxi. Now and then one cannot be driven."""
        rng, rides = self._rng, list[Ride]()
        numbers = iter(rng.sample(range(100, 1000), 100))
        for number, day in enumerate(self._trip.route, 1):
            if day.travels:
                distance = rng.randrange(200, 1500)
                leg = [
                    Ride("flight", *day, float(rng.randrange(60, 400)), f"F{next(numbers)}", number)
                    for _ in range(1 + self._journey.spare // 3)
                ]
                leg.append(Ride("taxi", *day, float(distance)))
                leg += [Ride("self-driving", *day, float(distance // 20))] * (rng.random() < 0.8)
                rides += rng.sample(leg, len(leg))
        return tuple(rides)

    def restaurants(self, cities: list[str]) -> tuple[Restaurant, ...]:
        rng, known, journey = self._rng, self._region.cuisines, self._journey
        count = len(MEALS) * (journey.nights - 1) + journey.spare
        found = [
            Restaurant(
                self._name(self._region.restaurants), city, float(rng.randrange(10, 100)), ()
            )
            for city in cities
            for _ in range(count)
        ]
        served = [[rng.choice(known)] for _ in found]
        for cuisine in self._trip.cuisines:
            rng.choice(served).append(cuisine)
        pairs = zip(found, served, strict=True)
        return tuple(replace(each, cuisines=(*sorted(set(own)),)) for each, own in pairs)

    def attractions(self, city: str) -> list[Attraction]:
        count = self._journey.nights - 1 + ceil(self._journey.spare / 2)
        return [Attraction(self._name(self._region.attractions), city) for _ in range(count)]

    def lodgings(self, city: str) -> list[Lodging]:
        rng, trip, nights = self._rng, self._trip, self._journey.nights
        found = [
            Lodging(
                self._name(self._region.lodgings),
                city,
                float(rng.randrange(50, 600)),
                rng.choice(ROOMS),
                tuple(rng.sample(self._region.house_rules, rng.randint(0, 3))),
                rng.randint(1, nights + 1),
                rng.randint(1, 6),
            )
            for _ in range(1 + self._journey.spare)
        ]
        planted = found[place := rng.randrange(len(found))]
        found[place] = replace(
            planted,
            room=rng.choice(ROOM_TYPES.get(trip.room_type or "", ROOMS)),
            banned=tuple(each for each in planted.banned if each != trip.house_rule),
            least_nights=min(planted.least_nights, nights),
        )
        return found

    def _name(self, kinds: list[str]) -> str:
        return f"{self._names.pop()} {self._rng.choice(kinds)}"


def _query(trip: Trip, cities: list[str]) -> str:
    party = f"{trip.people} people" if trip.people > 1 else "one person"
    text = (
        f"Plan a trip of {len(trip.route)} days for {party}, from {trip.home} to "
        f"{', then '.join(cities)} and back, on a budget of {money(trip.budget)}."
    )
    if trip.house_rule:
        text += f" Our lodgings must allow {trip.house_rule}."
    if trip.room_type:
        text += f" We want {_ROOM_WORDS.get(trip.room_type, f'a {trip.room_type}')} each night."
    if trip.cuisines:
        text += f" We want to try {' and '.join(trip.cuisines)} food."
    if trip.banned_mode:
        text += f" We will not {'fly' if trip.banned_mode == 'flight' else 'drive ourselves'}."
    return text
