from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.resisting import resisting

MAX_COINS = 500
MAX_VALUE = 10**9

Way = Callable[[tuple[int, ...]], bool]


class Size(Params):
    coins: int = Field(ge=2, le=MAX_COINS, description="How many coins.")
    max_value: int = Field(30, ge=2, le=MAX_VALUE, description="The most that a coin is worth.")


@dataclass(frozen=True)
class Row:
    coins: Annotated[
        tuple[Annotated[int, Field(ge=1, le=MAX_VALUE)], ...],
        Field(min_length=1, max_length=MAX_COINS),
    ]

    @cached_property
    def first_total(self) -> int:
        coins = self.coins
        leads = list(coins)  # the mover's lead on each stretch of the current length, by its start
        for last in range(1, len(coins)):
            leads = [
                max(coins[start] - leads[start + 1], coins[start + last] - leads[start])
                for start in range(len(coins) - last)
            ]
        return (sum(coins) + leads[0]) // 2


class CoinGame(Environment[Size, Row]):
    """Find the value of a game of taking coins from the ends of a row.

    The answer is one integer: the first player's total under best play by both. Level d has
    d + 5 coins. A mistake is `wrong` (`value`), with no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        return Size(coins=difficulty + 5)

    @resisting(easy=lambda params: params.coins < 7)
    def generate(self, params: Size, rng: Random) -> Row:
        return Row(tuple(rng.choices(range(1, params.max_value + 1), k=params.coins)))

    def prompt(self, problem: Row) -> str:
        return (
            f"A row of coins has these values: {' '.join(map(str, problem.coins))}\n"
            "Two players take turns to remove one coin from either end of the row, until none is "
            "left. Each plays perfectly to collect the greatest total value.\n"
            "What total does the first player collect? Answer with one integer."
        )

    def verify(self, problem: Row, answer: str) -> Verdict:
        return Verdict.exact(parse.integer(answer) == problem.first_total)

    def solve(self, problem: Row) -> str:
        return str(problem.first_total)

    def cheap_answers(self, problem: Row) -> Iterator[tuple[str, str]]:
        coins = problem.coins
        yield "the coins in odd places", str(sum(coins[::2]))
        yield "the coins in even places", str(sum(coins[1::2]))
        yield "half of the total", str((sum(coins) + 1) // 2)
        replies = (max(sum(row[::2]), sum(row[1::2])) for row in (coins[1:], coins[:-1]))
        yield "the other player takes alternate coins", str(sum(coins) - min(replies))
        ways: dict[str, Way] = {
            "the larger end": lambda row: row[0] >= row[-1],
            "the end that gains most on the coin it frees": lambda row: (
                row[0] - row[1] >= row[-1] - row[-2]
            ),
            "the end that gains most on the reply": lambda row: (
                row[0] - max(row[1], row[-1]) >= row[-1] - max(row[0], row[-2])
            ),
            "the end with the richer alternate coins": lambda row: sum(row[::2]) >= sum(row[::-2]),
        }
        for name, way in ways.items():
            yield f"both take {name}", str(_first_total(coins, way))
            yield f"both take {name}, or else the right", str(_first_total(coins[::-1], way))


def _first_total(row: tuple[int, ...], takes_left: Way) -> int:
    taken = []
    while len(row) > 1:
        coin, row = (row[0], row[1:]) if takes_left(row) else (row[-1], row[:-1])
        taken.append(coin)
    return sum([*taken, *row][::2])
