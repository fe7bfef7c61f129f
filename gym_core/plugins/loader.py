"""From a plugin's spec or file to its class, and to an environment that is ready to use."""

import logging
import pkgutil
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from gym_core.contracts.dataset import Dataset
from gym_core.contracts.environment import Environment
from gym_core.errors import InputError, canonical, under
from gym_core.extras import install_command
from gym_core.plugins import graders, registry, written
from gym_core.plugins.importing import classes, import_again, import_file, import_text, imported
from gym_core.plugins.registry import Kind, Permit, PluginSpec, Span
from gym_core.validation import explained
from gym_core.workers.activities import activity
from gym_core.workers.confinement import Confinement
from gym_core.workers.isolation import InWorkers
from gym_core.workers.limits import Limits
from gym_core.workers.pool import Remote

log = logging.getLogger(__name__)
unimported: dict[Path, bool] = {}
"""The files and folders whose environments stay in the sandbox, and if a config must say so."""


def _contract(kind: Kind) -> type:
    """Import a kind's base class, on demand, so that a worker starts without the others."""
    contract: type = pkgutil.resolve_name(f"gym_core:{kind.title()}")
    return contract


def add_file(path: Path, confined: Collection[str] = ()) -> Path:
    """Register a `.py` file's plugins, by its hook or else by its classes, and return its path.

    Nothing is imported of a folder, of a file that is marked for the sandbox, or of one that has a
    class which a name or glob in `confined` stands for.
    """
    path = path.expanduser().resolve()
    if (kept_out := _sandboxed_specs(path, confined)) is not None:
        if path in unimported:
            registry.claims().withdraw(str(path))
        registry.claims().add(str(path), kept_out)
        unimported[path] = any(not spec.target.endswith(":") for spec in kept_out)
        return path
    with activity(f"importing {path.name}"):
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


def _sandboxed_specs(path: Path, confined: Collection[str]) -> list[PluginSpec] | None:
    if path.is_dir():
        if not (specs := written.sandboxed_specs(path)):
            raise InputError(f"{path} holds no environment: it has no .py file")
        return specs
    if written.is_marked(path):
        return [written.spec_of(path)]
    if not (confined and path.is_file()) or path in imported.values():
        return None

    def is_confined(name: str) -> bool:
        return any(fnmatchcase(canonical(name), canonical(each)) for each in confined)

    titles = [title for title in written.titles(path) if is_confined(snake_case(title))]
    if not titles and any(map(is_confined, written.names_in_a_hook(path))):
        raise InputError(
            f"the hook of {path} cannot run in the sandbox. Take it out, and name the entry after "
            "the class"
        )
    return [written.spec_of(path, snake_case(title), title) for title in titles] or None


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


def load(spec: PluginSpec, code: str | None = None) -> Any:
    """Import the class that a spec points to, from its `code` if that is given."""
    if spec.sandbox:
        return type(Recipe(spec, {}, {}, spec.name)())
    label = f"the {spec.kind} {spec.name!r}"
    try:
        with activity(f"importing {label}"):
            plugin = pkgutil.resolve_name(spec.target) if code is None else _class_in(code, spec)
    except (Exception, SystemExit) as error:
        if code is not None and isinstance(error, InputError):
            raise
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


