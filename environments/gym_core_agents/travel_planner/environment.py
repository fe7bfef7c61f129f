from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

from pydantic import Field

from gym_core import DeadEnd, StepSettings, Verdict
from gym_core_agents.official import Source, Split, WithOfficial
from gym_core_agents.travel_planner import plans, published
from gym_core_agents.travel_planner.invention import REGIONS, Journey, drawn
from gym_core_agents.travel_planner.planner import RULES, Planner, label_of, listed
from gym_core_agents.travel_planner.rules import judged
from gym_core_agents.travel_planner.trips import MEALS, SLOTS, Entry, Trip

_LEVELS = (
    # cities, nights, wishes, spare, slack
    (1, 1, 0, 1, 0.5),
    (1, 2, 0, 2, 0.5),
    (1, 2, 1, 3, 0.25),
    (1, 2, 2, 4, 0.2),
    (2, 2, 2, 4, 0.2),
    (2, 2, 3, 6, 0.15),
    (3, 2, 3, 8, 0.15),
    (3, 2, 4, 10, 0.1),
)
_TITLES = {
    "transportation": "Transport",
    "lunch": "Restaurants",
    "attraction": "Attractions",
    "accommodation": "Accommodation",
}
_FORM = (
    f"Give the plan as a JSON list with an object for each day. Its keys are current_city, "
    f'{", ".join(SLOTS)}. On a day of travel, current_city is "from A to B", and transportation is '
    "needed. Any other day needs three meals and an attraction, in its city. Each night but the "
    'last needs accommodation. Name an entry as its table does, before the "|". '
    'An empty slot is "-".'
)


class TripSettings(Source, StepSettings):
    history: Literal["none", "all"] | Annotated[int, Field(ge=0, le=100_000)] | None = Field(
        "none", description="Earlier turns in a prompt. Each shows the plan so far."
    )


class TravelPlanner(WithOfficial[Journey, Trip]):
    """Plan a trip from tables, within a budget and the traveller's wishes."""

    Settings = TripSettings
    simulator = Planner
    max_difficulty = len(_LEVELS) - 1
    benchmark_split = "validation"

    def params(self, difficulty: int) -> Journey:
        knobs: dict[str, Any] = dict(zip(Journey.model_fields, _LEVELS[difficulty], strict=False))
        return Journey(**knobs, decoy=difficulty >= 2)

    def invent(self, params: Journey, rng: Random) -> Trip:
        while True:
            trip = drawn(params, REGIONS[self.settings.distribution], rng)
            if not (params.decoy and self.is_cheap(trip)):
                return trip

    def read(self, path: Path, split: Split) -> list[Trip]:
        return published.trips(path, split)

    def prompt(self, problem: Trip) -> str:
        tables = (
            "\n".join([f"{title}:", *map(listed, problem.table(slot))])
            for slot, title in _TITLES.items()
        )
        return "\n\n".join([*tables, problem.query, f"{RULES} {_FORM}"])

    def verify(self, problem: Trip, answer: str) -> Verdict:
        return judged(problem, plans.read(problem, answer))

    def solve(self, problem: Trip) -> str:
        if not problem.plan:
            raise DeadEnd("no plan on the tables' route obeys every rule")
        return plans.written(problem, problem.plan)

    def cheap_answers(self, problem: Trip) -> Iterator[tuple[str, str]]:
        for rule, by_cost in (("the cheapest of everything", True), ("the first", False)):
            taken: list[Entry | None] = []
            for number, day in enumerate(problem.route):
                for slot in SLOTS:
                    offers = (
                        problem.offers(number, slot) if problem.needs(day, number, slot) else []
                    )
                    if slot in (*MEALS, "attraction"):
                        offers = [each for each in offers if each not in taken]
                    taken.append(
                        min(offers, key=lambda e: by_cost * e.cost(problem.people), default=None)
                    )
            yield rule, plans.written(problem, [*map(label_of, taken)])
