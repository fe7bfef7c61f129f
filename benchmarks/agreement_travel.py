"""Compare `travel_planner` with TravelPlanner's own checks, on its gold plans and spoiled copies.

    python benchmarks/agreement_travel.py CLONE      # it needs pandas, requests and tqdm

The clone has the 45 training queries as text, with their tables. Both sides get a database that is
rebuilt from those tables, and constraints that are read out of that text by the patterns below.

Both grade the 45 gold plans, our expert's 45, and 988 spoiled copies. The official code passes all
90 whole plans, and ours 89. These are the plans that only one side passes:

    45  official  it skips an attraction that has no closing semicolon, even an invented one
    34  official  it takes a prefix of a restaurant's name for another restaurant
    14  official  it takes `X, Helena` and `X, Helena(Montana)` for two restaurants
     3  ours      the official code does the same for a lodging, and so sees two short stays
     3  ours      the table's name has a doubled space, and the plan a single one
     2  official  a gold plan, and a copy of it, visit attractions outside the day's cities
"""

import ast
import contextlib
import csv
import io
import json
import os
import re
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import deepcopy
from datetime import date, timedelta
from importlib import import_module
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import MagicMock

import gym_core
from gym_core_agents.travel_planner.trips import MEALS, Trip

Json = dict[str, Any]
_FILES = {
    "Flight": "flights/clean_Flights_2022.csv",
    "Accommodations": "accommodations/clean_accommodations_2022.csv",
    "Restaurants": "restaurants/clean_restaurant_2022.csv",
    "Attractions": "attractions/attractions.csv",
    "Self-driving": "googleDistanceMatrix/distance.csv",
}
_PARTY = r"(?:group of|party of|for) (\d|two|three|a pair)(?![-\w]| days)"
_WISHES = {
    "house rule": {
        "parties": "parties", "smoking": "smoking", "children": "children under 10",
        "pet": "pets", "visitors": "visitors",
    },
    "room type": {"entire room": "entire room", "private room": "private room"},
    "transportation": {"driv": "no self-driving", "flight": "no flight", "flying": "no flight"},
}  # fmt: skip


def query_of(text: str, tables: Json) -> Json:
    flights = (re.fullmatch(r"Flight from (.+) to .+ on (.+)", title) for title in tables)
    legs = sorted((date.fromisoformat(each[2]), each[1]) for each in flights if each)
    (first, home), days = legs[0], (legs[-1][0] - legs[0][0]).days + 1
    party = next(iter(re.findall(_PARTY, text)), "1")
    wishes: Json = {
        name: next((value for word, value in words.items() if word in text), None)
        for name, words in _WISHES.items()
    }
    wishes["cuisine"] = re.findall(
        "American|French|Chinese|Indian|Mexican|Italian|Mediterranean", text
    )
    return {
        "org": home,
        "dest": "State",
        "days": days,
        "visiting_city_number": len(legs) - 1,
        "date": [str(first + timedelta(n)) for n in range(days)],
        "people_number": int({"two": "2", "a pair": "2", "three": "3"}.get(party, party)),
        "local_constraint": {**wishes, "cuisine": wishes["cuisine"] or None},
        "budget": int(re.findall(r"\$([\d,]+\d)", text)[0].replace(",", "")),
        "query": text,
    }


