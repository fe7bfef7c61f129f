"""A data set's rows: their table, levels and keys, and the order in which they are dealt."""

import json
import logging
import os
import re
from array import array
from collections.abc import Collection, Iterator, Sequence
from hashlib import blake2b
from random import Random
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from gym_core.contracts.task import Task, derive_seed
from gym_core.errors import InputError
from gym_core.problems.seeding import Ladder

if TYPE_CHECKING:
    from gym_core.contracts.dataset import Dataset

log = logging.getLogger(__name__)

_MOST_LEVELS, _BINS = 100, 20
_NAMED = 20
_SYSTEM_PROMPTS = 4  # a question may be asked under this many, and still be one question
_NO_MEANING = re.compile(r"[\s$]++")


class Table:
    """The rows wait in a temporary file, so a million take 25 MB, and later edits reach none."""

    def __init__(self, dataset: "Dataset[Any]") -> None:
        self._id = dataset.id
        self._file = TemporaryFile()  # noqa: SIM115
        self._starts, difficulties = array("q", [0]), array("d")
        self.keys = array("q")
        """The key of each row's question."""
        self.bad_rows: list[str] = []
        """The place of each row that was left out, and the cause."""
        digest, dump = blake2b(digest_size=8), dataset._json.adapter.dump_python
        with_system = array("q")
        for found in dataset.read():
            if isinstance(found, InputError):
                self.bad_rows.append(str(found))
                continue
            where, problem, difficulty = found
            data = json.dumps(dumped := dump(problem, mode="json"))
            identity = dataset.identity(dumped)
            kept = data if identity is dumped else json.dumps(identity)
            digest.update(f"{float(difficulty)}{kept}".encode())
            written = self._file.write(f"[{json.dumps(where)},{data}]".encode())
            self._starts.append(self._starts[-1] + written)
            key, whole_key = question_keys(dataset, problem)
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
        """The rows of each level."""
        for row, difficulty in enumerate(difficulties):
            self.levels[ranks[difficulty]].append(row)

    def __del__(self) -> None:
        self._file.close()

    def row(self, number: int) -> tuple[str, Any]:
        """Return where the row was read, and its problem as JSON."""
        start, end = self._starts[number : number + 2]
        where, data = json.loads(os.pread(self._file.fileno(), end - start, start))
        return where, data

    def pick(self, level: int, row: int | None, rng: Random) -> Any:
        """Return the JSON of this row's problem, or with no row, of a random one of the level."""
        if row is not None and row >= self.size:
            raise InputError(f"{self._id} has {self.size:,} rows, so none numbered {row}")
        return self.row(rng.choice(self.levels[level]) if row is None else row)[1]


class RowLadder(Ladder):
    """A data set's levels. A task that names no row is dealt one."""

    reads_rows = True
    _environment: "Dataset[Any]"

    def every_row(self) -> Iterator[Task]:
        """Yield a task for each row. A benchmark may lack only the rows that `bad_rows` allows."""
        dataset = self._environment
        if len(bad := dataset.table.bad_rows) > (getattr(dataset.settings, "bad_rows", None) or 0):
            raise InputError(
                f"{dataset.id} is scored whole, so mend its file, or set `bad_rows: {len(bad)}` to "
                f"score it without {_listed(bad)}"
            )
        levels = dataset.table.levels[dataset.span[0] : dataset.span[1] + 1]
        for row, level in sorted((row, level) for level, rows in enumerate(levels) for row in rows):
            yield dataset.task(level, {"row": row}, split="benchmark", index=row)

    def _last_level(self) -> int:
        id, first = self._environment.id, self._environment.span[0]
        if first > (last := len(self._environment.table.levels) - 1):
            raise InputError(f"{id} has levels 0 to {last}, not {first}", ("levels",))
        return last

    def _at(self, params: Any, seed: int, split: str, index: int) -> Any:
        if params.row is not None:
            return params
        id, levels = self._environment.id, self._environment.table.levels
        if params.level >= len(levels):
            raise InputError(f"{id} has no level {params.level}")
        row = dealt(levels[params.level], index, seed, split, id, params.level)
        return type(params)(level=params.level, row=row)


class Deck:
    """A data set's rows, less those whose question is evaluated on."""

    def __init__(self, dataset: "Dataset[Any]", reserved: Collection[int]) -> None:
        table, first = dataset.table, dataset.span[0]
        levels = table.levels[first : first + dataset.highest_level + 1]
        self._id, self.rows, self.digest = dataset.id, table.size, table.digest
        self.bad_rows = len(table.bad_rows)
        self._levels: list[Sequence[int]] = [
            array("i", (row for row in rows if table.keys[row] not in reserved)) for rows in levels
        ]
        self.size = sum(map(len, self._levels))
        self.left_out = sum(map(len, levels)) - self.size
        if not self.size:
            raise InputError(
                f"every row of {dataset.id} is in an evaluation set, so none is left to train on"
            )

    def level_near(self, level: int) -> int:
        """Return the nearest level that has rows."""
        levels = (each for each, rows in enumerate(self._levels) if rows)
        return level if self._levels[level] else min(levels, key=lambda each: abs(each - level))

    def task(self, level: int, index: int, seed: int, split: str) -> Task:
        level = self.level_near(level)
        row = dealt(self._levels[level], index, seed, split, self._id, level)
        return Task(self._id, level, {"row": row}, index)


def _listed(bad_rows: Sequence[str]) -> str:
    count, lines = len(bad_rows), list(bad_rows[:_NAMED])
    if count > _NAMED:
        lines.append(f"and {count - _NAMED:,} more, which `gym-core check --json` names")
    return "\n  ".join([f"{count:,} bad row{'s' * (count > 1)}:", *lines])


def _ranks(difficulties: Sequence[float]) -> dict[float, int]:
    """Return each difficulty's level. Too many values, such as pass rates, go into equal bins."""
    values = sorted(set(difficulties))
    bins = len(values) if len(values) <= _MOST_LEVELS else _BINS
    return {value: rank * bins // len(values) for rank, value in enumerate(values)}


def question_keys(dataset: "Dataset[Any]", problem: Any) -> tuple[int, int]:
    """Return the keys of a row's conversation, without and with its system message."""
    asked, context = dataset.asked(problem), dataset.context(problem)
    turns = [message["content"] for message in context if message["role"] != "system"]
    key = question_key("\0".join([*turns, asked]))
    if len(turns) == len(context):
        return key, key
    return key, question_key("\0".join([*(message["content"] for message in context), asked]))


def question_key(question: str) -> int:
    """Hash a question without its case, white space, dollar signs and Unicode form."""
    text = _NO_MEANING.sub("", question if question.isascii() else normalize("NFKC", question))
    digest = blake2b(text.casefold().encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def dealt(rows: Sequence[int], index: int, *stream: str | int) -> int:
    """Return row number `index` of an endless deal, in which each epoch has a new order.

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
