import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import add, mul
from random import Random
from string import ascii_lowercase
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Unreadable, Verdict
from gym_core_algorithms.verdicts import against_optimum
from gym_core_families.resisting import resisting

MAX_LENGTH = 5000

Text = Annotated[str, Field(max_length=MAX_LENGTH, pattern="^[a-z]+$")]

_DECORATION = re.compile(r"""[\s,"'\[\]]+""")


class Size(Params):
    length: int = Field(ge=2, le=MAX_LENGTH, description="How long each string is.")
    letters: int = Field(4, ge=2, le=26, description="How many different letters they may use.")


@dataclass(frozen=True)
class Strings:
    first: Text
    second: Text

    def __post_init__(self) -> None:
        if set(self.first).isdisjoint(self.second):
            raise ValueError("the strings should share a letter, as an answer cannot be empty")

    @cached_property
    def longest(self) -> str:
        # The usual table, a row to an integer: bit i is set where first[i] adds no length.
        first, second = self.first, self.second
        places = dict.fromkeys(second + first, 0)
        for place, letter in enumerate(first):
            places[letter] |= 1 << place
        rows = [(1 << len(first)) - 1]
        for letter in second:
            matches = rows[-1] & places[letter]
            rows.append(((rows[-1] + matches) | (rows[-1] - matches)) & rows[0])
        letters, i, j = [], len(first), len(second)
        while i and j:
            if first[i - 1] == second[j - 1]:
                letters.append(first[i - 1])
                i, j = i - 1, j - 1
            elif rows[j] >> (i - 1) & 1:
                i -= 1
            else:
                j -= 1
        return "".join(reversed(letters))


class LongestCommonSubsequence(Environment[Size, Strings]):
    """Find a longest common subsequence of two strings.

    The answer is the subsequence itself. Level d has strings of 6 + 2d + ⌊d² / 16⌋ letters. One
    that is not in both is `wrong` (`subsequence`). A shorter one is `suboptimal` (`length`) and
    scores (its length / the longest)^10.
    """

    def params(self, difficulty: int) -> Size:
        return Size(length=6 + 2 * difficulty + difficulty**2 // 16)

    @resisting(easy=lambda params: params.length < 9)
    def generate(self, params: Size, rng: Random) -> Strings:
        letters = rng.sample(ascii_lowercase, params.letters)
        first, second = (rng.choices(letters, k=params.length) for _ in range(2))
        second[rng.randrange(params.length)] = rng.choice(first)
        return Strings("".join(first), "".join(second))

    def prompt(self, problem: Strings) -> str:
        return (
            "A subsequence of a string is what remains after deleting zero or more of its letters, "
            "with the rest kept in order. Find a longest string that is a subsequence of both of "
            f"these:\n{problem.first}\n{problem.second}\nAnswer with that string, not its length."
        )

    def verify(self, problem: Strings, answer: str) -> Verdict:
        given = _DECORATION.sub("", answer)
        if not (given.isascii() and given.isalpha()):
            raise Unreadable("the answer is not a string of letters")
        for name, text in (("first", problem.first), ("second", problem.second)):
            rest = iter(text)
            if not all(letter in rest for letter in given.lower()):
                return Verdict.wrong("subsequence", f"it is not a subsequence of the {name} string")
        return against_optimum("length", len(given), len(problem.longest))

    def solve(self, problem: Strings) -> str:
        return problem.longest

    def cheap_answers(self, problem: Strings) -> Iterator[tuple[str, str]]:
        for end, step in (("left", 1), ("right", -1)):
            pair = problem.first[::step], problem.second[::step]
            for name, (one, other) in (("first", pair), ("second", pair[::-1])):
                way = f"in the {name} string, from the {end}"
                yield f"the nearest match, or else {way}", _nearest(one, other, add)[::step]
                yield f"the most even match, or else {way}", _nearest(one, other, max)[::step]
                yield f"each letter {way}", _scanned(one, other)[::step]
        shared = Counter(problem.first) & Counter(problem.second)
        yield "the commonest letter alone", "".join(mul(*pair) for pair in shared.most_common(1))


def _scanned(first: str, second: str) -> str:
    """Keep each letter of the first string that is still to come in the second."""
    found, start = [], 0
    for letter in first:
        if (place := second.find(letter, start)) >= 0:
            found.append(letter)
            start = place + 1
    return "".join(found)


def _nearest(first: str, second: str, cost: Callable[[int, int], int]) -> str:
    """Build a subsequence by always taking the shared letter that skips least of the strings."""
    found, letters, i, j = list[str](), sorted(set(first)), 0, 0
    while True:
        places = ((first.find(letter, i), second.find(letter, j)) for letter in letters)
        ahead = [(cost(a - i, b - j), a, b) for a, b in places if a >= 0 and b >= 0]
        if not ahead:
            return "".join(found)
        _, a, b = min(ahead)
        found.append(first[a])
        i, j = a + 1, b + 1