def write_csv(file: Path, rows: list[Json]) -> None:
    file.parent.mkdir(exist_ok=True)
    with file.open("w", newline="") as lines:
        writer = csv.DictWriter(lines, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def rebuild(database: Path, every: list[Json]) -> None:
    rows, cities = defaultdict[str, list[Json]](list), set[str]()
    for title, table in (each for tables in every for each in tables.items()):
        if leg := re.fullmatch(r"Self-driving from (.+) to (.+)", title):
            cities.update(leg.groups())
            if way := re.search(r"duration: (.*), distance: (.*), cost", table):
                names = ("origin", "destination", "duration", "distance")
                rows["Self-driving"].append(
                    dict(zip(names, leg.groups() + way.groups(), strict=True))
                )
        elif isinstance(table, list):
            rows[title.split()[0]] += table
    for kind, name in _FILES.items():
        write_csv(database / name, [*{str(row): row for row in rows[kind]}.values()])
    (database / "background").mkdir(exist_ok=True)
    states = "\n".join(f"{city}\tState" for city in cities)
    (database / "background/citySet_with_states.txt").write_text(states)


def spoiled(gold: list[Json], trip: Trip, rng: Random) -> Iterator[tuple[str, list[Json]]]:
    def changed(day: int = 1, **slots: str) -> list[Json]:
        plan = deepcopy(gold)
        plan[day] |= slots
        return plan

    def here(slot: str) -> list[Any]:
        return trip.offers(1, slot)

    lunch, _, city = gold[1]["lunch"].rpartition(",")
    yield "the gold plan", gold
    yield "a restaurant twice", changed(dinner=gold[1]["lunch"])
    yield "a restaurant twice, under a prefix of its name", changed(dinner=f"{lunch[:-1]},{city}")
    yield "an attraction twice", changed(attraction=gold[1]["attraction"] * 2)
    yield "no lunch", changed(lunch="-")
    yield "no lodging", changed(accommodation="-")
    yield "no last day", gold[:-1]
    yield "an invented restaurant", changed(lunch=f"The Gilded Newt,{city}")
    yield "an invented attraction", changed(attraction=f"Newt Park,{city};")
    yield "the same, with no closing semicolon", changed(attraction=f"Newt Park,{city}")
    yield "a lunch in another city", changed(lunch=f"{lunch}, {trip.home}")
    yield "an invented flight", changed(0, transportation=f"Flight Number: F1, {trip.route[0]}")
    for ride in trip.offers(0, "transportation")[-2:]:
        yield "another ride", changed(0, transportation=ride.label)
    for _ in range(3):
        meals = {meal: rng.choice(here(meal)).label for meal in MEALS}
        yield "other meals", changed(1, **meals)
        plan, lodging = deepcopy(gold), rng.choice(here("accommodation")).label
        plan[0]["accommodation"] = plan[1]["accommodation"] = lodging
        yield "another lodging", plan
        yield "another lodging, for one night", changed(accommodation=lodging)


def official_faults(query: Json, plan: list[Json]) -> list[str]:
    with contextlib.redirect_stdout(io.StringIO()):
        checks = import_module("commonsense_constraint").evaluation(query, plan)
        if checks["is_not_absent"][0] and checks["is_valid_information_in_sandbox"][0]:
            checks |= import_module("hard_constraint").evaluation(query, plan)
    return [name for name, found in checks.items() if found and found[0] is False]


def main(clone: Path) -> None:
    database, lines = clone / "database", clone / "finetuning_data/std_travelplanner.jsonl"
    every = [*map(json.loads, (database / "train_ref_info.jsonl").read_bytes().splitlines())]
    chats = [json.loads(line)["messages"] for line in lines.read_bytes().splitlines()]
    texts = (chat[1]["content"].rpartition("Query:")[2].strip() for chat in chats)
    queries = [query_of(*pair) for pair in zip(texts, every, strict=True)]
    rebuild(database, every)
    write_csv(database / "train.csv", queries)
    sys.modules["gradio"] = MagicMock()
    sys.path += [str(clone), str(clone / "evaluation")]
    os.chdir(clone / "evaluation")

    ours, tally = gym_core.make("travel_planner", path=str(clone), split="train"), Counter[Any]()
    for (_, trip), query, chat in zip(ours.benchmark(), queries, chats, strict=True):
        gold = [day for day in ast.literal_eval(chat[2]["content"]) if day]
        plans = [*spoiled(gold, trip, Random(query["query"]))]
        own = enumerate(json.loads(ours.solve(trip) or ""), 1)
        plans.append(("our expert's plan", [{"days": number, **day} for number, day in own]))
        for kind, plan in plans:
            theirs = official_faults(query, plan)
            verdict = ours.score(trip, f"<answer>{json.dumps(plan)}</answer>")
            tally.update([(kind, "plans"), *[(kind, "official")] * (not theirs)])
            tally[kind, "ours"] += verdict.correct
            if verdict.correct == bool(theirs):
                tally[kind, "differ"] += 1
                new = [
                    day[s]
                    for day, old in zip(plan, gold, strict=False)
                    for s in day
                    if day[s] != old[s]
                ]
                print(f"{kind}, from {trip.home}: {theirs or verdict.message}, with {new}")
    columns = ("plans", "official", "ours", "differ")
    print("| plan | count | official passes | ours passes | differ |\n" + "|---" * 5 + "|")
    for kind in dict.fromkeys(kind for kind, _ in tally):
        print(f"| {kind} | {' | '.join(str(tally[kind, each]) for each in columns)} |")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(shutil.copytree(sys.argv[1], Path(folder, "clone"), ignore=lambda *_: [".git"]))
