"""A plan made one slot at a time, as in the Early Experience paper."""

from copy import copy
from typing import Self

from gym_core import Illegal, Simulator, Verdict
from gym_core_agents.travel_planner.cheapest import as_plan, completed
from gym_core_agents.travel_planner.plans import same
from gym_core_agents.travel_planner.rules import judged
from gym_core_agents.travel_planner.trips import EMPTY, SLOTS, Entry, Ride, Trip, money

RULES = (
    "No restaurant or attraction may come twice. A stay must last its minimum nights. "
    "Self-driving may not be mixed with flights or taxis. Flights and meals are priced by the "
    "head, a car takes 5 and a taxi 4, and a room is priced by the night."
)
_SPARE_TURNS = 4


def label_of(entry: Entry | None) -> str:
    return entry.label if entry else EMPTY


def listed(entry: Entry) -> str:
    return " | ".join(filter(None, [entry.label, entry.details]))


class Planner(Simulator[Trip]):
    _filled: tuple[Entry | None, ...] = ()

    def reset(self, problem: Trip) -> str:
        self._trip, self._advice = problem, problem.plan
        return self._observed()

    def goal(self) -> str:
        return f"{self._trip.query}\nFill the plan one slot at a time, by naming a choice. {RULES}"

    def turns(self) -> int:
        return self._size + _SPARE_TURNS

    def step(self, action: str) -> str:
        text, choices = same(action.partition(" | ")[0]), self._choices()
        named = [each for each in choices if same(label_of(each)) in (text, same(action))]
        if len(named := named or [e for e in choices if e and text in _short_names(e)]) != 1:
            raise Illegal("it does not name one of the choices")
        self._filled += (named[0],)
        self.done = len(self._filled) == self._size
        return self._observed()

    def verdict(self) -> Verdict:
        verdict = judged(self._trip, as_plan(self._trip, self._filled))
        return (
            verdict
            if self.done
            else Verdict("wrong", 0, ("missing",), "the plan is unfinished", verdict.metrics)
        )

    def actions(self) -> list[str]:
        return [*map(label_of, self._choices())]

    def expert(self) -> str:
        done = len(self._filled)
        if not self._advice or self._advice[:done] != (*map(label_of, self._filled),):
            self._advice = (*map(label_of, completed(self._trip, self._filled)),)
        return self._advice[done]

    def summary(self) -> str:
        if not self._filled:
            return self._money()
        day, slot = divmod(len(self._filled) - 1, len(SLOTS))
        last = self._filled[-1]
        cost = money(last.cost(self._trip.people) if last else 0)
        return f"The {SLOTS[slot]} of day {day + 1} costs {cost}. {self._money()}"

    def copy(self) -> Self:
        return copy(self)

    @property
    def _size(self) -> int:
        return len(self._trip.route) * len(SLOTS)

    def _choices(self) -> list[Entry | None]:
        day, slot = divmod(len(self._filled), len(SLOTS))
        needed = self._trip.needs(self._trip.route[day], day, SLOTS[slot])
        return [*self._trip.offers(day, SLOTS[slot]), *[None] * (not needed)]

    def _money(self) -> str:
        spent = sum(each.cost(self._trip.people) for each in self._filled if each)
        return f"Money left: {money(self._trip.budget - spent)} of {money(self._trip.budget)}."

    def _observed(self) -> str:
        trip, lines = self._trip, [self._money()]
        for number, day in enumerate(trip.route):
            entries = self._filled[number * len(SLOTS) :][: len(SLOTS)]
            slots = (f"{s}: {label_of(e)}" for s, e in zip(SLOTS, entries, strict=False))
            lines.append("; ".join([f"Day {number + 1}, {day}", *slots]))
        if self.done:
            return "\n".join(lines)
        if not self._filled:  # the first ride settles whether the car comes along
            later = (e for n in range(1, len(trip.route)) for e in trip.offers(n, SLOTS[0]))
            lines += ["Later rides:", *map(listed, later)]
        today, slot = divmod(len(self._filled), len(SLOTS))
        lines.append(f"Choices for the {SLOTS[slot]} of day {today + 1}:")
        return "\n".join([*lines, *(listed(e) if e else EMPTY for e in self._choices())])


def _short_names(entry: Entry) -> tuple[str, ...]:
    if not isinstance(entry, Ride):
        return (same(entry.name),)
    return same(entry.number or entry.mode), same(entry.label.partition(",")[0])
