"""A partly observed text task, in the spirit of ALFWorld: what a place holds is seen only there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Dynamics, Environment, Illegal, Params

_CLOSED = ("fridge", "cupboard", "drawer", "pantry", "chest", "wardrobe", "basket", "locker")
_OPEN = ("table", "counter", "shelf", "desk", "sofa", "bench", "stool", "windowsill")
_FOODS = ("apple", "bread", "carrot", "egg", "pancake", "pie", "potato", "rice", "soup", "tomato")
_THINGS = (*_FOODS, "bowl", "mug", "plate", "teapot")
_HEATER = "microwave"
_ACTION = re.compile(r"(go to|open|take|heat|put) (\w+)(?: (?:from|in|on|into|with) (\w+))?")
Name = Annotated[str, Field(pattern=r"^[a-z]{1,30}$")]


class Size(Params):
    places: int = Field(ge=2, le=len(_CLOSED + _OPEN), description="How many places to search.")
    things: int = Field(ge=1, le=len(_THINGS), description="How many things lie about.")
    heat_ratio: float = Field(ge=0, le=1, description="The chance that the thing must be hot.")


@dataclass(frozen=True)
class Chore:
    places: Annotated[tuple[Name, ...], Field(min_length=1, max_length=100)]
    closed: tuple[Name, ...]
    things: Annotated[tuple[tuple[Name, Name], ...], Field(max_length=100)]
    """Each thing with its place. No prompt shows this."""
    wanted: Name
    destination: Name
    hot: bool = False

    def __post_init__(self) -> None:
        where, places = dict(self.things), set(self.places)
        if len(places) < len(self.places) or len(where) < len(self.things) or _HEATER in places:
            raise ValueError(f"name each place and thing once; the {_HEATER} is always there")
        if (
            self.wanted not in where
            or not {self.destination, *self.closed, *where.values()} <= places
        ):
            raise ValueError("wanted must be one of the things, and each place named one of places")


@dataclass(frozen=True)
class House:
    chore: Chore
    things: tuple[tuple[str, str], ...]
    closed: frozenset[str]
    searched: frozenset[str] = frozenset()
    at: str = ""
    held: str = ""
    hot: frozenset[str] = frozenset()

    def seen_in(self, place: str) -> list[str]:
        return [thing for thing, there in self.things if there == place and place in self.searched]

    def named(self, thing: str) -> str:
        return f"hot {thing}" if thing in self.hot else thing


class Rooms(Dynamics[Chore, House]):
    partly_observed = True

    def start(self, problem: Chore) -> House:
        return House(problem, tuple(sorted(problem.things)), frozenset(problem.closed))

    def goal(self, problem: Chore) -> str:
        return (
            'You are in a house. The actions are "go to PLACE", "open PLACE", "take THING", '
            f'"heat THING" (at the {_HEATER}) and "put THING". You hold one thing at a time, '
            "and must open a closed place to use it.\n"
            f"Goal: bring the {problem.wanted} to the {problem.destination}"
            f"{', hot' * problem.hot}.\n"
            f"Places: {', '.join(problem.places)}, {_HEATER}."
        )

    def observe(self, state: House) -> str:
        known = [
            f"{place} ({', '.join(map(state.named, state.seen_in(place))) or 'empty'})"
            for place in state.chore.places
            if place in state.searched
        ]
        return (
            f"You are at the {state.at or 'door'}"
            f"{', which is closed' * (state.at in state.closed)}.\n"
            f"Searched: {', '.join(known) or 'nothing'}.\n"
            f"Holding: {state.named(state.held) or 'nothing'}."
        )

    def actions(self, state: House) -> Iterator[str]:
        yield from (f"go to {p}" for p in (*state.chore.places, _HEATER) if p != state.at)
        if state.at in state.closed:
            yield f"open {state.at}"
        elif not state.held:
            yield from (f"take {thing}" for thing in state.seen_in(state.at))
        elif state.at in state.searched:
            yield f"put {state.held}"
        elif state.at == _HEATER and state.held not in state.hot:
            yield f"heat {state.held}"

    def step(self, state: House, action: str) -> House:
        match = _ACTION.fullmatch(re.sub(r"\b(?:the|an?|hot) ", "", action.lower()))
        if not match:
            raise Illegal("it is none of the five actions")
        verb, name, place = match.groups()
        if f"{verb} {name}" not in self.actions(state) or place not in (None, state.at):
            raise Illegal(_why_not(state, verb, name))
        if verb in ("go to", "open"):
            closed = state.closed - {name} if verb == "open" else state.closed
            found = {name} - closed - {_HEATER}
            return replace(state, at=name, closed=closed, searched=state.searched | found)
        if verb == "take":
            return replace(state, held=name, things=tuple(t for t in state.things if t[0] != name))
        if verb == "heat":
            return replace(state, hot=state.hot | {name})
        return replace(state, held="", things=tuple(sorted([*state.things, (name, state.at)])))

    def solved(self, state: House) -> bool:
        chore = state.chore
        there = chore.wanted in state.seen_in(chore.destination)
        return there and (chore.wanted in state.hot or not chore.hot)

    def turns(self, problem: Chore) -> int:
        return 2 * len(problem.places) + 10

    def expert(self, state: House) -> str:
        """It knows no more than the agent: it searches the places in the order listed."""
        chore = state.chore
        unsearched = [place for place in chore.places if place not in state.searched]
        if state.held == chore.wanted and chore.hot and state.held not in state.hot:
            place, action = _HEATER, f"heat {state.held}"
        elif state.held == chore.wanted:
            place, action = chore.destination, f"put {state.held}"
        elif state.held:
            place = state.at if state.at in chore.places else chore.places[0]
            action = f"put {state.held}"
        else:
            known = [place for place in chore.places if chore.wanted in state.seen_in(place)]
            place = (known or [state.at] * (state.at in unsearched) or unsearched)[0]
            action = f"take {chore.wanted}"
        if state.at != place:
            return f"go to {place}"
        return f"open {place}" if place in state.closed else action

    def unseen(self, state: House) -> Iterator[tuple[str, ...]]:
        for thing, place in state.things:
            if place not in state.searched:
                yield (thing, place) if thing == state.chore.wanted else (thing,)


def _why_not(state: House, verb: str, name: str) -> str:
    if verb == "go to":
        return "you are there already" if name == state.at else "there is no such place"
    if verb == "open":
        return "it is not closed" if name == state.at else "you are not there"
    if state.at in state.closed:
        return f"the {state.at} is closed"
    if verb == "take":
        return "your hand is full" if state.held else "you see no such thing here"
    if name != state.held:
        return "you are not holding that"
    if verb == "heat" and name in state.hot:
        return "it is hot already"
    return f"you are at the {state.at}, and cannot {verb} it there"


class Household(Environment[Size, Chore]):
    """Find a thing in a house, heat it if asked, and put it in its place."""

    dynamics = Rooms()
    max_difficulty = 9

    def params(self, difficulty: int) -> Size:
        return Size(
            places=3 + 13 * difficulty // 9,
            things=3 + difficulty,
            heat_ratio=min(difficulty, 2) / 4,
        )

    def generate(self, params: Size, rng: Random) -> Chore:
        places = rng.sample(_CLOSED + _OPEN, params.places)
        things = [(thing, rng.choice(places)) for thing in rng.sample(_THINGS, params.things)]
        wanted, there = things[0]
        destination = rng.choice([place for place in places if place != there])
        closed = tuple(place for place in places if place in _CLOSED)
        hot = rng.random() < params.heat_ratio
        return Chore(tuple(places), closed, tuple(sorted(things)), wanted, destination, hot)

    def cheap_answers(self, problem: Chore) -> Iterator[tuple[str, str]]:
        def visit(place: str) -> list[str]:
            return [f"go to {place}", *[f"open {place}"] * (place in problem.closed)]

        heating = [f"go to {_HEATER}", f"heat {problem.wanted}"] * problem.hot
        first = next(place for place in (*problem.places, "") if place != problem.destination)
        fetching = [*visit(first), f"take {problem.wanted}", *heating, *visit(problem.destination)]
        yield "looking only in the first place", "\n".join([*fetching, f"put {problem.wanted}"])
