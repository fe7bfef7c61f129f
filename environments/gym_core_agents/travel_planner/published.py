"""The official queries, each with the tables that its sole-planning mode gives."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from gym_core import DeadEnd, InputError, parse
from gym_core_agents.official import PATH, Split, read_lines, required
from gym_core_agents.travel_planner.cheapest import completed
from gym_core_agents.travel_planner.planner import label_of
from gym_core_agents.travel_planner.trips import Attraction, Day, Lodging, Restaurant, Ride, Trip

PlaceT = TypeVar("PlaceT", bound=Attraction)
_TABLE = re.compile(r"(Flight|Self-driving|Taxi) from (.+) to (.+?)(?: on (\d[\d-]+))?")
_LONGEST_FIELD = 2**24  # a row holds its tables once more, as text


def trips(folder: Path, split: Split) -> list[Trip]:
    if split == "test":
        raise InputError("the test queries' constraints are secret; give `split: validation`", PATH)
    name = f"{split}_ref_info.jsonl"
    tables = list(read_lines(required(folder, name, f"database/{name}")))
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    file = required(folder, f"{split}.csv", f"database/{split}.csv")
    with file.open(encoding="utf-8-sig", newline="") as lines:
        rows = list(csv.DictReader(lines))
    if len(rows) != len(tables):
        raise InputError(f"{file} has {len(rows)} queries, and {name} has {len(tables)}", PATH)
    return [trip_of(*pair) for pair in zip(rows, tables, strict=True)]


def trip_of(row: Mapping[str, str], tables: Mapping[str, Any]) -> Trip:
    dates, wishes = parse.literal(row["date"]), parse.literal(row["local_constraint"])
    legs = {
        found[4]: Day(found[2], found[3])
        for title in tables
        if (found := _TABLE.fullmatch(title)) and found[4]
    }
    if legs.get(dates[0], ("",))[0] != row["org"]:
        raise InputError(f"the tables are not those of the query from {row['org']}", PATH)
    route: list[Day] = []
    for date in dates:
        route.append(legs.get(date) or Day(route[-1].end, route[-1].end))

    def rows(kind: str) -> Iterator[Any]:
        lists = (each for title, each in tables.items() if title.startswith(kind))
        return (each for table in lists if isinstance(table, list) for each in table)

    trip = Trip(
        row["query"],
        int(row["people_number"]),
        float(row["budget"]),
        tuple(route),
        tuple(_rides(tables, dates)),
        _first_of_each(map(_restaurant, rows("Restaurants"))),
        _first_of_each(Attraction(_tidy(e["Name"]), e["City"]) for e in rows("Attractions")),
        _first_of_each(map(_lodging, rows("Accommodations"))),
        wishes["house rule"],
        wishes["room type"],
        tuple(wishes["cuisine"] or ()),
        wishes["transportation"] and wishes["transportation"].removeprefix("no "),
    )
    with suppress(DeadEnd):
        return replace(trip, plan=(*map(label_of, completed(trip)),))
    return trip


def _rides(tables: Mapping[str, Any], dates: list[str]) -> Iterator[Ride]:
    for title, table in tables.items():
        if not (found := _TABLE.fullmatch(title)):
            continue
        mode: Any = found[1].lower()
        if isinstance(table, list):
            day = dates.index(found[4]) + 1
            for each in table:
                price = float(each["Price"])
                yield Ride(mode, found[2], found[3], price, each["Flight Number"], day)
        elif cost := re.search(r"cost: (\d+)", table):
            yield Ride(mode, found[2], found[3], float(cost[1]))


def _restaurant(row: Mapping[str, Any]) -> Restaurant:
    cuisines = tuple(row["Cuisines"].split(", "))
    return Restaurant(_tidy(row["Name"]), row["City"], float(row["Average Cost"]), cuisines)


def _lodging(row: Mapping[str, Any]) -> Lodging:
    return Lodging(
        _tidy(row["NAME"]),
        row["city"],
        float(row["price"]),
        row["room type"],
        tuple(each.removeprefix("No ") for each in row["house_rules"].split(" & ")),
        int(row["minimum nights"]),
        int(row["maximum occupancy"]),
    )


def _first_of_each(places: Iterator[PlaceT]) -> tuple[PlaceT, ...]:
    """Of two places with one name in one city, the official code takes the first."""
    kept: dict[str, PlaceT] = {}
    for place in places:
        kept.setdefault(place.label.casefold(), place)
    return tuple(kept.values())


def _tidy(name: object) -> str:
    return " ".join(str(name).split())
