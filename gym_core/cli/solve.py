"""`gym-core solve`: references for the user's own problems."""

from typing import Any

from gym_core.cli.arguments import AsJson, File
from gym_core.cli.lines import problem_of, show_solved, solved
from gym_core.cli.terminal import print_json
from gym_core.records.files import map_lines
from gym_core.workers.activities import counted


def command(file: File, as_json: AsJson = False) -> None:
    """Solve your own problems: a line each, with env and problem."""

    def work(line: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in line.items() if key != "message"}
        environment, problem = problem_of(line)
        return {**kept, **solved(environment, environment.complete(problem))}

    for number, record in counted("solving problems", map_lines(file, work)):
        if as_json:
            print_json(record)
        else:
            show_solved(f"line {number}: {record['env']}", record)
