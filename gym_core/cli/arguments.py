"""The arguments and options that several commands take."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON on stdout, and nothing else.")]
File = Annotated[str, typer.Argument(metavar="FILE", help="JSON Lines; - is stdin.")]
Env = Annotated[str, typer.Argument(metavar="ENV", help="An environment's name.")]
Config = Annotated[
    str, typer.Argument(metavar="CONFIG", help="A YAML file, or a bundled example's name.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in trainer.steps=50."),
]
Knobs = Annotated[
    list[str] | None,
    typer.Option("--param", "-p", metavar="KEY=VALUE", help="Set a param or a setting."),
]
Level = Annotated[int, typer.Option("--difficulty", "-d", help="The level, from 0.")]
Levels = Annotated[str, typer.Option("--difficulty", "-d", help="A level, or a range.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same problems.")]
