"""`gym-core new`: fill in the templates for a name, and write them where nothing is lost."""

import os
import re
import shlex
from dataclasses import asdict, dataclass
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from gym_core.cli import terminal
from gym_core.cli.arguments import AsJson
from gym_core.cli.terminal import print_json
from gym_core.errors import InputError
from gym_core.plugins import registry
from gym_core.records.paths import output_path

MAX_NAME_CHARS = 40

# Without a prefix, `random` would hide a module, and installing `rich` would replace a package.
_PREFIX = "gym_env_"
_WORD = "[A-Za-z0-9]+"
_PATHS = {
    "readme.tmpl": "README.md",
    "pyproject.tmpl": "pyproject.toml",
    "config.tmpl": "$name.yaml",
    "hook.tmpl": "$module/__init__.py",
    "environment.tmpl": "$module/environment.py",
    "test.tmpl": "tests/test_$snake.py",
}
_OF_A_SIMULATOR = {"environment.tmpl": "simulator.tmpl", "test.tmpl": "simulator_test.tmpl"}
_SUMMARIES = (
    "Find two numbers of a list that add up to a target.",
    "Find a secret number, with a tool that compares.",
)


def command(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The environment's name, or a path ending in it.")
    ],
    as_json: AsJson = False,
    simulator: Annotated[
        bool, typer.Option("--simulator", help="One with state and tools, played in turns.")
    ] = False,
) -> None:
    """Write a plugin package in ./NAME, with a working environment, its test and a config."""
    if not name:
        raise InputError("the name is empty")
    package = create(output_path(name), simulator=simulator)
    if as_json:
        print_json(asdict(package))
        return
    # Without the "./", pip would look the name up on PyPI.
    folder = os.path.join(os.curdir, package.folder)  # noqa: PTH118
    commands = [
        ["pip", "install", "--editable", folder],
        ["gym-core", "check", package.env],
        ["gym-core", "train", package.config],
    ]
    lines = ["Wrote:", *(f"  {file}" for file in package.files), "Next:"]
    lines += [f"  {shlex.join(command)}" for command in commands]
    terminal.console().say("\n".join(lines))


@dataclass(frozen=True)
class Package:
    env: str
    folder: str
    distribution: str
    module: str
    config: str
    files: list[str]


def create(folder: Path, *, simulator: bool = False) -> Package:
    """Write a package whose environment is named after the folder, which is new or empty."""
    names = _names(folder.name or folder.resolve().name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists, and is not an empty folder; choose another name")
    _refuse_taken(names["name"], names["snake"], names["module"])
    written = []
    names["summary"] = _SUMMARIES[simulator]
    for template, place in _PATHS.items():
        template = _OF_A_SIMULATOR.get(template, template) if simulator else template
        text = (resources.files(__package__) / "templates" / template).read_text("utf-8")
        path = folder / Template(place).substitute(names)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {path.parent}: {error.strerror}") from None
        with path.open("x", encoding="utf-8") as file:
            file.write(Template(text).substitute(names))
        written.append(str(path))
    name, config = names["name"], folder / f"{names['name']}.yaml"
    return Package(name, str(folder), names["distribution"], names["module"], str(config), written)


def _names(name: str) -> dict[str, str]:
    words = re.findall(_WORD, name.removesuffix(".py"))
    snake = "_".join(words).lower()
    if len(name) > MAX_NAME_CHARS:
        raise InputError(f"a name has at most {MAX_NAME_CHARS} characters, not {len(name):,}")
    if not re.fullmatch(f"{_WORD}([-_]{_WORD})*", name):
        raise InputError(
            f"{name!r} cannot name an environment: use ASCII letters and digits, joined by "
            f"- or _, as in {snake or 'my_env'}"
        )
    camel = "".join(word[0].upper() + word[1:] for word in words)
    return {
        "name": name,
        "snake": snake,
        "module": _PREFIX + snake,
        "distribution": (_PREFIX + snake).replace("_", "-"),
        "title": f"Env{camel}" if camel[0].isdigit() else f"{camel}Env",
    }


def _refuse_taken(name: str, snake: str, module: str) -> None:
    for spec in registry.specs():
        # An environment's name wins over a suite's, which would then be out of reach.
        for taken in (spec.name, *spec.suites) if spec.kind == "environment" else ():
            if taken.lower().replace("-", "_") == snake:
                raise InputError(f"the name {taken!r} is taken; choose another, such as my_{snake}")
    if find_spec(module):
        raise InputError(f"{name} would hide the installed module {module}; choose another name")
