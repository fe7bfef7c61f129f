"""The faults that a data set can have as a whole. Every row is read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import Any

from gym_core.checking.trial import FEWEST, Levels, Trial, shown
from gym_core.contracts.dataset import Dataset
from gym_core.errors import RunError, Unsolved
from gym_core.parse import answers
from gym_core.records.rates import share_interval

_OFTEN, _SURELY_OFTEN = 0.35, 0.27  # one of four balanced choices is neither
_TRIED, _SAMPLE, _BATCH, _MOST_COMPARED = 3, 256, 500, 2000


def inspect(trial: Trial, levels: Levels) -> None:
    dataset = trial.environment
    assert isinstance(dataset, Dataset)
    _repeats(trial, dataset)
    golds: Counter[str] = Counter()
    flaws: list[tuple[int, str]] = []
    for row, (gold, flaw) in enumerate(_read(dataset, range(dataset.table.size))):
        if flaw:
            flaws.append((row, flaw))
        elif gold and (gold in golds or len(golds) < 100_000):
            golds[gold] += 1
    if flaws:
        places = _places(dataset, [row for row, _ in flaws])
        message = f"{len(flaws):,} gold answers cannot be read, at {places}. First, {flaws[0][1]}"
        trial.report("reference", 0, message)
    _common_answers(trial, dataset, [gold for gold, n in golds.most_common(_TRIED) if n > 1])


def _repeats(trial: Trial, dataset: Dataset[Any]) -> None:
    keys = sorted(dataset.table.keys)
    repeated = {key for key, following in pairwise(keys) if key == following}
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for row, key in enumerate(dataset.table.keys):
        if key in repeated:
            groups[key].append(row)
    if not groups:
        return
    pairs = [(first, row) for first, *others in groups.values() for row in others]
    message = f"{len(pairs):,} rows repeat an earlier question, as at {_places(dataset, pairs[0])}"
    trial.report("duplicates", 0, message)
    golds = [[*_read(dataset, side)] for side in zip(*pairs, strict=True)]
    differing = [
        (pair, b) for pair, (a, _), (b, _) in zip(pairs, *golds, strict=True) if b and a != b
    ]
    conflicts = [
        pair for pair, gold in differing[:_MOST_COMPARED] if not _wins(dataset, pair[0], gold)
    ]
    if conflicts:
        some = "at least " * (len(differing) > _MOST_COMPARED)
        message = f"{some}{len(conflicts):,} rows give an earlier question another answer, as at "
        trial.report("conflicts", 0, message + _places(dataset, conflicts[0]))


def _common_answers(trial: Trial, dataset: Dataset[Any], golds: Sequence[str]) -> None:
    """Tried on a sample, so that a gold answer's other spellings count too."""
    size = dataset.table.size
    rows = Random(trial.subject.seed).sample(range(size), min(size, _SAMPLE))
    for gold in golds if size >= FEWEST else ():
        wins = sum(_wins(dataset, row, gold) for row in rows)
        if wins / len(rows) > _OFTEN or share_interval(wins, len(rows))[0] > _SURELY_OFTEN:
            message = f"the answer {shown(gold)} is right on {wins} of {len(rows)} rows"
            trial.report("guessable", 0, message)
            return


def _wins(dataset: Dataset[Any], row: int, answer: str) -> bool:
    return dataset.score(dataset.table.row(row)[1], answers.wrap(answer)).correct


def _read(dataset: Dataset[Any], rows: Sequence[int]) -> Iterator[tuple[str | None, str | None]]:
    """Each one's gold answer and flaw, from a worker."""
    assert dataset.isolation
    for start in range(0, len(rows), _BATCH):
        batch = [dataset.table.row(row)[1] for row in rows[start : start + _BATCH]]
        try:
            yield from dataset.isolation.make("on the gold answers", _golds, batch)
        except RunError as error:
            yield from [(None, str(error))] * len(batch)


def _golds(dataset: Dataset[Any], batch: Sequence[Any]) -> list[tuple[str | None, str | None]]:
    found: list[tuple[str | None, str | None]] = []
    for problem in map(dataset.load, batch):
        try:
            found.append((dataset.solve(problem), dataset.flaw(problem)))
        except Unsolved as error:
            found.append((None, str(error)))
    return found


def _places(dataset: Dataset[Any], rows: Sequence[int]) -> str:
    return " and ".join(dataset.table.row(row)[0] for row in rows[:3]) + ", …" * (len(rows) > 3)
