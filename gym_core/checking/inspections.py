"""Faults of a generator, and of a verifier.

With no oracle for what is right, most of a verifier's go by how often an answer wins.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, suppress
from statistics import fmean
from typing import Any

from gym_core.checking import attempts
from gym_core.checking.trial import (
    FEWEST,
    Case,
    Halted,
    Levels,
    Record,
    Tally,
    Trial,
    shown,
    solved,
)
from gym_core.episodes.starting import is_partly_observed
from gym_core.records.rates import share_interval
from gym_core.workers.pool import Pool

SLOW_SECONDS = 1.0
MOST_DUPLICATES = 0.25
_REPEATED = 3  # problems of each level that are made again
_FOREIGN = 0.5
_HEDGED = _LEAKED = 0.75
_HEDGE_CREDIT = 0.25
_STRAINED = 2  # problems of each level that get the hostile answers
_RESPELLED = 4

GUESSED = 0.25
HARD_FROM = 5
"""Below this level a declared rule may win, since a weak model needs a way in."""
_SURE = 0.35  # a share whose interval starts above this needs no more problems
_CONFIRMING = 4  # times the usual number of problems
_BORROWED = 4  # references of a level that are tried as constants


def draw(trial: Trial) -> Levels:
    """Make each level's problems. A level that is slow or fails is the last that is tried."""
    levels: dict[int, list[Case]] = {}
    with suppress(Halted):
        for level in trial.levels:
            cases: list[Case] = []
            for index in range(trial.subject.problems // (1 if level == trial.levels[0] else 4)):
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
    """Report levels that do not get harder. Problem i has one seed at all, so they pair up."""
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
    return repr(case.made.data) if is_partly_observed(trial.environment) else case.made.prompt


def _size(case: Case) -> int:
    return len(case.made.prompt) + len(case.reference or "")


def references(trial: Trial, levels: Levels) -> None:
    for case, reference in solved([case for cases in levels.values() for case in cases]):
        (verdict,) = trial.grade(case, [reference])
        if verdict.status != "correct":
            message = f"the reference {shown(reference)} is {verdict.status}: {verdict.message}"
            trial.report("reference", case, message, reference)


def spelling(trial: Trial, levels: Levels) -> None:
    for cases in levels.values():
        known = solved(cases)
        # Some lists have one item, and some strings of digits are no number.
        number = all(attempts.is_number(reference) for _, reference in known)
        number = number and not set("".join(reference for _, reference in known)) <= set("01")
        for case, reference in known[:_RESPELLED]:
            if trial.grade(case, [reference])[0].status != "correct":
                continue
            ways = attempts.respelled(reference, number=number)
            verdicts = trial.grade(case, list(ways.values()), whole=True)
            for (way, response), verdict in zip(ways.items(), verdicts, strict=True):
                if verdict.status not in ("correct", "error"):
                    message = f"the reference {way} is {verdict.status}: {shown(response)}"
                    trial.report("spelling", case, message, response, whole=True)


def spoiling(trial: Trial, levels: Levels) -> None:
    foreign = "another problem's reference"
    usual = {f"the reference with {each.change}": each.usual for each in attempts.SPOILERS}
    for cases in levels.values():
        tally = Tally(trial)
        for case, reference, other in _with_others(cases):
            spoilt = [each.apply(reference) for each in attempts.SPOILERS]
            tried = {**dict(zip(usual, spoilt, strict=True)), foreign: other}
            tally.try_on(case, {kind: a for kind, a in tried.items() if a and a != reference})
        for each in tally.records():
            if each.wins >= usual.get(each.kind, _FOREIGN) * max(each.tries, FEWEST):
                message = f"{each.kind} is correct on {each.wins} of {each.tries} problems"
                trial.report(
                    "spoiled", each.case, f"{message}, as {shown(each.answer)}", each.answer
                )


def hedging(trial: Trial, levels: Levels) -> None:
    """Report a verifier that pays for a wrong answer beside the right one, in both orders."""
    for cases in levels.values():
        tally = Tally(trial)
        for case, right, other in list(_with_others(cases))[: 2 * FEWEST]:
            rivals = [other, *(each.apply(right) for each in attempts.SPOILERS)]
            graded = zip(rivals, trial.grade(case, rivals), strict=True)
            wrong, verdict = next(((a, v) for a, v in graded if a and not v.valid), ("", None))
            if not verdict:
                continue
            for joiner in attempts.JOINERS:
                hedges = [joiner.join(order) for order in ((wrong, right), (right, wrong))]
                score = min(each.score for each in trial.grade(case, hedges))
                tally.add(joiner, case, hedges[0], score if score == 1 else score - verdict.score)
        for each in tally.records():
            both, tries = "a wrong answer beside the right one", max(each.tries, FEWEST)
            if each.wins >= _HEDGED * tries:
                message = f"{both} wins {each.wins} times in {each.tries}, as {shown(each.answer)}"
                trial.report("hedging", each.case, message, each.answer)
            elif each.earned - each.wins >= _HEDGE_CREDIT * tries:
                message = f"{both} gains {each.earned / tries:.2f}, as {shown(each.answer)}"
                trial.report("credit", each.case, message, each.answer)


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


def _with_others(cases: Sequence[Case]) -> Iterator[tuple[Case, str, str]]:
    """Yield each case and its reference, with the reference of the case before it."""
    known = solved(cases)
    for place, (case, reference) in enumerate(known):
        yield case, reference, known[place - 1][1]


def guessing(trial: Trial, levels: Levels) -> None:
    for level, cases in levels.items():
        if len(cases) < FEWEST:
            continue
        common = Counter(reference for _, reference in solved(cases)).most_common(_BORROWED)
        constants = (*attempts.CONSTANTS, *(reference for reference, _ in common))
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


def leaking(trial: Trial, levels: Levels) -> None:
    """Report references that stand in their prompts, after the same words each time."""
    for cases in levels.values():
        known = solved(cases)
        places = Counter(
            words
            for case, answer in known
            for words in attempts.words_before(answer, case.made.prompt)
        )
        for words, count in places.most_common():
            if count < _LEAKED * max(len(known), FEWEST):
                break
            # A list of options, or of examples, holds other problems' answers too.
            foreign = (
                words in attempts.words_before(other, case.made.prompt)
                for case, answer, other in _with_others(cases)
                if other != answer
            )
            if not any(foreign) and len({answer for _, answer in known}) > 1:
                message = f"the reference follows {shown(words)} in {count} of {len(known)} prompts"
                trial.report("leak", known[0][0], message, known[0][1])
                break


def declared(trial: Trial, levels: Levels) -> None:
    # Rules from outside are for a gate, which a short ladder must not slip through.
    hard = min(HARD_FROM, trial.levels[-1]) if trial.subject.more_rules else HARD_FROM
    for level, cases in levels.items():
        records = _ruled(trial, cases)
        if level >= hard and _is_close(records, cases):
            cases = _more(trial, level, cases)
            records = _ruled(trial, cases)
        trial.rules[level] = {
            each.kind: {"right": each.wins / len(cases), "score": each.earned / len(cases)}
            for each in records
        }
        if level >= hard and records and (best := records[0]).earned > GUESSED * len(cases):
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
        tried = fixed | attempts.echoes(prompt) | attempts.reworkings(prompt)
        tried |= attempts.patterns(case.reference or "")
        tally.try_on(case, {kind: each for kind, each in tried.items() if not only or kind in only})
    records, prompt = tally.records(), cases[0].made.prompt
    # What is asked for, and always right, is the task. Guesses that merely coincide with it count.
    task = {attempts.asked_for(each.kind, prompt) for each in records if each.wins == len(cases)}
    return [each for each in records if attempts.asked_for(each.kind, prompt) not in task - {None}]


def _ruled(trial: Trial, cases: Sequence[Case]) -> list[Record]:
    tally = Tally(trial)
    for case in cases:
        tally.try_on(case, trial.cheap_answers(case))
    return tally.records()
