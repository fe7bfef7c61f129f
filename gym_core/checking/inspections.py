"""Faults of a generator, and of a verifier.

With no oracle for what is right, most of a verifier's go by how often an answer wins.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from statistics import fmean
from typing import Any

from gym_core.checking import attempts
from gym_core.checking.trial import Case, Halted, Trial, shown
from gym_core.records.rates import share_interval
from gym_core.workers.pool import Pool

Levels = Mapping[int, Sequence[Case]]

SLOW_SECONDS = 1.0
MOST_DUPLICATES = 0.25
_REPEATED = 3  # problems of each level that are made again
GUESSED = 0.25
_CONFIRMING = 4  # times the usual number of problems
_FOREIGN = 0.5
_HEDGED = 0.75
_FEWEST = 8
_BORROWED = 4  # references of a level that are tried as constants
_STRAINED = 2  # problems of each level that get the hostile answers

_Winner = tuple[str, int, int, Case, str]
"""A kind of answer, its wins and tries, and its first win."""


def draw(trial: Trial) -> Levels:
    """Each level's problems. A level that is slow or fails is the last that is tried."""
    levels: dict[int, list[Case]] = {}
    with suppress(Halted):
        for level in trial.levels:
            cases: list[Case] = []
            for index in range(trial.subject.problems // (4 if level else 1)):
                cases.append(trial.case(level, index))
                levels[level] = cases
                # The first may have paid for imports or compiling.
                seconds = [case.made.seconds for case in cases[1:]]
                if sum(seconds) > SLOW_SECONDS * max(len(seconds), 3):
                    message = f"a problem takes {fmean(seconds):.1f} s of CPU to make"
                    trial.report("slow", level, message)
                    raise Halted
    return levels


def duplicates(trial: Trial, levels: Levels) -> None:
    for level, cases in levels.items():
        distinct = len({_identity(trial, case) for case in cases})
        if len(cases) - distinct > MOST_DUPLICATES * max(len(cases), 8):
            message = f"only {distinct} of {len(cases)} problems are distinct"
            trial.report("duplicates", level, message)


def growth(trial: Trial, levels: Levels) -> None:
    """Problem number i has the same seed at every level, so the levels compare in pairs."""
    if len(levels) < 2:
        return
    *lower, top = levels
    for low in (lower[0], lower[-1]):
        pairs = list(zip(levels[low], levels[top], strict=False))
        same = sum(_identity(trial, easy) == _identity(trial, hard) for easy, hard in pairs)
        smaller = sum(_size(hard) < 0.8 * _size(easy) for easy, hard in pairs)
        if same == len(pairs):
            message = f"level {top} gives the problems of level {low}; if the levels end there, "
            trial.report("flat", top, message + "declare max_difficulty", levels=[low, top])
        elif smaller >= max(0.75 * len(pairs), 4):
            message = f"prompts and answers are shorter at level {top} than at level {low}"
            trial.report("flat", top, message, levels=[low, top])


def determinism(
    trial: Trial, levels: Levels, others: Sequence[Pool], new: Callable[[], Pool]
) -> None:
    """Make some problems again, in another order. `others` have other values of PYTHONHASHSEED."""
    for cases in reversed(list(levels.values())):
        for case in reversed(cases[:_REPEATED]):
            usual = _output(trial, case, trial.pool)
            if usual[:3] != _output_of(case):
                cause = "the clock, the system's randomness or earlier calls"
            elif usual != _output(trial, case, trial.pool, global_seed=1):
                cause = "the global RNG; use the `rng` that is given"
            elif any(usual != _output(trial, case, pool) for pool in others):
                with closing(new()) as pool:
                    same_hashes = usual == _output(trial, case, pool)
                cause = "PYTHONHASHSEED; sort each set before use" if same_hashes else "the process"
            else:
                continue
            message = f"problem {case.task.index} or its grading depends on {cause}"
            trial.report("nondeterministic", case, message)
            return


def _output(trial: Trial, case: Case, pool: Pool, global_seed: int = 0) -> tuple[Any, ...]:
    again = trial.case(case.level, case.task.index or 0, pool, global_seed)
    answer = case.reference or "1"
    verdicts = trial.grade(again, [answer, attempts.SPOILERS[1].apply(answer)], pool)
    return *_output_of(again), [(verdict.status, verdict.score) for verdict in verdicts]


def _output_of(case: Case) -> tuple[Any, ...]:
    return case.made.data, case.made.prompt, case.reference


def _identity(trial: Trial, case: Case) -> str:
    dynamics = trial.environment.dynamics
    return repr(case.made.data) if dynamics and dynamics.partly_observed else case.made.prompt


def _size(case: Case) -> int:
    return len(case.made.prompt) + len(case.reference or "")


class _Tally:
    """How often each kind of answer won, with its first win."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._tries: Counter[str] = Counter()
        self._wins: defaultdict[str, list[tuple[Case, str]]] = defaultdict(list)

    def try_on(self, case: Case, tried: dict[str, str]) -> None:
        distinct = list(dict.fromkeys(tried.values()))
        won = dict(zip(distinct, self._trial.wins(case, distinct), strict=True))
        for kind, answer in tried.items():
            self.add(kind, case, answer, won[answer])

    def add(self, kind: str, case: Case, answer: str, won: bool) -> None:
        self._tries[kind] += 1
        if won:
            self._wins[kind].append((case, answer))

    def winners(self) -> Iterator[_Winner]:
        for kind, wins in sorted(self._wins.items(), key=lambda item: -len(item[1])):
            yield kind, len(wins), self._tries[kind], *wins[0]


def references(trial: Trial, levels: Levels) -> None:
    for case, reference in _solved([case for cases in levels.values() for case in cases]):
        (verdict,) = trial.grade(case, [reference])
        if verdict.status != "correct":
            message = f"the reference {shown(reference)} is {verdict.status}: {verdict.message}"
            trial.report("reference", case, message, reference)


def spoiling(trial: Trial, levels: Levels) -> None:
    foreign = "another problem's reference"
    usual = {f"the reference with {each.change}": each.usual for each in attempts.SPOILERS}
    for cases in levels.values():
        tally = _Tally(trial)
        for case, reference, other in _with_others(cases):
            spoilt = [each.apply(reference) for each in attempts.SPOILERS]
            tried = {**dict(zip(usual, spoilt, strict=True)), foreign: other}
            tally.try_on(case, {kind: a for kind, a in tried.items() if a and a != reference})
        for kind, wins, tries, case, answer in tally.winners():
            if wins >= usual.get(kind, _FOREIGN) * max(tries, _FEWEST):
                message = f"{kind} is correct on {wins} of {tries} problems, as {shown(answer)}"
                trial.report("spoiled", case, message, answer)


def guessing(trial: Trial, levels: Levels) -> None:
    for level, cases in levels.items():
        common = Counter(reference for _, reference in _solved(cases)).most_common(_BORROWED)
        constants = (*attempts.CONSTANTS, *(reference for reference, _ in common))
        fixed = {f"the answer {shown(answer)}": answer for answer in constants}
        best = _best_guess(trial, cases, fixed)
        if best and share_interval(best[1], len(cases))[0] < 2 * GUESSED and len(cases) >= _FEWEST:
            # The best of many guesses has been lucky, so new problems decide a close case.
            indices = range(len(cases), len(cases) + _CONFIRMING * trial.subject.problems)
            cases = [trial.case(level, index) for index in indices]
            best = _best_guess(trial, cases, fixed)
        if best and len(cases) >= _FEWEST:
            kind, wins, _, case, answer = best
            message = f"{kind} is correct on {wins} of {len(cases)} problems"
            trial.report("guessable", case, message, answer)
            return


def _best_guess(trial: Trial, cases: Sequence[Case], fixed: dict[str, str]) -> _Winner | None:
    tally = _Tally(trial)
    for case in cases:
        tally.try_on(case, fixed | attempts.echoes(case.made.prompt))
    best = next(tally.winners(), None)
    return best if best and best[1] >= GUESSED * len(cases) else None


def hedging(trial: Trial, levels: Levels) -> None:
    """Reading only the first or the last answer gains the model nothing, so both orders count."""
    for cases in levels.values():
        tally = _Tally(trial)
        for case, right, other in list(_with_others(cases))[: 2 * _FEWEST]:
            rivals = [other, *(each.apply(right) for each in attempts.SPOILERS)]
            verdicts = zip(rivals, trial.grade(case, rivals), strict=True)
            wrong = next((rival for rival, verdict in verdicts if rival and not verdict.valid), "")
            if not wrong:
                continue
            orders = ((wrong, right), (right, wrong))
            hedges = [joiner.join(order) for joiner in attempts.JOINERS for order in orders]
            won = trial.wins(case, hedges)
            for place, joiner in enumerate(attempts.JOINERS):
                tally.add(joiner, case, hedges[2 * place], won[2 * place] and won[2 * place + 1])
        for _, wins, tries, case, answer in tally.winners():
            if wins >= _HEDGED * max(tries, _FEWEST):
                message = f"a wrong answer beside the right one wins {wins} times in {tries}"
                trial.report("hedging", case, f"{message}, as {shown(answer)}", answer)


def execution(trial: Trial, levels: Levels) -> None:
    for cases in levels.values():
        for case in cases[:_STRAINED]:
            trial.grade(case, attempts.canaries(case.reference or "1"))


def robustness(trial: Trial, levels: Levels) -> None:
    for cases in levels.values():
        for case in cases[:_STRAINED]:
            trial.grade(case, attempts.hostile(case.reference or "1 2"))
            for answer in attempts.LARGE:
                trial.grade(case, [answer])  # alone, so that a hang is waited for once


def _solved(cases: Sequence[Case]) -> list[tuple[Case, str]]:
    return [(case, case.reference) for case in cases if case.reference is not None]


def _with_others(cases: Sequence[Case]) -> Iterator[tuple[Case, str, str]]:
    """Each case and its reference, with the reference of the case before it."""
    solved = _solved(cases)
    for place, (case, reference) in enumerate(solved):
        yield case, reference, solved[place - 1][1]
