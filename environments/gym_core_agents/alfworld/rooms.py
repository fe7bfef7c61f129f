"""A chore in a room that is drawn from one of ALFWorld's floor plans, and its PDDL."""

import json
from dataclasses import dataclass
from functools import cache
from importlib import resources
from random import Random
from typing import Literal

from alfworld.gen import constants
from alfworld.gen.goal_library import gdict

Kind = Literal["place", "clean", "heat", "cool", "two", "look"]
GOALS: dict[Kind, str] = {
    "place": "pick_and_place_simple",
    "clean": "pick_clean_then_place_in_recep",
    "heat": "pick_heat_then_place_in_recep",
    "cool": "pick_cool_then_place_in_recep",
    "two": "pick_two_obj_and_place",
    "look": "look_at_obj_in_light",
}
_APPLIANCES = {"clean": "SinkBasin", "heat": "Microwave", "cool": "Fridge"}
_LAMP = "DeskLamp"
_HOLDS = constants.VAL_RECEPTACLE_OBJECTS
_FURNITURE = set(_HOLDS) - constants.MOVABLE_RECEPTACLES_SET
_PLANS = {"in": range(1, 26), "out": range(26, 31)}  # of each of the four kinds of room


@dataclass(frozen=True)
class Chore:
    kind: Kind = "place"
    thing: str = ""
    destination: str = ""
    """A kind of furniture; for `look`, the lamp."""
    furniture: tuple[str, ...] = ()
    things: tuple[tuple[str, int], ...] = ()
    """Each one's kind, and its place among the furniture."""
    wording: int = 0
    file: str | None = None
    """In place of all the above: an official game, within the setting `path`."""

    @property
    def task(self) -> str:
        names = {"obj": self.thing, "recep": self.destination, "toggle": self.destination}
        return str(gdict[GOALS[self.kind]]["templates"][self.wording].format(**names)).lower()


def drawn(kind: Kind, size: int, distribution: str, rng: Random) -> Chore:
    while True:
        plan = rng.choice((0, 200, 300, 400)) + rng.choice(_PLANS[distribution])
        if chore := _furnished(kind, size, *_floor_plan(plan), rng):
            return chore


@cache
def _floor_plan(number: int) -> tuple[list[str], list[str]]:
    folder = resources.files("alfworld.gen") / "layouts"
    kinds, places = (
        json.loads((folder / f"FloorPlan{number}-{part}.json").read_bytes())
        for part in ("objects", "openable")
    )
    furniture = [each.split("|")[-1 if "Basin" in each else 0] for each in sorted(places)]
    return [each for each in furniture if each in _FURNITURE], sorted(kinds)


def _furnished(
    kind: Kind, size: int, every: list[str], kinds: list[str], rng: Random
) -> Chore | None:
    furniture = rng.sample(every, min(size, len(every)))
    if (appliance := _APPLIANCES.get(kind)) and appliance not in furniture:
        if appliance not in every:
            return None
        furniture[0] = appliance
    furniture.sort()
    homes = {
        thing: places
        for thing in kinds
        if (places := [n for n, each in enumerate(furniture) if thing in _HOLDS[each]])
    }
    fit = constants.VAL_ACTION_OBJECTS.get(f"{kind.title()}able", homes)
    if not (wanted := [thing for thing in homes if thing in fit and "Lamp" not in thing]):
        return None
    thing = rng.choice(wanted)
    destination = _LAMP if kind == "look" else furniture[rng.choice(homes[thing])]
    tops = [n for n, each in enumerate(furniture) if each.endswith(("Table", "Desk", "Dresser"))]
    starts = [place for place in homes[thing] if furniture[place] != destination]
    if not starts or (kind == "look" and not (tops and _LAMP in kinds)):
        return None
    things = [(thing, rng.choice(starts)) for _ in range(1 + (kind == "two"))]
    things += [(_LAMP, rng.choice(tops))] if kind == "look" else []
    others = [each for each in homes if each != thing and "Lamp" not in each]
    things += [
        (each, rng.choice(homes[each])) for each in rng.sample(others, min(size, len(others)))
    ]
    return Chore(
        kind, thing, destination, tuple(furniture), tuple(sorted(things)), rng.randrange(2)
    )


def pddl(chore: Chore) -> str:
    """The engine numbers things by what precedes `_bar_`, and spells a basin from its ending."""
    places = [
        f"{each.removesuffix('Basin')}_bar_{n:03}{'_bar_basin' * each.endswith('Basin')}"
        for n, each in enumerate(chore.furniture)
    ]
    things = [f"{kind}_bar_{n:03}" for n, (kind, _) in enumerate(chore.things)]
    facts = ["atLocation agent1 middle"]
    for n, (name, kind) in enumerate(zip(places, chore.furniture, strict=True)):
        facts += [f"receptacleType {name} {kind}Type", f"receptacleAtLocation {name} spot{n}"]
        facts += [f"openable {name}"] * (kind in constants.OPENABLE_CLASS_SET)
    for name, (kind, place) in zip(things, chore.things, strict=True):
        facts += [f"objectType {name} {kind}Type", f"inReceptacle {name} {places[place]}"]
        facts += [f"objectAtLocation {name} spot{place}"] + [f"pickupable {name}"] * (kind != _LAMP)
        facts += [
            f"{verb.lower()} {name}"
            for verb, fit in constants.VAL_ACTION_OBJECTS.items()
            if kind in fit
        ]
    small = sorted({kind for kind, _ in chore.things} | {"Knife", "ButterKnife"})
    large = sorted({*chore.furniture, *_APPLIANCES.values()})
    facts += [f"canContain {r}Type {o}Type" for r in large for o in small if o in _HOLDS[r]]
    declared = {
        "agent": ["agent1"],
        "location": ["middle", *(f"spot{n}" for n in range(len(places)))],
        "receptacle": places,
        "object": things,
        "otype": [f"{kind}Type" for kind in small],
        "rtype": [f"{kind}Type" for kind in large],
    }
    objects = " ".join(f"{' '.join(names)} - {kind}" for kind, names in declared.items())
    names = {"obj": chore.thing, "recep": chore.destination, "toggle": chore.destination}
    goal = gdict[GOALS[chore.kind]]["pddl"].format(**names).replace("#", "-")  # it closes the whole
    start = " ".join(f"({fact})" for fact in facts)
    return f"(define (problem chore) (:domain alfred) (:objects {objects}) (:init {start}) {goal}"
