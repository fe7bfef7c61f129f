"""`gym-core compare`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Column, Table

from gym_core.cli import terminal
from gym_core.cli.arguments import AsJson
from gym_core.cli.terminal import print_json
from gym_core.config.trainer_settings import COSTS
from gym_core.reporting import comparison, comparison_page


def command(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run folders, or folders of them.")
    ],
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY",
            help=f"A measure of cost: {', '.join(COSTS)}. Or a setting, such as curriculum.kind, "
            "to group by those alone.",
        ),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="GROUP", help="Compare this group with the others, not every pair."),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="N", help="Compare at this cost, not where the first run ends."
        ),
    ] = None,
    tokens: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Short for --by tokens --budget N."),
    ] = None,
    plot: Annotated[
        Path | None,
        terminal.output_option(metavar="FILE", help="Write the curves: .svg, .png or .pdf."),
    ] = None,
    html: Annotated[
        Path | None, terminal.output_option(metavar="FILE", help="Write it all as one page.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare groups of runs at equal compute, and say which differences are resolved."""
    result = comparison.compare(runs, by=by or (), against=against, tokens=tokens, budget=budget)
    for path, write in ((plot, comparison_page.write_plot), (html, comparison_page.write_page)):
        if path:
            with terminal.writing(path):
                write(result, path)
    if as_json:
        print_json(result)
    else:
        _print(result)


def _print(result: Mapping[str, Any]) -> None:
    say = (console := terminal.console()).say
    for panel in map(comparison_page.abridged, result["panels"]):
        say(f"{comparison_page.heading(panel)}\n", "bold underline")
        for title, head, rows in comparison_page.tables(panel):
            columns = (Column(cell, overflow="fold") for cell in head)
            table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
            for row in rows:
                table.add_row(*row)
            say(title, "bold")
            console.print(table, "")
        for difference in panel["differences"]:
            say(difference["statement"], "green" if difference["resolved"] else "")
        for note in panel["notes"]:
            say(note, "yellow")
        say("")
    for note in result["notes"]:
        say(note, "yellow")
