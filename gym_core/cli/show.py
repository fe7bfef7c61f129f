"""`gym-core show`: draw problems with their answers."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gym_core.cli import terminal
from gym_core.cli.lines import File, Line, answer_in, problem_of, response_of, solved, verdict_line
from gym_core.records.files import map_lines


def command(
    file: File,
    folder: Annotated[
        Path | None,
        typer.Option("--svg", metavar="DIR", help="Also write line N as DIR/line-N.svg."),
    ] = None,
) -> None:
    """Draw each line's problem with its response or, if it has none, with the reference."""

    def work(line: Line) -> tuple[Any, Any, str | None, str]:
        environment, problem = problem_of(line)
        if "response" in line:
            return environment, problem, response_of(line), ""
        problem = environment.complete(problem)
        record = solved(environment, problem)
        return environment, problem, record["reference"], record.get("message", "")

    console = terminal.console()
    for number, (environment, problem, response, why_none) in map_lines(file, work):
        if response is None:
            console.print(f"line {number:<4} {terminal.printable(why_none)}", soft_wrap=True)
        else:
            console.print(
                verdict_line(number, environment.score(problem, response)), soft_wrap=True
            )
        answer = answer_in(response)
        if (picture := environment.picture(problem, answer)) is None:
            console.print(f"{environment.id} draws no pictures")
            continue
        console.print(picture, soft_wrap=True)
        if folder and (svg := environment.svg(problem, answer)):
            folder.mkdir(parents=True, exist_ok=True)
            (path := folder / f"line-{number}.svg").write_text(svg, encoding="utf-8")
            console.print(f"wrote {path}", soft_wrap=True)
        console.print()
