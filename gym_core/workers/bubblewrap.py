"""The walls of the sandbox, which are the same for a model's program and for a plugin."""

import platform
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gym_core.errors import InputError
from gym_core.workers import seccomp

_NOBODY = "65534"


class Bubblewrap(NamedTuple):
    """The start of a command that has no network, writes nothing, and sees only what is named."""

    command: tuple[str, ...]
    refusals: bytes | None
    """A filter of system calls, for `--seccomp`. None on a machine for which there is none."""

    @classmethod
    def around(
        cls, python: Path, readable: Iterable[Path | str] = (), *, forks: bool = True
    ) -> "Bubblewrap":
        """Show this interpreter, the system's libraries and `readable`, all read-only."""
        if sys.platform != "linux" or not (bwrap := shutil.which("bwrap")):
            raise cls.lacking("there is no bwrap on PATH")
        refusals = seccomp.filter_for(platform.machine(), forks=forks)
        words = [bwrap, "--unshare-all", "--unshare-user", "--new-session", "--cap-drop", "ALL"]
        words += ["--uid", _NOBODY, "--gid", _NOBODY, *["--disable-userns"] * (not refusals)]
        libraries = ("/usr/lib", "/usr/lib64", "/lib", "/lib64", python.parents[1] / "lib")
        for path in (*libraries, python, *readable):
            words += ["--ro-bind-try", str(path), str(path)]
        words += ["--hostname", "sandbox", "--dev", "/dev", "--remount-ro", "/dev"]
        # Docker allows no new /proc. By this link, conda's and uv's Pythons find their libraries.
        return cls((*words, "--symlink", str(python), "/proc/self/exe"), refusals)

    @staticmethod
    def lacking(reason: str) -> InputError:
        """Return the error for a machine on which no sandbox starts."""
        return InputError(
            f"this code runs only in a sandbox, and {reason}. To have one, on Linux, install "
            "bubblewrap, as with `sudo apt-get install bubblewrap python3`, and allow unprivileged "
            "user namespaces. Docker, and AppArmor on Ubuntu 24.04, forbid them by default"
        )
