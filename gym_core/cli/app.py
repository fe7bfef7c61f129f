"""The commands, and the exit code that each kind of failure gets."""

import logging
import os
import pkgutil
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import gym_core
from gym_core.cli import progress, terminal
from gym_core.errors import InputError, RunError
from gym_core.plugins import registry
from gym_core.workers import reaper

# Each has a file of its name here, with a function `command`.
_COMMANDS = (
    *("list", "sample", "solve", "score", "show", "play", "new", "check", "train", "report"),
    *("rollouts", "compare", "eval", "probe", "benchmark", "export", "experience", "serve"),
    *("sweep", "write", "schema"),
)
_LONG = ("train", "eval", "probe", "export", "experience", "serve", "sweep", "write")


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        help="Train language models on generated, verified problems at the edge of their skill.",
        callback=terminal.reserving_stdout()(_for_every_command),
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    # Importing every command would take several times as long as `list` does.
    named = [name for name in arguments[:1] if name in _COMMANDS]
    for name in () if arguments == ["--version"] else named or _COMMANDS:
        command = pkgutil.resolve_name(f"gym_core.cli.{name}:command")
        if name in _LONG:
            command = terminal.outliving_its_reader()(command)
        app.command(name)(terminal.reserving_stdout()(command))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gym-core {gym_core.__version__}")
        raise typer.Exit


def _for_every_command(
    files: Annotated[
        list[Path] | None,
        typer.Option("--plugin", metavar="PATH", help="Add the plugins of a file, or a folder."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="failing|executing",
            help="Let globs match environments that fail `check`; or let those that run the "
            "model's text as Python be used.",
        ),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    if allow:
        words = [os.environ.get(registry.PERMITS_VARIABLE, ""), *allow]
        os.environ[registry.PERMITS_VARIABLE] = " ".join(words)
        registry.permits(())
    for file in files or ():
        from gym_core.plugins import loader

        loader.add_file(file)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal.console(stderr=True).say(f"warning: {record.getMessage()}", "yellow")


def main() -> None:
    logging.basicConfig(handlers=[_Warnings(logging.WARNING)])
    is_long = set(_LONG) & set(sys.argv[1:])
    try:
        with progress.watched(), reaper.owning_children() if is_long else nullcontext():
            _app(sys.argv[1:])(prog_name="gym-core")
    except (InputError, RunError, OSError) as error:
        terminal.console(stderr=True).say(f"error: {error}", "red")
        sys.exit(2 if isinstance(error, InputError) else 1)
