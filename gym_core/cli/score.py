"""`gym-core score`: verdicts on stored responses."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

from gym_core.cli import terminal
from gym_core.cli.arguments import AsJson, File
from gym_core.cli.lines import grader_of, problem_of, verdict_line
from gym_core.cli.terminal import print_json
from gym_core.contracts.verdict import Verdict
from gym_core.records.files import map_lines
from gym_core.workers import pool
from gym_core.workers.activities import counted


class _Job(NamedTuple):
    grade: Callable[[], Verdict]
    isolated: bool


def command(file: File, as_json: AsJson = False) -> None:
    """Grade responses: a line each, with env, problem and response."""

    def job_of(line: dict[str, Any]) -> _Job:
        environment, problem = problem_of(line)
        return _Job(grader_of(environment, problem, line), environment.isolation is not None)

    console, totals = terminal.console(), Counter[str]()
    verdicts = pool.each(
        lambda numbered: (numbered[0], numbered[1].grade()),
        map_lines(file, job_of),
        threads=1 if file == "-" else None,  # a program at the pipe may await each verdict
        away=lambda numbered: numbered[1].isolated,
    )
    for number, verdict in counted("grading responses", verdicts):
        if as_json:
            print_json(asdict(verdict))
            continue
        totals[verdict.status] += 1
        console.say(verdict_line(number, verdict))
    if not as_json:
        counts = ", ".join(f"{count} {status}" for status, count in totals.most_common())
        console.print(f"{totals.total()} scored: {counts}" if totals else "0 scored", style="bold")
