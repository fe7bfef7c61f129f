"""`gym-core show`: draw problems with their answers."""

from pathlib import Path
from typing import Annotated, Any

from gym_core.cli import terminal
from gym_core.cli.arguments import File
from gym_core.cli.lines import Line, grader_of, problem_of, solved, verdict_line
from gym_core.contracts.verdict import Verdict
from gym_core.records.files import map_lines
from gym_core.records.logged import answer_of
from gym_core.records.paths import write_own
from gym_core.workers.activities import counted


def command(
    file: File,
    folder: Annotated[
        Path | None,
        terminal.output_option("--svg", metavar="DIR", help="Also write line N as DIR/line-N.svg."),
    ] = None,
) -> None:
    """Draw each line's problem with its response or, if it has none, with the reference."""

    def work(line: Line) -> tuple[Any, Any, str | None, Verdict | str]:
        environment, problem = problem_of(line)
        if "response" not in line:
            problem = environment.complete(problem)
            record = solved(environment, problem)
            if record["reference"] is None:
                return environment, problem, None, record["message"]
            line = {"response": record["reference"]}
        verdict = grader_of(environment, problem, line)()
        if not (environment.dynamics or environment.simulator):
            line = {"response": line["response"]}
        return environment, problem, answer_of(line), verdict

    console = terminal.console()
    results = counted("drawing problems", map_lines(file, work))
    for number, (environment, problem, answer, verdict) in results:
        if isinstance(verdict, str):
            console.say(f"line {number:<4} {terminal.printable(verdict)}")
        else:
            console.say(verdict_line(number, verdict))
        if (picture := environment.picture(problem, answer)) is None:
            console.print(f"{environment.id} draws no pictures")
            continue
        console.print(picture, soft_wrap=True)
        if folder and (svg := environment.svg(problem, answer)):
            folder.mkdir(parents=True, exist_ok=True)
            write_own(path := folder / f"line-{number}.svg", svg.encode())
            console.say(f"wrote {path}")
        console.print()
