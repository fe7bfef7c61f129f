"""Invented articles that refer to each other, and a question that leads through several."""

from dataclasses import dataclass
from random import Random

from pydantic import Field

from gym_core import Params
from gym_core_agents.names import invented

# Each kind of thing, with its relations and the kind that each leads to.
KINDS = {
    "in": {
        "person": {"mentor": "person", "birthplace": "town", "employer": "firm"},
        "town": {"mayor": "person", "twin": "town", "bank": "firm"},
        "firm": {"founder": "person", "seat": "town", "rival": "firm"},
    },
    "out": {
        "sailor": {"cousin": "sailor", "home": "island", "vessel": "ship"},
        "island": {"governor": "sailor", "neighbour": "island", "ferry": "ship"},
        "ship": {"captain": "sailor", "destination": "island", "escort": "ship"},
    },
}
FACTS = {"in": "The {relation} of {name} is {value}.", "out": "{name} has {value} as {relation}."}


class Chain(Params):
    hops: int = Field(ge=1, le=10, description="The articles that the question leads through.")
    articles: int = Field(ge=33, le=1500, description="In the encyclopaedia.")


@dataclass(frozen=True)
class Article:
    title: str
    text: str


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[str, ...]
    """Any one of them is right."""
    articles: tuple[Article, ...] = ()
    """With none, the settings say what is searched."""
    trail: tuple[str, ...] = ()
    """The titles of the articles that lead to the answer, in order."""


def invent(params: Chain, distribution: str, rng: Random) -> Question:
    kinds, names = KINDS[distribution], invented(params.articles, rng)
    of_kind = {kind: names[n :: len(kinds)] for n, kind in enumerate(kinds)}
    kind_of = {name: kind for kind, members in of_kind.items() for name in members}
    facts = {
        name: {
            relation: next(each for each in rng.sample(of_kind[kind], 2) if each != name)
            for relation, kind in kinds[kind_of[name]].items()
        }
        for name in names
    }
    trail, asked = [start := rng.choice(names)], start
    for _ in range(params.hops):
        # Each hop is planted, so that the trail meets no article twice.
        relation, kind = rng.choice([*kinds[kind_of[trail[-1]]].items()])
        value = rng.choice([each for each in of_kind[kind] if each not in trail])
        facts[trail[-1]][relation], asked = value, f"the {relation} of {asked}"
        trail.append(value)
    articles = []
    for name in sorted(names):
        told = rng.sample([*facts[name].items()], len(facts[name]))
        sentences = (FACTS[distribution].format(relation=r, name=name, value=v) for r, v in told)
        kind = f"{'an' if kind_of[name][0] in 'aeiou' else 'a'} {kind_of[name]}"
        articles.append(Article(name, " ".join([f"{name} is {kind}.", *sentences])))
    return Question(f"What is the name of {asked}?", (trail.pop(),), (*articles,), (*trail,))
