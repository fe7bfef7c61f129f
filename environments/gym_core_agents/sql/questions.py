"""Three linked tables on some theme, and questions whose answers are worked out with no SQL."""

from collections import Counter
from random import Random
from typing import NamedTuple

from gym_core_agents.sql.database import Table

DEPTHS = 8


class Theme(NamedTuple):
    """Each member belongs to a group, and each event to a member."""

    group: str
    member: str
    trait: str
    event: str
    amount: str
    kinds: tuple[str, ...]


THEMES = {
    "in": (
        Theme("city", "shop", "area", "sale", "price", ("food", "toys", "books")),
        Theme("team", "player", "height", "game", "points", ("home", "away", "cup")),
        Theme("school", "pupil", "locker", "exam", "marks", ("maths", "art", "music")),
        Theme("farm", "field", "size", "harvest", "tonnes", ("wheat", "oats", "corn")),
    ),
    "out": (
        Theme("port", "ship", "length", "voyage", "miles", ("cargo", "ferry", "survey")),
        Theme("label", "band", "fans", "concert", "tickets", ("indoor", "outdoor", "online")),
    ),
}
_NAMES = [
    a + b
    for a in ["Ba", "Do", "Fe", "Ka", "Li", "Mo", "Nu", "Pe", "Ri", "Sa", "Ti", "Vo"]
    for b in ["la", "mo", "ra", "ton", "vin", "x"]
]


class Question(NamedTuple):
    text: str
    query: str
    answer: int | str | None
    """None where it has no single answer, or too plain a one."""


class World:
    def __init__(self, theme: Theme, members: int, rng: Random) -> None:
        self._theme, self._rng = theme, rng
        names = rng.sample(_NAMES, members + max(3, members // 4))
        self._groups = dict(enumerate(names[members:], 1))
        traits = rng.sample(range(10, 1000), members)
        self._members = {
            id: (name, rng.choice([*self._groups]), trait)
            for id, (name, trait) in enumerate(zip(names, traits, strict=False), 1)
        }
        self._events = [
            (rng.choice([*self._members]), rng.choice(theme.kinds), rng.randint(1, 99))
            for _ in range(4 * members)
        ]

    def tables(self) -> tuple[Table, ...]:
        group, member, trait, event, amount, _ = self._theme
        members = tuple((id, *row) for id, row in self._members.items())
        return (
            Table(group, ("id", "name"), tuple(self._groups.items())),
            Table(member, ("id", "name", f"{group}_id", trait), members),
            Table(event, (f"{member}_id", "kind", amount), tuple(self._events)),
        )

    def question(self, depth: int) -> Question:
        g, m, trait, e, amount, kinds = self._theme
        rng, members, groups, events = self._rng, self._members, self._groups, self._events
        id = rng.choice([*members])
        (name, group_id, value), kind = members[id], rng.choice(kinds)
        group, mean = groups[group_id], sum(row[2] for row in members.values()) / len(members)
        with_group = f"{m} JOIN {g} ON {g}.id = {m}.{g}_id"
        with_member = f"{e} JOIN {m} ON {m}.id = {e}.{m}_id"
        with_both = f"{with_member} JOIN {g} ON {g}.id = {m}.{g}_id"
        total, top = f"SELECT sum({amount}) FROM", f"ORDER BY sum({amount}) DESC LIMIT 1"
        by_member, by_group = Counter[str](), Counter[str]()
        for who, its_kind, number in events:
            by_member[members[who][0]] += number
            by_group[groups[members[who][1]]] += number * (its_kind == kind)
        asked: list[tuple[int, str, str, int | str | None]] = [
            (
                0,
                f"What is the {trait} of the {m} {name}?",
                f"SELECT {trait} FROM {m} WHERE name = '{name}'",
                value,
            ),
            (
                0,
                f"Which {m} has the {trait} {value}?",
                f"SELECT name FROM {m} WHERE {trait} = {value}",
                name,
            ),
            (
                1,
                f"Which {m} has the greatest {trait}?",
                f"SELECT name FROM {m} ORDER BY {trait} DESC LIMIT 1",
                max(members.values(), key=lambda row: row[2])[0],
            ),
            (
                1,
                f"What is the sum of {amount} over every {e} of the kind {kind}?",
                f"{total} {e} WHERE kind = '{kind}'",
                sum(n for _, k, n in events if k == kind),
            ),
            (
                2,
                f"Which {g} does the {m} {name} belong to?",
                f"SELECT {g}.name FROM {with_group} WHERE {m}.name = '{name}'",
                group,
            ),
            (
                2,
                f"What is the sum of {trait} over every {m} of the {g} {group}?",
                f"SELECT sum({trait}) FROM {with_group} WHERE {g}.name = '{group}'",
                sum(row[2] for row in members.values() if row[1] == group_id),
            ),
            (
                3,
                f"What is the sum of {amount} over every {kind} {e} of the {m} {name}?",
                f"{total} {with_member} WHERE name = '{name}' AND kind = '{kind}'",
                sum(n for who, k, n in events if (who, k) == (id, kind)),
            ),
            (
                4,
                f"What is the sum of {amount} over every {e} of a {m} of the {g} {group}?",
                f"{total} {with_both} WHERE {g}.name = '{group}'",
                sum(n for who, _, n in events if members[who][1] == group_id),
            ),
            (
                5,
                f"Which {m} has the greatest sum of {amount}?",
                f"SELECT name FROM {with_member} GROUP BY name {top}",
                _sole_best(by_member),
            ),
            (
                6,
                f"Over every {kind} {e}, which {g} has the greatest sum of {amount}?",
                f"SELECT {g}.name FROM {with_both} WHERE kind = '{kind}' GROUP BY {g}.name {top}",
                _sole_best(by_group),
            ),
            (
                7,
                f"Take each {m} whose {trait} is above the mean. "
                f"What is the sum of {amount} over every {kind} {e} of theirs?",
                f"{total} {with_member} WHERE kind = '{kind}' "
                f"AND {trait} > (SELECT avg({trait}) FROM {m})",
                sum(n for who, k, n in events if k == kind and members[who][2] > mean),
            ),
        ]
        _, text, query, answer = rng.choice([each for each in asked if each[0] == depth])
        return Question(text, query, answer or None)


def _sole_best(totals: Counter[str]) -> str | None:
    (best, most), *others = totals.most_common(2)
    return None if others and others[0][1] == most else best
