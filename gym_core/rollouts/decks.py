"""Which of a data set's rows are held out, and which are left to train on."""

from array import array
from collections.abc import Collection, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from gym_core.contracts.dataset import Dataset, dealt
from gym_core.contracts.task import Task
from gym_core.errors import InputError

HELD_OUT_ONE_IN = 5
"""At most this share of a set that is trained on is held out."""


def held_out_tasks(
    dataset: Dataset[Any], levels: range, wanted: int, seed: int, *, trained: bool
) -> list[Task]:
    """Rows with distinct questions, from each level in turn."""
    table, seen = dataset.table, set[int]()

    def of_level(level: int) -> list[Task]:
        rows, tasks = table.levels[level + dataset.span[0]], list[Task]()
        most = min(wanted, len(rows) // HELD_OUT_ONE_IN if trained else len(rows))
        most = max(most, level == levels[0])
        for index in range(len(rows)):
            if len(tasks) >= most:
                break
            row = dealt(rows, index, seed, "eval", dataset.id, level)
            if table.keys[row] not in seen:
                seen.add(table.keys[row])
                tasks.append(Task(dataset.id, level, {"row": row}, row))
        return tasks

    turns = chain.from_iterable(zip_longest(*map(of_level, levels)))
    return sorted(islice(filter(None, turns), wanted), key=lambda task: task.level or 0)


class Deck:
    """A data set's rows, less those whose question is evaluated on."""

    def __init__(self, dataset: Dataset[Any], reserved: Collection[int]) -> None:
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
        """The nearest that has rows."""
        levels = (each for each, rows in enumerate(self._levels) if rows)
        return level if self._levels[level] else min(levels, key=lambda each: abs(each - level))

    def task(self, level: int, index: int, seed: int, split: str) -> Task:
        level = self.level_near(level)
        row = dealt(self._levels[level], index, seed, split, self._id, level)
        return Task(self._id, level, {"row": row}, index)
