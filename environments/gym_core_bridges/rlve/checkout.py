"""Find an RLVE checkout, and load one environment from it."""

import builtins
from functools import cache
from hashlib import sha256
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from gym_core import InputError, install_command
from gym_core_bridges.table import EXTRA, Source, shipped
from gym_core_families.paths import RLVE_VARIABLE, CheckoutSettings

VARIABLE = RLVE_VARIABLE
_BASE = "Gym/environment.py"
_LIBRARIES = ("networkx", "numpy", "sympy")


def locate(settings: CheckoutSettings) -> Path:
    if settings.path is None:
        raise InputError(
            "RLVE's environments need a checkout: git clone https://github.com/Zhiyuan-Zeng/RLVE, "
            f"and name its folder in {VARIABLE} or in the setting `path`"
        )
    root = Path(settings.path)
    if not (root / _BASE).is_file():
        raise InputError(
            f"{root} is not an RLVE checkout, as it has no {_BASE}; "
            f"correct {VARIABLE} or the setting `path`"
        )
    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        raise InputError(f"RLVE's environments need {missing[0]}: {install_command(EXTRA)}")
    return root


def digest(root: Path, folder: str) -> str:
    """Hash all the code that decides an environment's problems and verdicts."""
    code = b"".join(file.read_bytes() for file in (root / _BASE, *_files(root, folder)))
    return sha256(code.replace(b"\r\n", b"\n")).hexdigest()[:12]


def changes(environment: Any) -> str | None:
    """Say which of the code that an environment loads is not what the shipped table is about."""
    root = locate(environment.settings)
    if changed := [name for name in environment.upstream_names() if differs(root, name)]:
        version = shipped().rlve.version
        return (
            f"the code of {changed[0]} in {root} differs from RLVE's commit {version} "
            f"(`git checkout {version}` there brings that back)"
        )
    return None


@cache
def differs(root: Path, name: str) -> bool:
    """Say whether an environment's code is not the table's. Raise `InputError` if it is missing."""
    source, version = _source(name), shipped().rlve.version
    try:
        return digest(root, source.folder) != source.digest
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename}, for rlve/{name}; check out RLVE's commit {version}"
        ) from None


@cache
def classes(root: Path, name: str) -> tuple[Any, Any]:
    """Load an environment's class, and that of its controller."""
    source, bases = _source(name), _bases(root)
    environment, controller = (_load(file, bases) for file in _files(root, source.folder))
    return getattr(environment, source.environment), getattr(controller, source.controller)


def _source(name: str) -> Source:
    source = shipped().rlve.environments[name].source
    assert source is not None
    return source


def _files(root: Path, folder: str) -> tuple[Path, Path]:
    return (
        root / "Gym/environments" / folder / "environment.py",
        root / "Gym/parameter_controllers" / folder / "parameter_controller.py",
    )


@cache
def _bases(root: Path) -> dict[str, ModuleType]:
    # It imports torch only to seed it, in a function that the bridge does not call.
    environment = _load(root / _BASE, {"torch": ModuleType("torch")})
    # Its timeout leaves the work running in a thread. A worker's limit stops it.
    vars(environment)["timeout"] = lambda seconds: lambda function: function
    controller = _load(root / "Gym/parameter_controller.py", {})
    return {"Gym.environment": environment, "Gym.parameter_controller": controller}


def _load(file: Path, given: dict[str, ModuleType]) -> ModuleType:
    """Import one file, answering some of its imports from `given`.

    RLVE's packages would import all 400 environments. This also leaves `sys.modules` alone,
    so a process may hold the real torch, or its own import of RLVE.
    """

    def import_(name: str, *args: Any, **kwargs: Any) -> ModuleType:
        return given.get(name) or builtins.__import__(name, *args, **kwargs)

    spec = spec_from_file_location(f"rlve_{file.parent.name}_{file.stem}", file)
    assert spec is not None
    assert spec.loader is not None
    module = module_from_spec(spec)
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": import_}
    spec.loader.exec_module(module)
    return module
