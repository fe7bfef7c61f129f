"""What a worker in the sandbox can see, and the command that starts it there."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from gym_core.workers.bubblewrap import Bubblewrap

_INSTALLED = ("site-packages", "dist-packages")


@dataclass(frozen=True)
class Confinement:
    """A sandbox that shows Python, the installed libraries and gym-core's own packages.

    Objects with equal confinements share workers.
    """

    package: str = ""
    """One more to show, wherever it is installed."""
    owner: str = ""
    """Whose workers these are, if they are to be shared with no other plugin."""

    def require(self) -> None:
        """Raise `InputError`, with the cause, if no such sandbox starts on this machine."""
        _require(self.package)

    @contextmanager
    def command(self) -> Iterator[tuple[list[str], list[int], dict[str, str]]]:
        """Give the words that start Python in the sandbox, their descriptors, and its variables."""
        walls, python, path = _walls(self.package)
        variables = {"PYTHONPATH": os.pathsep.join(path), "LANG": "C.UTF-8", "HOME": "/nowhere"}
        variables |= {"LD_LIBRARY_PATH": str(python.parents[1] / "lib"), "MALLOC_ARENA_MAX": "1"}
        reading, writing = os.pipe()
        try:
            with os.fdopen(writing, "wb") as file:
                file.write(walls.refusals or b"")
            refusals = ["--seccomp", str(reading)] if walls.refusals else []
            words = [*walls.command, *refusals, "--chdir", "/", "--remount-ro", "/", str(python)]
            yield [*words, "-s", "-S", "-B"], [reading], variables
        finally:
            os.close(reading)


@cache
def _walls(package: str) -> tuple[Bubblewrap, Path, list[str]]:
    """Show packages and not the folders that hold them, which in a checkout also hold its runs."""
    python, entries = Path(sys.executable).resolve(), [Path(each).absolute() for each in sys.path]
    whole = [each for each in entries if each.name in _INSTALLED]
    parts = [file.parent for each in entries for file in each.glob("gym_core*/__init__.py")]
    if package and (found := find_spec(package)):  # this imports nothing, for a name with no dot
        parts += map(Path, found.submodule_search_locations or [str(found.origin)])
    parts = [each for each in parts if each.parent not in whole]
    standard = Path(os.__file__).parent
    walls = Bubblewrap.around(python, dict.fromkeys([standard, *whole, *parts]), forks=False)
    path = [standard, *(each.parent for each in parts), *whole]
    return walls, python, [*map(str, dict.fromkeys(path))]


@cache
def _require(package: str) -> None:
    with Confinement(package).command() as (words, descriptors, variables):
        ended = subprocess.run(
            [*words, "-c", ""],
            pass_fds=descriptors,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    if ended.returncode:
        raise Bubblewrap.lacking(f"it did not start: {ended.stderr.strip()[-300:]}")
