"""The bundled configs. This imports no YAML parser, so that `gym-core list` starts quickly."""

import re
from pathlib import Path
from typing import NamedTuple


class Description(NamedTuple):
    summary: str
    needs: str


def examples() -> dict[str, Path]:
    """Return the bundled configs: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    paths = sorted(folder.glob("*.yaml"), key=lambda path: _in_natural_order(path.stem))
    return {path.stem: path for path in paths}


def example_named(name: str, folder: Path) -> Path | None:
    """Return the bundled config of this name, unless the folder has a file of the same name."""
    bundled = examples().get(name)
    return bundled if bundled and not (folder / name).is_file() else None


def described(example: Path) -> Description:
    """Read an example's first line of comment, and the sentence there that starts with "Needs"."""
    text = example.read_text(encoding="utf-8")
    needs = re.search(r"^# Needs (.*?)\.(?: |$)", text, re.MULTILINE)
    return Description(text.partition("\n")[0].removeprefix("# "), needs[1] if needs else "")


def _in_natural_order(name: str) -> str:
    return re.sub(r"\d+$", lambda number: number[0].zfill(9), name)
