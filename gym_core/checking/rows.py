"""The faults of a data set's rows, each named by its line."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple, TypeVar

from gym_core.checking import copies
from gym_core.checking.trial import FEWEST, Fault, Levels, Trial, shown
from gym_core.contracts.dataset import Dataset
from gym_core.contracts.verdict import Verdict
from gym_core.errors import RunError, Unsolved
from gym_core.parse import answers
from gym_core.problems.rows import question_key
from gym_core.records.rates import share_interval

T = TypeVar("T")

_OFTEN, _SURELY_OFTEN = 0.35, 0.27  # one of four balanced choices is neither
_TRIED, _SAMPLE, _BATCH, _MOST_COMPARED = 3, 256, 200, 2000
_MOST_COPIED, _MOST_NAMED = 5000, 20_000
_MOSTLY = 0.8
_LETTER = re.compile(r"\(?([A-J])\)?\.?")


class _Reading(NamedTuple):
    gold: str | None
    flaw: str | None
    key: int
    """Of the whole conversation, with any options."""
    shows_options: bool | None
    """None unless the gold answer is a letter."""


def unread(trial: Trial, levels: Levels) -> None:
    if bad := _dataset(trial).table.bad_rows:
        trial.report("unread", 0, f"{_rows(len(bad))} cannot be used", rows=bad)


def golds(trial: Trial, levels: Levels) -> None:
    """Read every row once, for the faults of its gold answer, and those that rows have together."""
    dataset, keys = _dataset(trial), array("q")
    common: Counter[str] = Counter()
    flaws: dict[int, str] = {}
    letters, lacking = 0, dict[int, str]()
    for row, reading in enumerate(_in_workers(dataset, range(dataset.table.size), _reading)):
        if isinstance(reading, RunError):
            reading = _Reading(None, str(reading), row, None)
        keys.append(reading.key)
        letters += reading.shows_options is not None
        if reading.shows_options is False:
            lacking[row] = f"the answer is {reading.gold}, and the prompt has no such option"
        if reading.flaw:
            flaws[row] = reading.flaw
        elif reading.gold and (reading.gold in common or len(common) < 100_000):
            common[reading.gold] += 1
    if dataset.answers_are_programs and "reference" in trial.subject.faults:
        flaws |= _failing_programs(dataset)
    if flaws:
        trial.findings.pop("reference", None)  # one from the few drawn rows, which names no line
        what = "a solution that fails its own tests"
        if not dataset.answers_are_programs:
            what = "a gold answer that cannot be read, or that refuses itself"
        _report(trial, "reference", f"{_rows(len(flaws))} with {what}", flaws)
    _options(trial, lacking, letters)
    _repeats(trial, keys)
    if not dataset.answers_are_programs:
        _common_answers(trial, [gold for gold, n in common.most_common(_TRIED) if n > 1])


def copying(trial: Trial, levels: Levels) -> None:
    """Report rows that pay a copy of the question. A word counts only if it is often paid."""
    dataset = _dataset(trial)
    rows = sorted(_sample(trial, _MOST_COPIED))
    by_kind: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for row, paid in zip(rows, _in_workers(dataset, rows, _paid_copies), strict=True):
        for kind, answer in () if isinstance(paid, RunError) else paid.items():
            by_kind[kind][row] = f"{shown(answer)} is paid"
    found = by_kind.pop("a formula", {})
    kind, most = max(by_kind.items(), key=lambda each: len(each[1]), default=("", {}))
    if len(rows) < FEWEST or len(most) <= max(len(found), _OFTEN * len(rows)):
        kind, most = "a formula", found
    if most:
        tried = f"{len(rows):,} {'sampled ' * (len(rows) < dataset.table.size)}rows"
        message = f"copying the question ({kind}) is paid on {len(most):,} of {tried}"
        _report(trial, "copied", message, most)


def _failing_programs(dataset: Dataset[Any]) -> dict[int, str]:
    """Grade as in training, a row at a time, since each program has a time limit of its own."""

    def failure(row: int) -> str | None:
        problem = dataset.load(dataset.table.row(row)[1])
        response = dataset.reference(problem)
        return None if response is None else _refusal(dataset.score(problem, response))

    assert dataset.isolation
    failures = enumerate(dataset.isolation.each(failure, range(dataset.table.size)))
    return {row: cause for row, cause in failures if cause}


def _options(trial: Trial, lacking: Mapping[int, str], letters: int) -> None:
    """Report letters as answers with no options shown. A few are more likely names of points."""
    dataset = _dataset(trial)
    size, elsewhere = dataset.table.size, dataset.unshown_options()
    if lacking and (letters >= _MOSTLY * size or len(lacking) >= max(FEWEST, size / 20)):
        message = f"{_rows(len(lacking))} with a letter for an answer, and no options in the prompt"
        _report(trial, "options", "; ".join(filter(None, (message, elsewhere))), lacking)
    elif elsewhere:
        message = f"the answers point to options that the prompts lack; {elsewhere}"
        trial.report("options", 0, message)


def _repeats(trial: Trial, keys: Sequence[int]) -> None:
    dataset = _dataset(trial)
    repeated = {key for key, following in pairwise(sorted(keys)) if key == following}
    firsts: dict[int, int] = {}
    pairs = [
        (first, row)
        for row, key in enumerate(keys)
        if key in repeated and (first := firsts.setdefault(key, row)) != row
    ]
    if not pairs:
        return

    def report(fault: Fault, message: str, found: Sequence[tuple[int, int]]) -> None:
        causes = {row: f"it repeats {_place(dataset, first)}" for first, row in found[:_MOST_NAMED]}
        example = " and ".join(_place(dataset, row) for row in found[0])
        _report(trial, fault, f"{message}, as at {example}", causes)

    repeat = "repeat" if pairs[1:] else "repeats"
    report("duplicates", f"{_rows(len(pairs))} {repeat} an earlier question", pairs)
    sides = (_in_workers(dataset, side, _gold) for side in zip(*pairs, strict=True))
    differing = [
        (pair, later)
        for pair, earlier, later in zip(pairs, *sides, strict=True)
        if isinstance(later, str) and later != earlier
    ]
    conflicts = [
        pair for pair, gold in differing[:_MOST_COMPARED] if not _wins(dataset, pair[0], gold)
    ]
    if conflicts:
        some = "at least " * (len(differing) > _MOST_COMPARED)
        message = f"{some}{_rows(len(conflicts))} with another answer to an earlier question"
        report("conflicts", message, conflicts)


def _common_answers(trial: Trial, common: Sequence[str]) -> None:
    """Report an answer that is often right. It is graded, so other spellings count too."""
    rows = _sample(trial, _SAMPLE)
    for gold in common if len(rows) >= FEWEST else ():
        wins = sum(_wins(_dataset(trial), row, gold) for row in rows)
        if wins / len(rows) > _OFTEN or share_interval(wins, len(rows))[0] > _SURELY_OFTEN:
            message = f"the answer {shown(gold)} is right on {wins} of {len(rows)} rows"
            trial.report("guessable", 0, message)
            return


def _wins(dataset: Dataset[Any], row: int, answer: str) -> bool:
    return dataset.score(dataset.table.row(row)[1], answers.wrap(answer)).correct


def _in_workers(
    dataset: Dataset[Any], rows: Sequence[int], function: Callable[[Dataset[Any], Any], T]
) -> Iterator[T | RunError]:
    """Yield the function's result for each row's problem, or the error that stopped it."""
    isolation = dataset.isolation
    assert isolation

    def results(batch: Sequence[int]) -> list[T | RunError]:
        problems = [dataset.table.row(row)[1] for row in batch]
        try:
            return list(isolation.make("on this row", _applied, function, problems))
        except RunError as error:
            return [error] if len(batch) == 1 else [results([row])[0] for row in batch]

    batches = (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))
    for batch in isolation.each(results, batches):
        yield from batch


def _applied(
    dataset: Dataset[Any], function: Callable[[Dataset[Any], Any], T], batch: Sequence[Any]
) -> list[T]:
    return [function(dataset, dataset.load(data)) for data in batch]


def _gold(dataset: Dataset[Any], problem: Any) -> str | None:
    try:
        return dataset.solve(problem)
    except Unsolved:
        return None


def _reading(dataset: Dataset[Any], problem: Any) -> _Reading:
    earlier = [message["content"] for message in dataset.context(problem)]
    key = question_key(text := "\n".join([*earlier, dataset.prompt(problem)]))
    try:
        gold, flaw = dataset.solve(problem), dataset.flaw(problem)
    except Unsolved as error:
        return _Reading(None, str(error), key, None)
    if gold is None or dataset.answers_are_programs:
        return _Reading(gold, flaw, key, None)
    if not flaw:
        response = dataset.worked(problem) or answers.wrap(gold)
        refusal = _refusal(dataset.score(problem, response))
        flaw = refusal and f"{shown(gold)} is {refusal}"
    letter = _LETTER.fullmatch(gold)
    shows = all(_names(text, each) for each in ("A", "B", letter[1])) if letter else None
    return _Reading(gold, flaw, key, shows)


def _names(text: str, letter: str) -> bool:
    small = letter.lower()
    return bool(re.search(rf"(?<![A-Za-z])(?:{letter}(?![A-Za-z])|{small} ?[.)])", text))


def _paid_copies(dataset: Dataset[Any], problem: Any) -> dict[str, str]:
    """Return the copied answers that are right, by their kind."""
    gold, question = _gold(dataset, problem) or "", dataset.prompt(problem)
    if _LETTER.fullmatch(gold):  # to name an option is to copy it
        return {}
    tried = [*copies.parts(question).items()]
    tried += [("a formula", formula) for formula in copies.formulas(question, gold)]
    distinct = {answer for _, answer in tried}
    paid = {each for each in distinct if dataset.score(problem, answers.wrap(each)).correct}
    return {kind: answer for kind, answer in tried if answer in paid}


def _refusal(verdict: Verdict) -> str | None:
    return None if verdict.correct else ": ".join(filter(None, (verdict.status, verdict.message)))


def _report(trial: Trial, fault: Fault, message: str, causes: Mapping[int, str]) -> None:
    dataset = _dataset(trial)
    rows = [f"{_place(dataset, row)}: {causes[row]}" for row in sorted(causes)[:_MOST_NAMED]]
    trial.report(fault, 0, message, rows=rows)


def _sample(trial: Trial, most: int) -> list[int]:
    size = _dataset(trial).table.size
    return Random(trial.subject.seed).sample(range(size), min(size, most))


def _dataset(trial: Trial) -> Dataset[Any]:
    assert isinstance(trial.environment, Dataset)
    return trial.environment


def _place(dataset: Dataset[Any], row: int) -> str:
    return dataset.table.row(row)[0]


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count > 1)}"
