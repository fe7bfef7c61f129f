"""Questions that only the shop's server can answer."""

from dataclasses import dataclass
from random import Random
from zlib import crc32

from gym_core import Environment, Params, Verdict, parse

COLOURS = "red blue green black white grey pink brown yellow purple".split()  # noqa: SIM905
THINGS = "cup hat pen box bag lamp sock mat bowl fork rope drum kite vase tray comb".split()  # noqa: SIM905
ASKED = {"stock": "What is the stock of the {}?", "price": "What is the price of the {}?"}


@dataclass(frozen=True)
class Question:
    about: str
    item: str


class Shop(Environment[Params, Question]):
    """Look up an item's stock or its price."""

    max_difficulty = 0

    def params(self, difficulty: int) -> Params:
        return Params()

    def generate(self, params: Params, rng: Random) -> Question:
        return Question(rng.choice(list(ASKED)), f"{rng.choice(COLOURS)} {rng.choice(THINGS)}")

    def prompt(self, problem: Question) -> str:
        return ASKED[problem.about].format(problem.item)

    def verify(self, problem: Question, answer: str) -> Verdict:
        return Verdict.exact(parse.integer(answer) == int(self.solve(problem)))

    def solve(self, problem: Question) -> str:
        return str(crc32(f"{problem.about} {problem.item}".encode()) % 90 + 10)
