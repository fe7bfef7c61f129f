"""The faults that show only when a simulator is played: by its expert, at random, and with junk."""

import json
from collections.abc import Iterator
from contextlib import suppress
from random import Random
from statistics import fmean
from typing import Any

from gym_core.checking import attempts
from gym_core.checking.inspections import GUESSED
from gym_core.checking.trial import FEWEST, Case, Fault, Halted, Levels, Trial, shown
from gym_core.contracts.environment import Environment
from gym_core.episodes.episode import Episode
from gym_core.errors import Crashed, Overrun, RunError, Unsolved
from gym_core.parse.calls import written

_STRAINED, _BRANCHED_TURNS = 2, 4
_ODD_TEXTS = ("", "0", "'\"\\\n\0", "a " * 2000)
_ODD_VALUES: tuple[Any, ...] = (*_ODD_TEXTS, -1, 10**30, 1e300, True, None, [], {})


def inspect(trial: Trial, levels: Levels) -> None:
    for level, cases in levels.items():
        for case in cases[:_STRAINED]:
            for fault, message in _in_worker(trial, case, _faults):
                trial.report(fault, case, message)
        if len(cases) >= FEWEST:
            scores = [_in_worker(trial, case, _aimless_score) for case in cases[: 2 * FEWEST]]
            if (wins := scores.count(1)) > GUESSED * len(scores):
                trial.report("guessable", level, f"aimless play wins {wins} of {len(scores)}")
            elif fmean(score for score in scores if score < 1) > GUESSED:
                trial.report("credit", level, f"aimless play scores {fmean(scores):.2f}")


def _in_worker(trial: Trial, case: Case, function: Any) -> Any:
    try:
        return trial.call(function, case.made.problem, case.task.seed)
    except (Overrun, Crashed) as error:
        fault: Fault = "hangs" if isinstance(error, Overrun) else "raises"
        trial.report(fault, case, f"on problem {case.task.index}, the simulator {error}")
        raise Halted from None


def _faults(environment: Environment[Any, Any], problem: Any, seed: int) -> list[tuple[Fault, str]]:
    start, rng = environment.episode(problem), Random(seed)
    found: list[tuple[Fault, str]] = []
    episode = start
    for action in _junk(start):
        episode = (start if episode.over else episode).after(start.response_for(action))
        if episode.ended and episode.ended.status == "error":
            found.append(("raises", f"on {shown(action)}, it raised {episode.ended.message}"))
            break
    try:
        _branch(start, rng)
    except RunError as error:
        found.append(("nondeterministic", str(error)))
    return found


def _branch(episode: Episode, rng: Random) -> None:
    """Take each action in a branch, then in the episode itself, and then after a replay."""
    for _ in range(_BRANCHED_TURNS):
        if episode.over:
            return
        action = _aimless(episode, rng)
        with suppress(Unsolved):
            action = episode.expert()
        branch, after = episode.branch().act(action), episode.act(action)
        if (again := episode.act(action)).state != after.state or branch.state != again.state:
            raise RunError(f"{shown(action)} does not do the same in a copy or a replay")
        episode = after


def _aimless_score(environment: Environment[Any, Any], problem: Any, seed: int) -> float:
    episode, rng = environment.episode(problem), Random(seed)
    while not episode.over:
        episode = episode.after(episode.response_for(_aimless(episode, rng)))
    return episode.verdict().score


def _aimless(episode: Episode, rng: Random) -> str:
    with suppress(Unsolved):
        return episode.random_action(rng)
    guess = rng.choice(attempts.CONSTANTS[1:])
    return rng.choice([guess, *_calls(episode, guess)])


def _junk(episode: Episode) -> Iterator[str]:
    yield from (*attempts.CONSTANTS[1:4], *attempts.LARGE, "\0", json.dumps({"name": []}))
    for value in _ODD_VALUES:
        yield from _calls(episode, value)


def _calls(episode: Episode, value: Any) -> Iterator[str]:
    for function in (each["function"] for each in episode.tools):
        names = function.get("parameters", {}).get("properties", {})
        yield written(function["name"], dict.fromkeys(names, value))
