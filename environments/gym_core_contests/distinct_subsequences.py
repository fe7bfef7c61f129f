from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import prod
from random import Random
from string import ascii_lowercase
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse

MAX_LENGTH = 5000  # the count then has at most 1,506 digits, which `parse.integer` reads


class Size(Params):
    length: int = Field(ge=2, le=MAX_LENGTH, description="How long the string is.")
    letters: int = Field(4, ge=2, le=26, description="How many different letters it may use.")


@dataclass(frozen=True)
class Word:
    text: Annotated[str, Field(max_length=MAX_LENGTH, pattern="^[a-z]+$")]

    @cached_property
    def count(self) -> int:
        total = 0
        ending_in: dict[str, int] = {}
        for letter in self.text:
            before = ending_in.get(letter, 0)
            ending_in[letter] = total + 1
            total += ending_in[letter] - before
        return total


class DistinctSubsequences(Environment[Size, Word]):
    """Count the distinct subsequences of a string.

    The answer is one integer, which leaves out the empty subsequence. Level d has d + 7 letters.
    A mistake is `wrong` (`value`), with no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        return Size(length=difficulty + 7)

    def generate(self, params: Size, rng: Random) -> Word:
        letters = rng.sample(ascii_lowercase, params.letters)
        return Word("".join(rng.choices(letters, k=params.length)))

    def prompt(self, problem: Word) -> str:
        return (
            "A subsequence of a string is what remains after deleting zero or more of its letters, "
            "with the rest kept in order. Subsequences that spell the same string count once.\n"
            f'How many distinct non-empty subsequences does "{problem.text}" have? '
            "Answer with one integer."
        )

    def verify(self, problem: Word, answer: str) -> Verdict:
        return Verdict.exact(parse.integer(answer) == problem.count)

    def solve(self, problem: Word) -> str:
        return str(problem.count)

    def cheap_answers(self, problem: Word) -> Iterator[tuple[str, str]]:
        yield "as if all letters differed", str(2 ** len(problem.text) - 1)
        runs = (len(list(run)) + 1 for _, run in groupby(problem.text))
        yield "as if only neighbours repeated", str(prod(runs) - 1)
