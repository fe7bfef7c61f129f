"""The contract of an environment whose problems are the rows of a file."""

import json
import logging
import os
import re
from abc import abstractmethod
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from random import Random
from tempfile import TemporaryFile
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, final
from unicodedata import normalize

from pydantic import Field

from gym_core.contracts.environment import Environment
from gym_core.contracts.settings import Params
from gym_core.contracts.task import Task, derive_seed
from gym_core.contracts.verdict import Verdict
from gym_core.errors import InputError
from gym_core.parse import answers

log = logging.getLogger(__name__)

ProblemT = TypeVar("ProblemT")
_MOST_LEVELS, _BINS = 100, 20
_NAMED = 20
_SYSTEM_PROMPTS = 4  # a question may be asked under this many, and still be one question
_NO_MEANING = re.compile(r"[\s$]++")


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

    def instruction_for(self, problem: ProblemT) -> str:
        """Return the line that follows this row's prompt."""
        return self.instruction

    def answer_in(self, problem: ProblemT, response: str) -> str:
        """Override this in place of `extract` where the form of an answer depends on the row."""
        return self.extract(response)

    def flaw(self, problem: ProblemT) -> str | None:
        """For `check`: why this row's gold answer cannot be read, if so."""
        return None

    def unshown_options(self) -> str | None:
        """For `check`: say where the file has options that no prompt shows, if it has."""
        return None

    def params(self, difficulty: int) -> Place:
        return Place(level=difficulty)

    def generate(self, params: Place, rng: Random) -> ProblemT:
        row = rng.choice(self.table.levels[params.level]) if params.row is None else params.row
        if row >= self.table.size:
            raise InputError(f"{self.id} has {self.table.size:,} rows, so none numbered {row}")
        return self.complete(self.load(self.table.row(row)[1]))

    def benchmark(self) -> Iterator[tuple[Task, ProblemT]]:
        """Every row, in the order of the file."""
        if len(bad := self.table.bad_rows) > (getattr(self.settings, "bad_rows", None) or 0):
            raise InputError(
                f"{self.id} is scored whole, so mend its file, or set `bad_rows: {len(bad)}` to "
                f"score it without {_listed(bad)}"
            )
        levels = self.table.levels[self.span[0] : self.span[1] + 1]
        for row, level in sorted((row, level) for level, rows in enumerate(levels) for row in rows):
            task = self.task(level, {"row": row}, split="benchmark", index=row)
            yield task, self.problem(task)

    @final
    @cached_property
    def table(self) -> "Table":
        """Not public."""
        return Table(self)

    @final
    def question_keys(self, problem: ProblemT) -> tuple[int, int]:
        """Not public. Return the keys of a conversation, without and with its system message."""
        asked, context = self.asked(problem), self.context(problem)
        turns = [message["content"] for message in context if message["role"] != "system"]
        key = question_key("\0".join([*turns, asked]))
        if len(turns) == len(context):
            return key, key
        return key, question_key("\0".join([*(message["content"] for message in context), asked]))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "table"}

    def _instruction(self, problem: ProblemT) -> str:
        return self.instruction_for(problem)

    def _graded(self, judge: Callable[[Any, str], Verdict], problem: Any, response: str) -> Verdict:
        if type(self).answer_in is Dataset.answer_in:
            return super()._graded(judge, problem, response)
        answers.check_length(response)
        return judge(problem, self.answer_in(problem, response))

    def _last_level(self) -> int:
        if self.span[0] >= (count := len(self.table.levels)):
            raise InputError(
                f"{self.id} has levels 0 to {count - 1}, not {self.span[0]}", ("levels",)
            )
        return count - 1

    def _is_made_here(self) -> bool:
        return True

    def _placed(self, knobs: Place, seed: int, split: str, index: int) -> Place:
        if knobs.row is not None:
            return knobs
        if knobs.level >= len(self.table.levels):
            raise InputError(f"{self.id} has no level {knobs.level}")
        row = dealt(self.table.levels[knobs.level], index, seed, split, self.id, knobs.level)
        return Place(level=knobs.level, row=row)


