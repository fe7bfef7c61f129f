"""SCALER's environments. Each is an attribute of this module, made on first use."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from random import Random
from typing import Any, ClassVar

from pydantic import Field

from gym_core import InputError, Unreadable, Verdict, parse
from gym_core_data.code.sandbox import sandbox
from gym_core_data.scaler import entries, running
from gym_core_data.scaler.compiling import require_compiler
from gym_core_families.paths import PathOrVariable
from gym_core_families.upstream import OnUpstreamLevels, Rung

_ATTEMPTS = 16
_TOLERANCE = Fraction(1, 10_000)
_INTEGER = re.compile(r"-?[0-9]{1,4000}")
_DECIMAL = re.compile(r"-?[0-9]{1,4000}(?:\.[0-9]{0,400})?(?:[eE][-+]?[0-9]{1,3})?")
_PROMPT = """\
{description}

The instance to solve:
{instance}

What to find:
{instruction}

Work out the result for this one instance. Do not write a program, and pass over anything above \
about reading input or about several test cases. {form}"""
_CLOSE = "A number that is not whole must be right to 4 decimal places."
_FORMS = {
    "number": f"Give the number. {_CLOSE}",
    "array": f"Give all the numbers of the output in order, with spaces between. {_CLOSE}",
}


class FileSettings(PathOrVariable):
    variable = entries.VARIABLE
    path: str | None = Field(
        None, validate_default=True, description=f"SCALER's file; by default, {entries.VARIABLE}."
    )

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key == ("path",)


@dataclass(frozen=True)
class Instance:
    shown: str
    """The generator's own description of the input, by the names that the statement uses."""
    output: str


class ScalerEnvironment(OnUpstreamLevels[Instance]):
    """A contest problem of SCALER's, whose answer is what two accepted solutions both print."""

    Settings = FileSettings
    upstream: ClassVar[str]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not (path := self.settings.path):
            raise InputError(
                "SCALER's environments need its file: clone https://github.com/ALEX-nlp/SCALER, "
                f"and name one of SCALER-data/train/*.json in {entries.VARIABLE} or in the "
                "setting `path`"
            )
        if not (entry := entries.entries(path).get(self.upstream)):
            raise InputError(f"{path} has no entry for {entries.PREFIX}{self.upstream}")
        self._entry = entry
        vars(self)["max_difficulty"] = len(entry["difficulty_dict"]) - 1
        sandbox(running.SETTINGS)
        if running.CPP in entry["solutions"]["language"]:
            require_compiler()

    def generate(self, params: Rung, rng: Random) -> Instance:
        if (scale := self._entry["difficulty_dict"].get(str(params.level))) is None:
            raise InputError(f"{self.id} has levels 0 to {self.max_difficulty}, not {params.level}")
        if not self._entry.get("is_output_unique", True):
            raise ValueError("it has several right outputs, and nothing to tell them from others")
        sizes = {
            name: int(scale * each.get("base", 1) + each["min"])
            for name, each in self._entry["params"].items()
            if name != "difficulty"
        }
        for _ in range(_ATTEMPTS):
            try:
                return self._agreed(running.instance(self._entry, sizes, rng.getrandbits(63)))
            except running.Failed as failure:
                cause = failure
        raise ValueError(f"{_ATTEMPTS} seeds in a row gave no problem; in the last, {cause}")

    def prompt(self, problem: Instance) -> str:
        return _PROMPT.format(
            description=self._entry["logic_description"].strip(),
            instance=problem.shown,
            instruction=self._entry["instruction"].strip(),
            form=_FORMS.get(self._kind, "Give the output exactly."),
        )

    def verify(self, problem: Instance, answer: str) -> Verdict:
        expected = problem.output.split()
        if self._kind not in _FORMS or not all(map(_DECIMAL.fullmatch, expected)):
            return Verdict.exact(answer.split() == expected)
        given = _numbers(answer, alone=len(expected) == 1)
        if len(given) != len(expected):
            return Verdict.wrong("length", "the output has another count of numbers")
        return Verdict.exact(all(map(_is_close, given, expected)))

    def solve(self, problem: Instance) -> str:
        return problem.output

    @property
    def _kind(self) -> str:
        return str(self._entry.get("output_type", "number"))

    def _agreed(self, made: running.Solved) -> Instance:
        """Solutions that differ are a sign of an input that breaks the statement's rules."""
        first, *others = (" ".join(output.split()) for output in made.outputs)
        if not first:
            raise running.Failed("the output is empty")
        problem = Instance(made.shown, first)
        try:
            if all(self.verify(problem, other).correct for other in others):
                return problem
        except Unreadable:
            pass
        raise running.Failed("the solutions disagree")


def _numbers(answer: str, *, alone: bool) -> list[Fraction]:
    try:
        return [parse.number(answer)] if alone else [*map(Fraction, parse.integers(answer))]
    except Unreadable:
        return list(parse.values(answer))


def _is_close(given: Fraction, printed: str) -> bool:
    return abs(given - Fraction(printed)) <= (0 if _INTEGER.fullmatch(printed) else _TOLERANCE)


@cache
def __getattr__(name: str) -> type[ScalerEnvironment]:
    if not name.startswith(entries.CLASS_PREFIX):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    members = {"__module__": __name__, "upstream": name.removeprefix(entries.CLASS_PREFIX)}
    return type(name, (ScalerEnvironment,), {**members, "__doc__": ScalerEnvironment.__doc__})
