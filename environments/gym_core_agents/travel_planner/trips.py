"""A traveller's query, the tables to plan from, and what each entry costs the party."""

from dataclasses import dataclass
from math import ceil
from typing import Literal, NamedTuple

Mode = Literal["flight", "self-driving", "taxi"]
MEALS = ("breakfast", "lunch", "dinner")
SLOTS = ("transportation", "breakfast", "attraction", "lunch", "dinner", "accommodation")
EMPTY = "-"
SHARED, PRIVATE, ENTIRE = ROOMS = "Shared room", "Private room", "Entire home/apt"
ROOM_TYPES = {
    "shared room": (SHARED,),
    "not shared room": (PRIVATE, ENTIRE),
    "private room": (PRIVATE,),
    "entire room": (ENTIRE,),
}
_SEATS = {"flight": 1, "self-driving": 5, "taxi": 4}


@dataclass(frozen=True)
class Attraction:
    name: str
    city: str

    @property
    def label(self) -> str:
        return f"{self.name}, {self.city}"

    @property
    def details(self) -> str:
        return ""

    def cost(self, people: int) -> float:
        return 0


@dataclass(frozen=True)
class Restaurant(Attraction):
    price: float
    cuisines: tuple[str, ...]

    @property
    def details(self) -> str:
        return f"${self.price:g}; {', '.join(self.cuisines)}"

    def cost(self, people: int) -> float:
        return self.price * people


@dataclass(frozen=True)
class Lodging(Attraction):
    price: float
    room: str
    banned: tuple[str, ...]
    least_nights: int
    sleeps: int

    @property
    def details(self) -> str:
        rules = "".join(f"; no {each}" for each in self.banned)
        return (
            f"${self.price:g}; {self.room}; sleeps {self.sleeps}; "
            f"minimum nights {self.least_nights}{rules}"
        )

    def cost(self, people: int) -> float:
        return self.price * ceil(people / self.sleeps)


@dataclass(frozen=True)
class Ride:
    mode: Mode
    origin: str
    destination: str
    price: float
    number: str = ""
    day: int | None = None
    """A flight's, from 1."""

    @property
    def label(self) -> str:
        how = f"Flight Number: {self.number}" if self.number else self.mode.capitalize()
        return f"{how}, from {self.origin} to {self.destination}"

    @property
    def details(self) -> str:
        return f"${self.price:g}" + (f"; on day {self.day}" if self.day else "")

    def cost(self, people: int) -> float:
        return self.price * ceil(people / _SEATS[self.mode])


Entry = Attraction | Ride


class Day(NamedTuple):
    start: str
    end: str

    @property
    def travels(self) -> bool:
        return self.start != self.end

    def __str__(self) -> str:
        return f"from {self.start} to {self.end}" if self.travels else self.start


@dataclass(frozen=True)
class Trip:
    query: str
    people: int
    budget: float
    route: tuple[Day, ...]
    """The days for which the tables were drawn up. A whole plan may take another route."""
    rides: tuple[Ride, ...]
    restaurants: tuple[Restaurant, ...]
    attractions: tuple[Attraction, ...]
    lodgings: tuple[Lodging, ...]
    house_rule: str | None = None
    """What the lodgings must allow."""
    room_type: str | None = None
    cuisines: tuple[str, ...] = ()
    banned_mode: Mode | None = None
    plan: tuple[str, ...] = ()
    """A label for each slot of each day: the cheapest plan on the route, where there is one."""

    @property
    def home(self) -> str:
        return self.route[0].start

    def table(self, slot: str) -> tuple[Entry, ...]:
        if slot in MEALS:
            return self.restaurants
        if slot == "transportation":
            return self.rides
        return self.attractions if slot == "attraction" else self.lodgings

    def offers(self, day: int, slot: str) -> list[Entry]:
        """Return what could fill a slot on the route's day, counted from 0."""
        today = self.route[day]
        if slot == "transportation":
            return [each for each in self.rides if serves(each, today, day)]
        cities = (today.end,) if slot == "accommodation" else today
        return [e for e in self.table(slot) if isinstance(e, Attraction) and e.city in cities]

    def needs(self, today: Day, day: int, slot: str) -> bool:
        """Whether a slot may not be left empty."""
        if slot == "accommodation":
            return day < len(self.route) - 1
        return today.travels == (slot == "transportation")


def serves(ride: Ride, today: Day, day: int) -> bool:
    return (ride.origin, ride.destination) == today and ride.day in (None, day + 1)


def money(amount: float) -> str:
    return f"{'-' * (amount < 0)}${abs(amount):.2f}".removesuffix(".00")
