"""`gym-core check`, for a plugin's own tests."""

import sys
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from gym_core.checking import FAULTS, Checker, Subject
from gym_core.checking.trial import PROBLEMS, faults_named
from gym_core.contracts.environment import Environment
from gym_core.errors import InputError
from gym_core.plugins import importing, loader, registry
from gym_core.workers.limits import Limits

__all__ = ["check"]


def check(
    environment: str | type[Environment[Any, Any]],
    *,
    settings: Mapping[str, Any] | None = None,
    levels: Sequence[int] | None = None,
    problems: int = PROBLEMS,
    seed: int = 0,
    ignore: Collection[str] = (),
) -> None:
    """Raise `AssertionError` with whatever `gym-core check` finds, but for the faults to ignore.

    `environment` is an installed environment's name, or a class at the top level of a module.
    """
    __tracebackhide__ = True
    ignored = faults_named([ignore] if isinstance(ignore, str) else ignore)
    if isinstance(environment, str):
        spec, files = registry.find("environment", environment), loader.paths()
    else:
        spec, files = _spec_of(environment)
    faults = [fault for fault in FAULTS if fault not in ignored]
    subject = Subject(spec, settings or {}, {}, levels, problems, seed, faults, files)
    with closing(Checker(Limits.usual())) as checker:
        result = checker.check(subject)
    if result.findings:
        lines = [f"{each.fault}: {each.message}\n    {each.command}" for each in result.findings]
        raise AssertionError("\n  ".join([f"{result.env} fails the check", *lines]))
    if result.status == "unchecked":
        warnings.warn(f"{result.env} has no `solve`, so its verifier is unchecked", stacklevel=2)


def _spec_of(plugin: type) -> tuple[registry.PluginSpec, list[str]]:
    """Return the class's spec, and the files that `--plugin` must name for a command to find it."""
    own = loader.spec_of(plugin, "environment")
    if installed := [spec for spec in registry.specs() if spec.target == own.target]:
        return installed[0], loader.paths()
    file = getattr(sys.modules[plugin.__module__], "__file__", None)
    if file is None or plugin.__module__ == "__main__" or "<locals>" in plugin.__qualname__:
        raise InputError(
            f"a worker process must import {plugin.__name__}, so define it at the top level of a "
            "module, other than the script that is running"
        )
    importing.imported[plugin.__module__] = Path(file)
    return own, [file]
