"""Cheap ways to the reward: guesses that suit any environment, and the rules that one declares."""

from collections import Counter
from collections.abc import Collection, Sequence

from gym_core.checking import guesses
from gym_core.checking.tally import FEWEST, Record, Tally
from gym_core.checking.trial import Case, Levels, Trial, shown, solved
from gym_core.records.rates import share_interval

GUESSED = 0.25
HARD_FROM = 5
"""Below this level a declared rule may win, since a weak model needs a way in."""
_SURE = 0.35  # a share whose interval starts above this needs no more problems
_CONFIRMING = 4  # times the usual number of problems
_BORROWED = 4  # references of a level that are tried as constants


def guessing(trial: Trial, levels: Levels) -> None:
    for level, cases in levels.items():
        if len(cases) < FEWEST:
            continue
        common = Counter(reference for _, reference in solved(cases)).most_common(_BORROWED)
        constants = (*guesses.CONSTANTS, *(reference for reference, _ in common))
        fixed = {f"the answer {shown(answer)}": answer for answer in constants}
        records = _guessed(trial, cases, fixed)
        if _is_close(records, cases):
            # The best of many guesses has been lucky, so new problems decide a close case.
            contenders = {each.kind for each in records if each.earned >= GUESSED / 2 * len(cases)}
            cases = _more(trial, level, cases)
            records = _guessed(trial, cases, fixed, contenders)
        winner = max(records, key=lambda each: each.wins, default=None)
        if winner and winner.wins >= GUESSED * len(cases):
            message = f"{winner.kind} is correct on {winner.wins} of {len(cases)} problems"
            trial.report("guessable", winner.case, message, winner.answer)
        elif records and (best := records[0]).earned >= GUESSED * len(cases):
            message = f"{best.kind} scores {best.earned / len(cases):.2f} on average"
            trial.report("credit", best.case, f"{message}, over {len(cases)} problems", best.answer)


def declared(trial: Trial, levels: Levels) -> None:
    for level, cases in levels.items():
        records = _ruled(trial, cases)
        if level >= HARD_FROM and _is_close(records, cases):
            cases = _more(trial, level, cases)
            records = _ruled(trial, cases)
        trial.rules[level] = {
            each.kind: {"right": each.wins / len(cases), "score": each.earned / len(cases)}
            for each in records
        }
        if level >= HARD_FROM and records and (best := records[0]).earned > GUESSED * len(cases):
            message = (
                f"the cheap rule {best.kind!r} is correct on {best.wins} of {len(cases)} problems, "
                f"and scores {best.earned / len(cases):.2f} on average"
            )
            trial.report("shortcut", best.case, message, best.answer)


def _is_close(records: Sequence[Record], cases: Sequence[Case]) -> bool:
    if not records or records[0].earned < GUESSED * len(cases):
        return False
    return share_interval(round(records[0].earned), len(cases))[0] < _SURE


def _more(trial: Trial, level: int, cases: Sequence[Case]) -> list[Case]:
    indices = range(len(cases), len(cases) + _CONFIRMING * trial.subject.problems)
    return [trial.case(level, index) for index in indices]


def _guessed(
    trial: Trial, cases: Sequence[Case], fixed: dict[str, str], only: Collection[str] = ()
) -> list[Record]:
    tally = Tally(trial)
    for case in cases:
        prompt = case.made.prompt
        tried = fixed | guesses.echoes(prompt) | guesses.reworkings(prompt)
        tried |= guesses.patterns(case.reference or "")
        tally.try_on(case, {kind: each for kind, each in tried.items() if not only or kind in only})
    records, prompt = tally.records(), cases[0].made.prompt
    # What is asked for, and always right, is the task. Guesses that merely coincide with it count.
    task = {guesses.asked_for(each.kind, prompt) for each in records if each.wins == len(cases)}
    return [each for each in records if guesses.asked_for(each.kind, prompt) not in task - {None}]


def _ruled(trial: Trial, cases: Sequence[Case]) -> list[Record]:
    tally = Tally(trial)
    for case in cases:
        tally.try_on(case, trial.cheap_answers(case))
    return tally.records()
