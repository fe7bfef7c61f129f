"""Import a user's file as a module, in this process and again in others."""

import importlib.util
import inspect
import linecache
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from gym_core.errors import InputError

imported: dict[str, Path] = {}
"""The modules, in order, that a worker could not import by their names alone."""


def import_file(path: Path) -> ModuleType:
    """Import a file under its own name, as a Ray worker that was sent it would."""
    name = path.stem
    if path.suffix != ".py" or not name.isidentifier():
        raise InputError(f"{path} is not a Python module; name it as in my_environment.py")
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    taken = importlib.util.find_spec(name) if name != "__main__" else None
    if taken and Path(taken.origin or "").resolve() != path:
        raise InputError(f"{path} would hide the module {name!r}; rename the file")
    if name not in sys.modules:
        _execute(name, path)
    imported[name] = path
    return sys.modules[name]


def import_again(files: Mapping[str, Path]) -> None:
    """Import the plugin files that another process has `imported`."""
    for name, path in files.items():
        if name not in sys.modules and path.is_file():  # else Ray has put it on the path
            _execute(name, path)
            imported[name] = path


def import_text(code: str, name: str, file: str) -> ModuleType:
    """Run code as the module `name`, once. Its errors name `file`."""
    if name not in sys.modules:
        linecache.cache[file] = len(code), None, code.splitlines(keepends=True), file
        with _importing(ModuleType(name), file) as module:
            exec(compile(code, file, "exec"), vars(module))  # noqa: S102
    return sys.modules[name]


def _execute(name: str, path: Path) -> None:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    with _importing(importlib.util.module_from_spec(spec), str(path)) as module:
        spec.loader.exec_module(module)


@contextmanager
def _importing(module: ModuleType, file: str) -> Iterator[ModuleType]:
    """Register a module while its code runs, and name the line of any failure."""
    sys.modules[name := module.__name__] = module
    try:
        yield module
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == file]
        place = f"{file}{''.join(lines[-1:])}"
        raise InputError(f"{place} raised {type(error).__name__}: {error}") from None


def classes(module: ModuleType, contract: type) -> Iterator[type]:
    """Yield the module's own public subclasses of a contract, less their unfinished bases."""
    for title, member in inspect.getmembers(module, inspect.isclass):
        own = member.__module__ == module.__name__ and not title.startswith("_")
        if own and issubclass(member, contract):
            unfinished = inspect.isabstract(member) or bool(getattr(member, "__parameters__", ()))
            if not (unfinished and member.__subclasses__()):
                yield member
