"""Each rule, on tables in the official files' format, with costs that are worked by hand."""

import csv
import json
from pathlib import Path

import pytest

import gym_core


def meal(name, cost, cuisines="Cafe"):
    return {"Name": name, "Average Cost": cost, "Cuisines": cuisines, "City": "Bay"}


def room(name, price, kind="Private room", rules="No parties", nights=1):
    limits = {"house_rules": rules, "minimum nights": float(nights), "maximum occupancy": 2}
    return {"NAME": name, "price": price, "room type": kind, "city": "Bay", **limits}


TABLES = {
    "Attractions in Bay": [{"Name": "Old Pier", "City": "Bay"}],
    "Restaurants in Bay": [
        meal("Oak Table", 10, "Tea, French"),
        meal("Elm", 10),
        meal("Ash", 10),
        meal("Yew", 11),
        meal("Fir", 9),
    ],
    "Accommodations in Bay": [
        room("Loft,  by the sea", 50),
        room("Barn", 9, rules="No parties & No pets"),
        room("Bunk", 9, "Shared room"),
        room("Manor", 9, nights=3),
    ],
    "Flight from Alt to Bay on 2022-03-01": [{"Flight Number": "F1", "Price": 100}],
    "Self-driving from Alt to Bay": "self-driving, from Alt to Bay, duration: 1 hour, cost: 5",
    "Taxi from Alt to Bay": "No valid information.",
    "Flight from Bay to Alt on 2022-03-03": [{"Flight Number": "F2", "Price": 100}],
}
# For three: flights 600, two rooms for two nights 200, and meals 90.
QUERY = {"org": "Alt", "people_number": 3, "budget": 890, "query": "Plan it."}
QUERY["date"] = ["2022-03-01", "2022-03-02", "2022-03-03"]
QUERY["local_constraint"] = {
    "house rule": "pets",
    "room type": "not shared room",
    "cuisine": ["French"],
    "transportation": None,
}
LOFT = "Loft, by the sea, Bay"
PLAN = [
    {
        "current_city": "from Alt to Bay",
        "transportation": "Flight Number: F1",
        "accommodation": LOFT,
    },
    {"current_city": "Bay(Maine)", "breakfast": "Oak Table, Bay", "lunch": "Elm, Bay(Maine)"}
    | {"dinner": "Ash, Bay", "attraction": "Old Pier, Bay;", "accommodation": LOFT},
    {"current_city": "from Bay to Alt", "transportation": "Flight Number: F2, from Bay to Alt"},
]


@pytest.fixture
def planner():
    Path("validation_ref_info.jsonl").write_text(json.dumps(TABLES))
    with Path("validation.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([QUERY, QUERY.values()])
    return gym_core.make("travel_planner", path=".")


@pytest.mark.parametrize(
    ("days", "change", "failures"),
    [
        ([], {}, []),
        ([1], {"dinner": "Yew, Bay"}, ["budget"]),
        ([1], {"dinner": "Elm, Bay"}, ["repeated_restaurant"]),
        ([1], {"dinner": "Oak Tabl, Bay"}, ["invented"]),
        ([1], {"attraction": "New Pier, Bay"}, ["invented"]),
        ([0], {"attraction": "Old Pier, Bay"}, ["repeated_attraction"]),
        ([1], {"breakfast": "Fir, Bay"}, ["cuisine"]),
        ([1], {"lunch": "-"}, ["missing"]),
        ([0, 1], {"accommodation": "Barn, Bay"}, ["house_rule"]),
        ([0, 1], {"accommodation": "Bunk, Bay"}, ["room_type"]),
        ([0, 1], {"accommodation": "Manor, Bay"}, ["minimum_nights"]),
        ([0], {"transportation": "Self-driving"}, ["mixed_transport"]),
        ([0], {"transportation": "Taxi"}, ["invented"]),
        ([2], {"transportation": "Flight Number: F1, from Alt to Bay"}, ["city"]),
    ],
)
@pytest.mark.parametrize("write", [json.dumps, repr])
def test_each_rule_has_its_failure(planner, days, change, failures, write):
    ((_, trip),) = planner.benchmark()
    plan = [day | (change if number in days else {}) for number, day in enumerate(PLAN)]
    assert list(planner.score(trip, f"<answer>{write(plan)}</answer>").failures) == failures


def test_the_experts_plan_passes_and_code_is_no_plan(planner):
    ((_, trip),) = planner.benchmark()
    assert planner.score(trip, planner.reference(trip)).correct
    verdict = planner.score(trip, "<answer>[open('made', 'w')]</answer>")
    assert (verdict.status, Path("made").exists()) == ("malformed", False)
