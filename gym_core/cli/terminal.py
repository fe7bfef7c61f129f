"""What the commands print: consoles on which model text stays text, and `--json`."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

import typer
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.text import Text

from gym_core.errors import InputError
from gym_core.records.paths import output_path
from gym_core.workers.streams import lasting

_reserved: list[TextIO] = []


class Inert(Console):
    """Only rich's own styles and controls act on the terminal, whatever it is given to print."""

    def say(self, text: str | Text, style: str | None = None) -> None:
        """Print text whose lines the terminal wraps, so that a path or a command stays whole."""
        self.print(text, style=style, soft_wrap=True)

    def render_str(self, text: str, **options: Any) -> Text:
        # Here too, so that a table's cell is measured as it will be shown.
        return super().render_str(printable(text), **options)

    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterable[Segment]:
        for part in super().render(renderable, options):
            safe = part.control or part.text.isprintable()
            yield part if safe else Segment(printable(part.text), part.style)


@contextmanager
def reserving_stdout() -> Iterator[None]:
    """Send a plugin's `print` to stderr, since stdout may be a stream of JSON."""
    _reserved.append(stdout())
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _reserved.pop()


@contextmanager
def outliving_its_reader() -> Iterator[None]:
    """Keep a closed pipe from ending the block, whose results are in a folder."""
    streams = [lasting(each) for each in (sys.stdout, sys.stderr, stdout())]
    _reserved.append(streams[2])
    try:
        with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
            yield
    finally:
        _reserved.pop()
        for stream in streams:
            stream.flush()


def stdout() -> TextIO:
    return _reserved[-1] if _reserved else sys.stdout


def console(*, stderr: bool = False) -> Inert:
    """Return a console that reads no markup or escape code in what it prints."""
    file = None if stderr else stdout()
    made = Inert(file=file, stderr=stderr, markup=False, emoji=False, highlight=False)
    stream: Any = made.file
    if hasattr(stream, "reconfigure") and stream.errors != "backslashreplace":
        stream.reconfigure(errors="backslashreplace")  # for a pipe that is not UTF-8
    return made


def printable(text: str) -> str:
    """Spell out every character that a terminal would act on, except the line break."""
    if text.replace("\n", "").isprintable():
        return text
    acting = (char for char in set(text) - {"\n"} if not char.isprintable())
    return text.translate({ord(char): ascii(char)[1:-1] for char in acting})


def output_option(*names: str, **details: Any) -> Any:
    """Return the `typer.Option` for a path that a command writes to."""
    return typer.Option(*names, parser=output_path, **details)


def print_json(record: Any) -> None:
    print(json.dumps(record), file=stdout(), flush=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    console(stderr=True).say(f"wrote {path}")
