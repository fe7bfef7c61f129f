"""`gym-core report`."""

from pathlib import Path
from typing import Annotated

import typer

from gym_core.cli import terminal
from gym_core.records.reader import StoredRun
from gym_core.reporting import report


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, finished or not.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, RUN/report.html.")
    ] = None,
) -> None:
    """Write a run's curves, heat maps, failures and sample rollouts as one HTML page."""
    stored, path = StoredRun.open(run), out or run / report.REPORT
    text = report.page(stored, {}, finished=stored.finished)
    with terminal.writing(path):
        report.write(path, text)
