"""`gym-core report`."""

from pathlib import Path
from typing import Annotated

import typer

from gym_core.cli import terminal
from gym_core.records.checkpoints import last_saved
from gym_core.records.paths import write_own
from gym_core.records.reader import StoredRun
from gym_core.reporting import report


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, finished or not.")],
    out: Annotated[
        Path | None, terminal.output_option(metavar="FILE", help="By default, RUN/report.html.")
    ] = None,
) -> None:
    """Write a run's curves, environments, failures and rollouts as one HTML page."""
    stored, path = StoredRun.open(run), out or run / report.REPORT
    state = stored.summary() or last_saved(stored)["state"]
    text = report.Page(stored, {}).text(state, finished=stored.finished)
    with terminal.writing(path):
        write_own(path, text.encode())
