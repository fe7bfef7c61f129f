"""The base of an environment that generates its problems, or reads a benchmark's own."""

import json
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Literal, Self, TypeVar

from pydantic import Field, model_validator

from gym_core import Environment, InputError, Params, Settings, Task, Unreadable
from gym_core_families.paths import AbsolutePath

ParamsT = TypeVar("ParamsT", bound=Params)
ProblemT = TypeVar("ProblemT")
Split = Literal["train", "validation", "test"]
PATH = ("settings", "path")


class Source(Settings):
    distribution: Literal["in", "out"] = Field("in", description="Of generated problems.")
    path: AbsolutePath = Field(None, description="The official data, in place of ours.")
    split: Split | None = Field(
        None, description="Of the official data. By default train, and test for a benchmark."
    )

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key[0] == "path"

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.path and self.distribution == "out":
            raise ValueError("`distribution` is for generated problems; with a path, give `split`")
        if self.split and not self.path:
            raise ValueError("`split` is for the official data, so give its `path` too")
        return self


class WithOfficial(Environment[ParamsT, ProblemT]):
    """With the setting `path`, it has one level, which holds the official problems."""

    benchmark_split: ClassVar[Split] = "test"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._splits: dict[Split, Sequence[ProblemT]] = {}
        if path := self.settings.path:
            vars(self)["max_difficulty"] = 0
            if not Path(path).exists():
                raise InputError(f"{path} does not exist", PATH)

    @abstractmethod
    def invent(self, params: ParamsT, rng: Random) -> ProblemT: ...

    @abstractmethod
    def read(self, path: Path, split: Split) -> Sequence[ProblemT]: ...

    def generate(self, params: ParamsT, rng: Random) -> ProblemT:
        if self.settings.path:
            return rng.choice(self._official(self.settings.split or "train"))
        return self.invent(params, rng)

    def benchmark(self) -> Iterator[tuple[Task, ProblemT]]:
        if not self.settings.path:
            raise InputError("is required for a benchmark of the official problems", PATH)
        for index, problem in enumerate(
            self._official(self.settings.split or self.benchmark_split)
        ):
            yield self.task(split="benchmark", index=index), problem

    def _official(self, split: Split) -> Sequence[ProblemT]:
        if split not in self._splits:
            path = Path(self.settings.path)
            try:
                problems = self.read(path, split)
            except (
                KeyError,
                IndexError,
                TypeError,
                ValueError,
                AttributeError,
                Unreadable,
            ) as error:
                reason = f"{path} is not in the official format: {error!r:.200}"
                raise InputError(reason, PATH) from None
            if not problems:
                raise InputError(f"{path} has no problems in its split {split}", PATH)
            self._splits[split] = problems
        return self._splits[split]


def required(path: Path, *names: str) -> Path:
    """Return the first of these files that the folder has."""
    for name in names:
        if (path / name).exists():
            return path / name
    raise InputError(f"{path} has no {names[0]}", PATH)


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"{file} is not JSON: {error}") from None


def read_lines(file: Path) -> Iterator[Any]:
    """Yield the value on each line of a JSON Lines file."""
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield from [json.loads(line)] if line.strip() else ()
            except ValueError as error:
                raise InputError(f"{file}, line {number}, is not JSON: {error}") from None
