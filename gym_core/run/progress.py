"""Progress through a job that is not a stage of training."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich.progress import MofNCompleteColumn, Progress

from gym_core import terminal

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def shown(title: str, *, quiet: bool = False) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line now and then anywhere else."""
    console, said = terminal.console(stderr=True), monotonic()
    console.quiet = quiet
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    hidden = not console.is_terminal
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=hidden
    ) as bar:
        task = bar.add_task(title, total=None)

        def update(done: int, total: int) -> None:
            nonlocal said
            bar.update(task, completed=done, total=total)
            if hidden and monotonic() - said > _SECONDS_BETWEEN_LINES:
                said = monotonic()
                console.print(f"{title}: {done:,} of {total:,}")

        yield update
