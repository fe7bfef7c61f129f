"""Run every inspection on an environment, in workers of the checker's own."""

from collections.abc import Callable
from functools import partial

from gym_core.checking import episodes, inspections, judges, rows
from gym_core.checking.trial import (
    FAULTS,
    Fault,
    Halted,
    LevelResult,
    Levels,
    Result,
    Subject,
    Trial,
    solved,
)
from gym_core.contracts.dataset import Dataset
from gym_core.episodes.starting import has_own_verifier
from gym_core.workers.confinement import Confinement
from gym_core.workers.limits import Limits
from gym_core.workers.pool import Pool

_ANY_ANSWER: set[Fault] = {"raises", "hangs", "executes"}
Step = tuple[Callable[[Trial, Levels], None], set[str]]
"""An inspection, with the faults that it can find."""
_DUPLICATES: Step = (inspections.duplicates, {"duplicates"})
_GROWTH: Step = (inspections.growth, {"flat"})
_REFERENCES: Step = (inspections.references, {"reference", *_ANY_ANSWER})
_EXECUTION: Step = (inspections.execution, {*_ANY_ANSWER})
_ANSWERS: list[Step] = [
    (inspections.spoiling, {"spoiled", *_ANY_ANSWER}),
    (inspections.spelling, {"spelling", *_ANY_ANSWER}),
    (inspections.guessing, {"guessable", "credit", *_ANY_ANSWER}),
    (inspections.leaking, {"leak"}),
    (inspections.declared, {"shortcut", *_ANY_ANSWER}),
]
_HEDGING: Step = (inspections.hedging, {"hedging", "credit", *_ANY_ANSWER})
_ROBUSTNESS: Step = (inspections.robustness, {*_ANY_ANSWER})
_ROWS: list[Step] = [
    (rows.unread, {"unread"}),
    (rows.golds, {"duplicates", "conflicts", "reference", "guessable", "options"}),
]
_COPYING: Step = (rows.copying, {"copied"})
_JUDGING: Step = (judges.inspect, {"fooled", "reference", "raises"})
_EPISODES: Step = (episodes.inspect, {"guessable", "credit", "nondeterministic", *_ANY_ANSWER})


class Checker:
    """Checks one environment at a time, and keeps its workers for the next until closed."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._ordinary = self._new_pools(None)

    def check(self, subject: Subject) -> Result:
        """Run the inspections. Raise `InputError` if the environment cannot be built."""
        trial, wanted = Trial(subject, self._limits), set(subject.faults)
        # What runs in the sandbox may leave anything behind in a worker, so it gets new ones.
        own = self._new_pools(trial.confinement) if trial.confinement else []
        trial.pool, *others = own or self._ordinary
        try:
            levels, cut_short = inspections.draw(trial), False
            for inspect, finds in self._steps(trial, others):
                if wanted & finds:
                    try:
                        inspect(trial, levels)
                    except Halted:
                        cut_short = True
        finally:
            for pool in own:
                pool.close()
        return Result(
            subject.spec.name,
            tuple(trial.findings[each] for each in FAULTS if each in wanted & set(trial.findings)),
            any(case.reference is not None for cases in levels.values() for case in cases),
            tuple(_by_level(trial, levels, level, cut_short) for level in trial.levels),
        )

    def close(self) -> None:
        for pool in self._ordinary:
            pool.close()

    def _steps(self, trial: Trial, others: list[Pool]) -> list[Step]:
        new = partial(self._new_pool, trial.confinement)
        determinism = partial(inspections.determinism, others=others, new=new)
        repeating: Step = (determinism, {"nondeterministic"})
        is_data = isinstance(trial.environment, Dataset)
        drawing = [] if is_data else [_DUPLICATES, _GROWTH]
        if trial.environment.waits_to_verify:  # each of its verdicts costs a call
            return [*(_ROWS[:1] if is_data else drawing), _JUDGING]
        playing = [_EPISODES] if trial.environment.simulator else []
        if playing and not has_own_verifier(trial.environment):  # its plan is no answer to spoil
            return [*drawing, _REFERENCES, repeating, _EXECUTION, *playing]
        if isinstance(trial.environment, Dataset):  # it has no generator, and its golds are given
            of_text = [_COPYING, _EXECUTION, _HEDGING, _ROBUSTNESS]
            return _ROWS if trial.environment.answers_are_programs else [*_ROWS, *of_text]
        answering = [*_ANSWERS, _HEDGING, _ROBUSTNESS]
        return [*drawing, _REFERENCES, repeating, _EXECUTION, *answering, *playing]

    def _new_pools(self, confinement: Confinement | None) -> list[Pool]:
        return [self._new_pool(confinement, hash_seed) for hash_seed in range(3)]

    def _new_pool(self, confinement: Confinement | None, hash_seed: int = 0) -> Pool:
        return Pool(1, self._limits.memory_mb, hash_seed, confinement)


def _by_level(trial: Trial, levels: Levels, level: int, cut_short: bool) -> LevelResult:
    """Return a level's result, which is `unchecked` if some inspection never came to it."""
    found = trial.faults[level] & set(trial.subject.faults)
    faults, rules = tuple(each for each in FAULTS if each in found), trial.rules.get(level, {})
    whole = not cut_short and solved(levels.get(level, ()))
    return LevelResult(
        level, "failed" if faults else "passed" if whole else "unchecked", faults, rules
    )
