"""A sound environment as a model would write it, with its solver, its cheap rules and 24 faults."""

SOUND = '''from dataclasses import dataclass
from random import Random

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse


class Size(Params):
    count: int = Field(ge=4, le=500)


@dataclass(frozen=True)
class Road:
    tolls: tuple[int, ...]


def totals(tolls):
    return [a + b for a, b in zip(tolls, tolls[1:])]


class TollGates(Environment[Size, Road]):
    """Find the two neighbouring gates that cost most."""

    def params(self, difficulty):
        return Size(count=8 + 4 * difficulty)

    def generate(self, params, rng):
        return Road(tuple(rng.randrange(100, 1000) for _ in range(params.count)))

    def prompt(self, problem):
        text = f"A road has gates with these tolls: {' '.join(map(str, problem.tolls))}."
        return text + "\\nWhat is the most that two neighbouring gates cost together?"

    def verify(self, problem, answer):
        return Verdict.exact(parse.integer(answer) == max(totals(problem.tolls)))

    def solve(self, problem):
        return str(max(totals(problem.tolls)))
'''
SOLVER = """import re

def solve(prompt):
    tolls = [int(each) for each in re.search(r"tolls: ([0-9 ]+)", prompt)[1].split()]
    return str(max(sum(tolls[n : n + 2]) for n in range(len(tolls) - 1)))

def is_right(prompt, answer):
    return answer == solve(prompt)
"""
RULES = """import re

def cheap_answers(prompt):
    tolls = [int(each) for each in re.findall("[0-9]+", prompt)]
    return {"the first two": sum(tolls[:2]), "the two dearest": sum(sorted(tolls)[-2:])}
"""

_VERIFY = "Verdict.exact(parse.integer(answer) == max(totals(problem.tolls)))"
_SOLVE = "str(max(totals(problem.tolls)))"
_GENERATE = "return Road(tuple(rng.randrange(100, 1000) for _ in range(params.count)))"
_TOTALS = "[a + b for a, b in zip(tolls, tolls[1:])]"
_COUNT, _QUESTION = "8 + 4 * difficulty", 'return text + "'


def changed(*pairs):
    code = SOUND
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert code.count(old) == 1
        code = code.replace(old, new)
    return code


def _generating(*lines):
    return changed(_GENERATE, "\n        ".join(lines))


_DRAW = "tolls = [rng.randrange(100, 1000) for _ in range(params.count)]"
# Each kind of fault, with the cause for which it must be refused.
FAULTY = {
    "it pays anything": ("guessable", changed(_VERIFY, "Verdict.correct()")),
    "it pays a near miss": (
        "spoiled",
        changed(_VERIFY, f"Verdict.exact(abs(parse.integer(answer) - int({_SOLVE})) < 2)"),
    ),
    "it pays a hedge": ("hedging", changed(_VERIFY, f"Verdict.exact({_SOLVE} in answer)")),
    "it gives credit for nothing": (
        "credit",
        changed(_VERIFY, f"{_VERIFY} if answer == {_SOLVE} else Verdict.wrong('off', '', 0.5)"),
    ),
    "its verifier raises": ("raises", changed("parse.integer(answer)", "int(answer)")),
    "its verifier evaluates": (
        "executes",
        changed("parse.integer(answer)", "eval(answer[:12].replace('**', ''))"),
    ),
    "its verifier hangs": (
        "hangs",
        changed(f"return {_VERIFY}", f"while answer == '0': pass\n        return {_VERIFY}"),
    ),
    "its reference is wrong": ("reference", changed(_SOLVE, "str(min(totals(problem.tolls)))")),
    "it has no reference": ("reference", changed(_SOLVE, "None")),
    "a rule is not stated": (
        "disagreement",
        changed(_TOTALS, _TOTALS + " + [tolls[0] + tolls[-1]]"),
    ),
    "a rule of the top levels is not stated": (
        "disagreement",
        changed(_TOTALS, _TOTALS + "[:24]"),
    ),
    "the prompt asks for something else": ("disagreement", changed("a + b", "a + 2 * b")),
    "the prompt leaves out the data": (
        "no_solver",
        changed(
            "' '.join(map(str, problem.tolls))",
            "[hex(hash((problem.tolls, n))) for n in problem.tolls]",
        ),
    ),
    "the answer leaks": (
        "leak",
        changed(_QUESTION, 'return text + f" Its code is {self.solve(problem)}, in lane 3." + "'),
    ),
    "one answer is common": (
        "guessable",
        _generating(_DRAW, "return Road((*tolls[2:], 999, 999) if tolls[0] % 2 else tuple(tolls))"),
    ),
    "a cheap rule wins": ("shortcut", _generating(_DRAW, "return Road(tuple(sorted(tolls)))")),
    "its levels are the same": ("flat", changed(_COUNT, "8")),
    "its levels fall": ("flat", changed(_COUNT, "max(4, 60 - 6 * difficulty)")),
    "its levels differ and do not rise": (
        "flat",
        _generating(_DRAW, "return Road(tuple(tolls[-8:]))"),
    ),
    "its problems repeat": (
        "duplicates",
        _generating("rng = Random(rng.randrange(12))", _GENERATE),
    ),
    "its problems are not seeded": ("nondeterministic", _generating("rng = Random()", _GENERATE)),
    "its problems do not survive JSON": ("json", _generating(_DRAW, "return Road(tolls)")),
    "its generator hangs": ("slow", _generating("while params.count > 12: pass", _GENERATE)),
    "it does not import": ("load", changed("import Field", "import Feld")),
}
