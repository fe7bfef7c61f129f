"""The contract of an environment whose problems are the rows of a file."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from random import Random
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, final

from pydantic import Field

from gym_core.contracts.environment import Environment
from gym_core.contracts.settings import Params
from gym_core.contracts.task import Task
from gym_core.errors import InputError
from gym_core.problems.rows import RowLadder, Table

ProblemT = TypeVar("ProblemT")


class Place(Params):
    level: int = Field(0, ge=0, description="The rank of the row's difficulty.")
    row: int | None = Field(None, ge=0, description="The row, from 0; by default, the next.")


class Row(NamedTuple, Generic[ProblemT]):
    where: str
    """For messages, as in `train.csv, line 7`."""
    problem: ProblemT
    difficulty: float = 0.0


class Dataset(Environment[Place, ProblemT]):
    """Subclass `Dataset[MyProblem]`, and give `read` in place of `params` and `generate`.

    The core deals the rows out in epochs, and keeps those that are evaluated on out of training.
    The lowest difficulty is level 0, the next level 1, and so on.
    """

    sampling: Mapping[str, float] = {}
    """As a benchmark: the `samples`, `temperature` and `top_p` to use unless the config says."""
    answers_are_programs: ClassVar[bool] = False
    """`check` then runs each row's solution, and tries none of the answers that suit text."""

    @abstractmethod
    def read(self) -> Iterable[Row[ProblemT] | InputError]:
        """Yield every row, in order. It is called once, and never in a worker.

        Raise `InputError` to refuse the file. Yield one, which names the row's place, to leave a
        row out. A benchmark may lose only as many as a setting `bad_rows` allows.
        """

    def asked(self, problem: ProblemT) -> str:
        """Return the text by which a row is matched with those that are evaluated on."""
        return self.prompt(problem)

    def identity(self, data: Any) -> Any:
        """Return the part of a problem's JSON that must not change before a run resumes."""
        return data

    def flaw(self, problem: ProblemT) -> str | None:
        """For `check`: why this row's gold answer cannot be read, if so."""
        return None

    def unshown_options(self) -> str | None:
        """For `check`: say where the file has options that no prompt shows, if it has."""
        return None

    def params(self, difficulty: int) -> Place:
        return Place(level=difficulty)

    def generate(self, params: Place, rng: Random) -> ProblemT:
        return self.complete(self.load(self.table.pick(params.level, params.row, rng)))

    def benchmark(self) -> Iterator[tuple[Task, ProblemT]]:
        """Every row, in the order of the file."""
        return ((task, self.problem(task)) for task in self._ladder.every_row())

    @final
    @cached_property
    def table(self) -> Table:
        """The rows that `read` gave. The core makes it on first use."""
        return Table(self)

    @cached_property
    def _ladder(self) -> RowLadder:
        return RowLadder(self)
