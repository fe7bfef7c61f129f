"""Find the levels on which each environment passes `check`. bridge_verdicts.py runs this.

    python benchmarks/sound_levels.py rlve/Cinema reasoning_gym/gcd

The lowest start that passes is taken. From there, the check is the usual one: as many problems at
the start as it gives level 0, and then 1, 2, 4 and 8 levels higher. Prints a JSON line for each.
"""

import json
import sys
from contextlib import closing
from time import monotonic
from typing import Any

from gym_core.checking import Checker, Result, Subject, inspections
from gym_core.checking.remembered import OF_SMALL_PROBLEMS
from gym_core.checking.trial import LEVELS, Fault
from gym_core.contracts.task import MAX_LEVEL
from gym_core.plugins import registry
from gym_core.workers.limits import Limits

STARTS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16)
_CORE_SECONDS = 0.1  # many of those tasks take just under a second, and then minutes to check
_PATIENCE = 20  # seconds, after which no higher start is tried
_OF_LARGE_PROBLEMS = {"slow", "raises", "reference", "flat"}
_OF_ANY_LEVEL = {"executes", "hangs", "hedging", "nondeterministic", "json", "spelling", "leak"}


def search(checker: Checker, name: str) -> dict[str, Any]:
    spec = registry.find("environment", name)
    last = MAX_LEVEL if spec.max_difficulty is None else spec.max_difficulty
    results: list[Result] = []

    def check(levels: list[int], **options: Any) -> dict[int, set[Fault]]:
        results.append(checker.check(Subject(spec, levels=levels, **options)))
        return {each.level: set(each.faults) for each in results[-1].levels if each.faults}

    def whole(start: int) -> tuple[int | None, dict[int, set[Fault]]]:
        """The highest sound level from this start, if any, and the faults that ruled it out."""
        top = last
        while True:
            ladder = sorted({min(start + step, top) for step in LEVELS})
            if not (found := check(ladder)):
                return top, found
            first, every = min(found), set().union(*found.values())
            tail = found[first] <= _OF_LARGE_PROBLEMS or set(found) >= {
                n for n in ladder if n >= first
            }
            if first == start or every & _OF_ANY_LEVEL or not tail:
                return None, found
            top = ladder[ladder.index(first) - 1]
            if every == {"slow"}:  # the levels below it have had every inspection
                return top, found

    sound, passed, tried_whole = None, -1, False
    if "executes" in spec.faults:  # its source shows that, and no level can make up for it
        check([0], faults=("json",), problems=8)
        passed, tried_whole = last, True
    deadline = monotonic() + _PATIENCE * (10 if spec.compiles else 1)
    # The smallest input of a contest problem may have no output at all.
    small = {*OF_SMALL_PROBLEMS, *["raises"] * spec.compiles}
    for start in (each for each in STARTS if each <= last):
        if start <= passed or monotonic() > deadline:
            continue
        found = check([start], faults=(*small, "slow"))
        if not found:
            (top, found), tried_whole = whole(start), True
            if top is not None:
                sound = start, top
                break
        if not set().union(*found.values()) <= small or not found:
            break
        passed = min(found)
    if not tried_whole:  # whether it runs the answer must be known all the same
        check([0], problems=8, faults=("executes", "hangs", "raises"))
    faults = sorted({finding.fault for result in results for finding in result.findings})
    checked = any(result.has_reference for result in results)
    first = next((finding.message for result in results[::-1] for finding in result.findings), None)
    return {"env": name, "faults": faults, "sound_levels": sound, "checked": checked, "last": first}


def main() -> None:
    usual = inspections.SLOW_SECONDS
    # A problem that takes over a second is `slow` already, so there is no need to wait a minute.
    with closing(Checker(Limits(generate_seconds=15))) as checker:
        for name in sys.argv[1:]:
            inspections.SLOW_SECONDS = (
                _CORE_SECONDS if name.startswith("reasoning_core/") else usual
            )
            print(json.dumps(search(checker, name)), flush=True)


if __name__ == "__main__":
    main()