class Table:
    """The rows wait in a temporary file, so a million take 25 MB, and later edits reach none."""

    def __init__(self, dataset: Dataset[Any]) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._starts, difficulties = array("q", [0]), array("d")
        self.keys = array("q")
        """Of each row's question."""
        self.bad_rows: list[str] = []
        """The place of each row that was left out, and the cause."""
        digest, dump = blake2b(digest_size=8), dataset._problems.dump_python
        with_system = array("q")
        for found in dataset.read():
            if isinstance(found, InputError):
                self.bad_rows.append(str(found))
                continue
            where, problem, difficulty = found
            data = json.dumps(dumped := dump(problem, mode="json"))
            kept = (
                data if (identity := dataset.identity(dumped)) is dumped else json.dumps(identity)
            )
            digest.update(f"{float(difficulty)}{kept}".encode())
            written = self._file.write(f"[{json.dumps(where)},{data}]".encode())
            self._starts.append(self._starts[-1] + written)
            key, whole_key = dataset.question_keys(problem)
            self.keys.append(key)
            with_system.append(whole_key)
            difficulties.append(difficulty)
        self._file.flush()
        self.size, self.digest = len(self.keys), digest.hexdigest()
        if not self.size:
            but = f" but {_listed(self.bad_rows)}" if self.bad_rows else ""
            raise InputError(f"{dataset.id} has no rows{but}")
        if self.bad_rows:
            log.warning("%s leaves out %s", dataset.id, _listed(self.bad_rows))
        # Where little but the system message tells the rows apart, it is part of the question.
        if with_system != self.keys and (
            len(set(with_system)) > _SYSTEM_PROMPTS * len(set(self.keys))
        ):
            self.keys = with_system
        ranks = _ranks(difficulties)
        self.levels = [array("i") for _ in range(max(ranks.values()) + 1)]
        """Each one's rows."""
        for row, difficulty in enumerate(difficulties):
            self.levels[ranks[difficulty]].append(row)

    def __del__(self) -> None:
        self._file.close()

    def row(self, number: int) -> tuple[str, Any]:
        """Where it was read, and its problem as JSON."""
        start, end = self._starts[number : number + 2]
        where, data = json.loads(os.pread(self._file.fileno(), end - start, start))
        return where, data


def _listed(bad_rows: Sequence[str]) -> str:
    count, lines = len(bad_rows), list(bad_rows[:_NAMED])
    if count > _NAMED:
        lines.append(f"and {count - _NAMED:,} more, which `gym-core check --json` names")
    return "\n  ".join([f"{count:,} bad row{'s' * (count > 1)}:", *lines])


def _ranks(difficulties: Sequence[float]) -> dict[float, int]:
    """Values that are too many to be levels, such as pass rates, are put into equal bins."""
    values = sorted(set(difficulties))
    bins = len(values) if len(values) <= _MOST_LEVELS else _BINS
    return {value: rank * bins // len(values) for rank, value in enumerate(values)}


def question_key(question: str) -> int:
    """The same for two that differ only in case, white space, dollar signs or Unicode form."""
    text = _NO_MEANING.sub("", question if question.isascii() else normalize("NFKC", question))
    digest = blake2b(text.casefold().encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def dealt(rows: Sequence[int], index: int, *stream: str | int) -> int:
    """Row number `index` of an endless deal, in which each epoch is the rows in a new order.

    The order is a Feistel permutation, so any place in it is found at once, with nothing stored.
    """
    epoch, place = divmod(index, len(rows))
    key, half = derive_seed(*stream, epoch), max(2, (len(rows).bit_length() + 1) // 2)
    mask = (1 << half) - 1
    while True:
        left, right = place >> half, place & mask
        for turn in range(4):
            mixed = blake2b(b"%d %d %d" % (key, turn, right), digest_size=4).digest()
            left, right = right, left ^ (int.from_bytes(mixed) & mask)
        if (place := left << half | right) < len(rows):
            return rows[place]
