"""How each kind of answer does over a level's problems."""

from collections.abc import Mapping
from dataclasses import dataclass

from gym_core.checking.trial import Case, Trial

FEWEST = 8
"""A share of fewer problems says too little."""


@dataclass
class Record:
    kind: str
    case: Case
    answer: str
    """With `case`, the first try that got its best score."""
    best: float = 0.0
    tries: int = 0
    wins: int = 0
    earned: float = 0.0


class Tally:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._records: dict[str, Record] = {}

    def try_on(self, case: Case, tried: Mapping[str, str]) -> None:
        distinct = list(dict.fromkeys(tried.values()))
        verdicts = dict(zip(distinct, self._trial.grade(case, distinct), strict=True))
        for kind, answer in tried.items():
            self.add(kind, case, answer, verdicts[answer].score)

    def add(self, kind: str, case: Case, answer: str, score: float) -> None:
        record = self._records.setdefault(kind, Record(kind, case, answer))
        record.tries += 1
        record.wins += score == 1
        record.earned += score
        if score > record.best:
            record.case, record.answer, record.best = case, answer, score

    def records(self) -> list[Record]:
        """The one that earned most comes first."""
        return sorted(self._records.values(), key=lambda record: -record.earned)
