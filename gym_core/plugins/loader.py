"""From a plugin's spec or file to its class, and to an environment that is ready to use."""

import importlib.util
import inspect
import logging
import pkgutil
import re
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeVar

from gym_core.contracts.dataset import Dataset
from gym_core.contracts.environment import Environment
from gym_core.errors import InputError, under
from gym_core.extras import install_command
from gym_core.plugins import graders, registry
from gym_core.plugins.registry import Kind, Permit, PluginSpec, Span
from gym_core.validation import explained
from gym_core.workers.isolation import InWorkers
from gym_core.workers.limits import Limits
from gym_core.workers.pool import Remote

log = logging.getLogger(__name__)
imported: dict[str, Path] = {}
"""The modules, in order, that a worker could not import by their names alone."""


def _contract(kind: Kind) -> type:
    """Import a kind's base class, on demand, so that a worker starts without the others."""
    contract: type = pkgutil.resolve_name(f"gym_core:{kind.title()}")
    return contract


def add_file(path: Path) -> Path:
    """Register a `.py` file's plugins, by its hook or else by its classes, and return its path."""
    path = path.expanduser().resolve()
    module = import_file(path)
    if hasattr(module, "gym_core_plugins"):
        try:
            provided = list(registry.specs_of(module))
        except Exception as error:
            raise InputError(f"cannot list the plugins of {path}: {error}") from None
    else:
        provided = [
            spec_of(plugin, kind)
            for kind in registry.KINDS
            for plugin in classes(module, _contract(kind))
        ]
    grading = set(map(id, graders.declared.values()))
    if not provided and grading.isdisjoint(map(id, vars(module).values())):
        raise InputError(
            f"{path} defines no environment, curriculum, reward or trainer, nor a grader, a tool, "
            "an advantage or a loss"
        )
    registry.claims().add(str(path), provided)
    return path


def spec_of(plugin: type, kind: Kind) -> PluginSpec:
    """Make the spec of a class that no hook describes."""
    return PluginSpec(
        snake_case(plugin.__name__),
        kind,
        f"{plugin.__module__}:{plugin.__qualname__}",
        (plugin.__doc__ or "").strip().partition("\n")[0],
        interactive=issubclass(plugin, Environment) and bool(plugin.dynamics or plugin.simulator),
        rows=issubclass(plugin, Dataset),
    )


def load(spec: PluginSpec) -> Any:
    """Import the class that a spec points to."""
    label = f"the {spec.kind} {spec.name!r}"
    try:
        plugin = pkgutil.resolve_name(spec.target)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and spec.extra:
            raise InputError(f"{label} needs {error.name}: {install_command(spec.extra)}") from None
        raise InputError(f"{label} failed to import from {spec.target}: {error!r}") from error
    contract = _contract(spec.kind)
    if not (isinstance(plugin, type) and issubclass(plugin, contract)):
        raise InputError(f"{label} is not a subclass of gym_core.{contract.__name__}")
    if missing := sorted(getattr(plugin, "__abstractmethods__", ())):
        raise InputError(f"{label} does not define {', '.join(missing)}")
    if contract is Environment and _is_generic(plugin):
        raise InputError(f"{label} must subclass Environment[ItsParams, ItsProblem]")
    return plugin