def _class_in(code: str, spec: PluginSpec) -> Any:
    """Return the class of a file's text that the spec names, or else its only environment."""
    module = import_text(code, f"written_{written.digest(code)}", file := f"{spec.name}.py")
    if title := spec.target.rpartition(":")[2]:
        return getattr(module, title)
    if len(found := list(classes(module, Environment))) != 1:
        raise InputError(f"{file} must define one subclass of Environment, not {len(found)}")
    return found[0]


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
    code: str | None = None
    """The text of a file that is not imported by name. It is read once, and travels with this."""
    owner: str = ""
    """In the sandbox, it shares workers only with those of the same owner."""

    def __call__(self) -> Environment[Any, Any]:
        if self.code is None and (code := self.source()) is not None:
            return replace(self, code=code)()
        environment = self._in_the_sandbox() if self.spec.sandbox else self._here()
        environment._recipe, environment._digest = self.of, self.spec.digest
        return environment

    def source(self) -> str | None:
        """Return the text of its file, unless it is imported by name."""
        place = self.spec.target.rpartition(":")[0]
        file = (
            Path(place) if Path(place).is_absolute() else self.spec.sandbox and imported.get(place)
        )
        return written.read(file) if file and self.code is None else self.code

    def _in_the_sandbox(self) -> Environment[Any, Any]:
        from gym_core.plugins.stand_in import stand_in

        inside = replace(self, spec=replace(self.spec, sandbox=False), limits=None, files={})
        package = "" if self.code is not None else re.split("[.:]", self.spec.target)[0]
        confinement = Confinement(package * (not package.startswith("gym_core")), self.owner)
        limits = self.limits or Limits.usual()
        workers = InWorkers(Remote(self.id, partial(_warmed_up, inside), limits, confinement))
        environment = stand_in(workers, self.id, self.pinned)
        environment.span = self.span or environment.span
        return environment

    def _here(self) -> Environment[Any, Any]:
        import_again(self.files)
        plugin: type[Environment[Any, Any]] = load(self.spec, self.code)
        with under("settings"), explained():
            settings = plugin.Settings.model_validate(self.settings)
        environment, last = plugin(settings, id=self.id, pinned=self.pinned), plugin.max_difficulty
        environment.span = first, _ = self.span or environment.span
        if last is not None and first > last:
            raise InputError(f"{self.id} has levels 0 to {last}, not {first}", ("levels",))
        if not isinstance(environment, Dataset):  # which reads its file only if it is drawn from
            environment.task(0)  # refuses a bad pin now, rather than at the first draw
        if self.limits:
            in_a_worker = partial(_warmed_up, replace(self.of(environment), limits=None))
            environment.isolation = InWorkers(Remote(self.id, in_a_worker, self.limits))
        return environment

    def of(self, environment: Environment[Any, Any]) -> Self:
        """Return the recipe for a copy of the environment as it is now."""
        settings = environment.settings.model_dump(mode="json", round_trip=True)
        pinned, id, span = dict(environment.pinned), environment.id, environment.span
        return replace(
            self, settings=settings, pinned=pinned, id=id, span=span, files=dict(imported)
        )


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
    sandbox: bool | None = None,
) -> Environment[Any, Any]:
    spec = registry.find("environment", name, settings.get("path"))
    spec = spec if sandbox is None else replace(spec, sandbox=sandbox)

    def require(permit: Permit, reason: str) -> None:
        if permit not in registry.permits(allow):
            raise InputError(f"{spec.name} {reason}; {registry.how_to_allow(permit)}")

    if "executes" in spec.faults and not spec.sandbox:
        require("executing", "runs the model's text as Python, with all your rights")
    if spec.pays_wrong:
        require("failing", f"pays wrong answers, such as {spec.pays_wrong}")
    limits = None if spec.bounded and not spec.sandbox else limits or Limits.usual()
    environment = Recipe(spec, settings, pinned, id or spec.name, span, limits)()
    if (
        spec.vetting
        and not spec.sandbox
        and (reason := pkgutil.resolve_name(spec.vetting)(environment))
    ):
        require("executing", f"may run the model's text as Python, since {reason}")
        log.warning("%s has not been vetted, since %s", spec.name, reason)
    return environment


def make(name: str, /, **settings: Any) -> Environment[Any, Any]:
    """Build the installed environment called `name`, with these settings."""
    return build_environment(name, settings, {})


def paths() -> list[str]:
    """Return what another command must be given with `--plugin`, to have the same plugins."""
    by_themselves = (path for path, by_config in unimported.items() if not by_config)
    return [*map(str, (*imported.values(), *by_themselves))]


def _is_generic(plugin: type) -> bool:
    kinds = (getattr(plugin, name, None) for name in ("Params", "Problem"))
    return any(kind is None or isinstance(kind, TypeVar) for kind in kinds)


def snake_case(title: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", title).lower()