def configured(kind: Kind, block: Mapping[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """Return a block's class, its validated settings, and the block with its defaults."""
    rest = dict(block)
    name = rest.pop("kind", None)
    with under("kind"):
        if not isinstance(name, str):
            names = ", ".join(spec.name for spec in registry.specs() if spec.kind == kind)
            raise InputError(f"is required, as one of: {names}")
        spec = registry.find(kind, name)
        plugin = load(spec)
    with explained():
        settings = plugin.Settings.model_validate(rest)
    return plugin, settings, {"kind": spec.name, **settings.model_dump(mode="json")}


@dataclass(frozen=True)
class Recipe:
    """All that builds an environment, here or in another process: a worker, or `pickle`."""

    spec: PluginSpec
    settings: Mapping[str, Any]
    pinned: Mapping[str, Any]
    id: str
    span: Span | None = None
    limits: Limits | None = None
    """With these, its generator and verifier run in workers."""
    files: Mapping[str, Path] = field(default_factory=dict)

    def __call__(self) -> Environment[Any, Any]:
        import_again(self.files)
        plugin: type[Environment[Any, Any]] = load(self.spec)
        with under("settings"), explained():
            settings = plugin.Settings.model_validate(self.settings)
        environment, last = plugin(settings, id=self.id, pinned=self.pinned), plugin.max_difficulty
        environment.span = first, _ = self.span or environment.span
        if last is not None and first > last:
            raise InputError(f"{self.id} has levels 0 to {last}, not {first}", ("levels",))
        if not isinstance(environment, Dataset):  # which reads its file only if it is drawn from
            environment.task(0)  # refuses a bad pin now, rather than at the first draw
        environment._recipe = self.of
        if self.limits:
            in_a_worker = partial(_warmed_up, replace(self.of(environment), limits=None))
            environment.isolation = InWorkers(Remote(self.id, in_a_worker, self.limits))
        return environment

    def of(self, environment: Environment[Any, Any]) -> Self:
        """Return the recipe for a copy of the environment as it is now."""
        settings = environment.settings.model_dump(mode="json", round_trip=True)
        pinned, id, span = dict(environment.pinned), environment.id, environment.span
        return type(self)(self.spec, settings, pinned, id, span, self.limits, dict(imported))


def import_again(files: Mapping[str, Path]) -> None:
    """Import the plugin files that another process has `imported`."""
    for name, path in files.items():
        if name not in sys.modules and path.is_file():  # else Ray has put it on the path
            _execute(name, path)
            imported[name] = path


def _warmed_up(recipe: Recipe) -> Environment[Any, Any]:
    environment = recipe()
    environment.warm_up()
    return environment


def build_environment(
    name: str,
    settings: Mapping[str, Any],
    pinned: Mapping[str, Any],
    id: str | None = None,
    *,
    allow: Collection[Permit] = (),
    limits: Limits | None = None,
    span: Span | None = None,
) -> Environment[Any, Any]:
    spec = registry.find("environment", name)

    def require(permit: Permit, reason: str) -> None:
        if permit not in registry.permits(allow):
            raise InputError(f"{spec.name} {reason}; {registry.how_to_allow(permit)}")

    if "executes" in spec.faults:
        require("executing", "runs the model's text as Python, with all your rights")
    if spec.pays_wrong:
        require("failing", f"pays wrong answers, such as {spec.pays_wrong}")
    limits = None if spec.bounded else limits or Limits.usual()
    environment = Recipe(spec, settings, pinned, id or spec.name, span, limits)()
    if spec.vetting and (reason := pkgutil.resolve_name(spec.vetting)(environment)):
        require("executing", f"may run the model's text as Python, since {reason}")
        log.warning("%s has not been vetted, since %s", spec.name, reason)
    return environment


def make(name: str, /, **settings: Any) -> Environment[Any, Any]:
    """Build the installed environment called `name`, with these settings."""
    return build_environment(name, settings, {})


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


def paths() -> list[str]:
    return [*map(str, imported.values())]


def _execute(name: str, path: Path) -> None:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)]
        place = f"{path}{''.join(lines[-1:])}"
        raise InputError(f"{place} raised {type(error).__name__}: {error}") from None


def classes(module: ModuleType, contract: type) -> Iterator[type]:
    """Yield the module's own public subclasses of a contract, less their unfinished bases."""
    for title, member in inspect.getmembers(module, inspect.isclass):
        own = member.__module__ == module.__name__ and not title.startswith("_")
        if own and issubclass(member, contract):
            unfinished = inspect.isabstract(member) or bool(getattr(member, "__parameters__", ()))
            if not (unfinished and member.__subclasses__()):
                yield member


def _is_generic(plugin: type) -> bool:
    kinds = (getattr(plugin, name, None) for name in ("Params", "Problem"))
    return any(kind is None or isinstance(kind, TypeVar) for kind in kinds)


def snake_case(title: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", title).lower()
