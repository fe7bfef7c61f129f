"""Which plugins exist. Hooks return plain specs, so nothing here imports a plugin's code."""

import logging
import os
import pkgutil
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import entry_points
from typing import Literal, get_args

import pluggy

from gym_core.errors import InputError, canonical, first_few, unknown
from gym_core.plugins import verdicts

API = 1
Kind = Literal["environment", "curriculum", "reward", "trainer", "advantage", "loss", "tool"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Permit = Literal["failing", "executing"]
Span = tuple[int, int]
"""The lowest and the highest of some levels."""
PERMITS_VARIABLE = "GYM_CORE_ALLOW"
_OWN = "gym-core"
_REWARDS = {
    "rlve": "−1 for no readable answer, −0.5 for the wrong shape, else the score.",
    "correct": "1 if right, else 0.",
    "readable": "1 for any readable answer.",
    "brevity": "A cost for each token.",
    "judge": "A judge's score for the reply, or for an episode's transcript.",
    "sum": "A weighted sum of other rewards, each logged by itself.",
}

log = logging.getLogger(__name__)
hookimpl = pluggy.HookimplMarker("gym_core")
_hookspec = pluggy.HookspecMarker("gym_core")


@dataclass(frozen=True)
class PluginSpec:
    """All that listing a plugin needs, and where to import it from: `package.module:Class`.

    A name that ends in `/` owns that prefix. Its target is a function that gives the specs of
    the environments under it, and is called only when a name uses the prefix. With `rows`, they
    come from a file, and the function is given the setting `path` of each entry that names them.
    It must then be quick, and return the same object for as long as the file is the same.
    """

    name: str
    kind: Kind
    target: str
    summary: str
    _: KW_ONLY
    family: str | None = None
    interactive: bool = False
    max_difficulty: int | None = None
    extra: str | None = None
    """What to install when the target's imports are missing, such as `gym-core[train]`."""
    bounded: bool = False
    """Its time and memory are bounded whatever the answer, so it needs no worker process."""
    faults: tuple[str, ...] = ()
    """What `check` is known to find. Globs leave it out, unless it has `sound_levels`."""
    sound_levels: Span | None = None
    """The levels on which it has none of those faults. A glob takes it on these alone."""
    checked: bool | None = None
    """Whether a shipped `check` had references to go by; None where none is shipped."""
    suites: tuple[str, ...] = ()
    """Names that stand for a list of environments, this one among them."""
    api: int = API
    rows: bool = False
    """It is a `Dataset`, with no problems but those of a file. Globs leave it out."""
    named_only: bool = False
    """Globs leave it out, as where few will have installed what it needs."""
    pays_wrong: str | None = None
    """A wrong answer that its verifier is known to pay. It needs `allow: failing` even by name."""
    vetting: str | None = None
    """`module:function`, for one whose code the user supplies. Given the environment, it returns
    why that code may run the model's text, or None. With a reason, it needs `allow: executing`."""
    sandbox: bool = False
    """It is imported and run only in the sandbox, unless its entry says `sandbox: false`."""
    digest: str | None = None
    """A hash of all its code. `check` keeps its verdict by this, and a resumed run compares it."""
    compiles: bool = False
    """It takes seconds to get ready, so a run with many such evaluates on a few."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(unknown("kind of plugin", self.kind, KINDS))
        if self.api != API:
            raise ValueError(f"{self.name} needs plugin API {self.api}; this gym-core has {API}")


class _Hooks:
    @_hookspec
    def gym_core_plugins(self) -> Iterable[PluginSpec]:
        """Return the specs of a package's plugins."""
        raise NotImplementedError


class _Claims:
    """Each kind and name, with the packages that claim it."""

    def __init__(self) -> None:
        self.named: dict[tuple[Kind, str], list[tuple[str, PluginSpec]]] = {}
        self.unopened: list[tuple[str, PluginSpec]] = []
        self.prefixes: set[str] = set()
        self.of_files: list[tuple[str, PluginSpec]] = []
        self._listed: dict[str, object] = {}
        """For a prefix whose environments come from a file, the specs of the one named last."""

    def add(self, package: str, provided: Iterable[PluginSpec]) -> None:
        for key, spec in [((spec.kind, canonical(spec.name)), _judged(spec)) for spec in provided]:
            is_prefix = spec.name.endswith("/")
            claims = self.unopened if is_prefix else self.named.setdefault(key, [])
            if (package, spec) not in claims:
                claims.append((package, spec))
            others = [claim for claim in claims if claim[0] != _OWN]
            if not is_prefix and 0 < len(others) < len(claims):
                log.warning("the %s %r of %s replaces the built-in one", *key, others[0][0])
                claims[:] = others
            if is_prefix:
                self.prefixes.add(spec.name)
                self.of_files += [(package, spec)] * spec.rows

    def attempt(self, what: str, package: str, provide: Callable[[], Iterable[PluginSpec]]) -> None:
        try:
            self.add(package, provide())
        except (Exception, SystemExit) as error:
            log.warning("skipped the plugin %s of %s: %r", what, package, error)

    def open(self, pattern: str, path: object = None) -> None:
        """Ask the owners of the prefixes that a name or a glob uses."""
        self._open_file(pattern, path)
        head, slash, _ = canonical(pattern).partition("/")
        for claim in list(self.unopened) if slash else ():
            package, spec = claim
            if fnmatchcase(canonical(spec.name), head + slash):
                self.attempt(spec.name, package, lambda: pkgutil.resolve_name(spec.target)())  # noqa: B023
                self.unopened = [each for each in self.unopened if each != claim]

    def _open_file(self, pattern: str, path: object) -> None:
        """If the pattern's prefix lists a file's environments, let it list those of this one."""
        for claim in self.of_files if path and isinstance(path, str) else ():
            package, spec = claim
            if not canonical(pattern).startswith(spec.name):
                continue
            provided = pkgutil.resolve_name(spec.target)(path)
            if provided is not self._listed.get(spec.name):
                self.named = {k: v for k, v in self.named.items() if not k[1].startswith(spec.name)}
                self.unopened = [each for each in self.unopened if each != claim]
                self.add(package, provided)
                self._listed[spec.name] = provided

    def withdraw(self, package: str) -> None:
        """Forget what a file or a folder provided, before it is read again."""
        kept = ((key, [c for c in each if c[0] != package]) for key, each in self.named.items())
        self.named = {key: each for key, each in kept if each}


def _judged(spec: PluginSpec) -> PluginSpec:
    """Add the verdict that `check` has kept, to a spec with a digest and no shipped verdict."""
    if not spec.digest or spec.checked is not None:
        return spec
    kept = verdicts.stored(spec.name, spec.digest) or {}
    sound = tuple(kept.get("sound_levels") or ()) or None
    faults, checked = tuple(kept.get("faults", ())), kept.get("has_reference", False)
    return replace(spec, faults=faults, sound_levels=sound, checked=checked)


@cache
def claims() -> _Claims:
    found = _Claims()
    for name, summary in _REWARDS.items():
        target = f"gym_core.plugins.rewards:{name.title()}"
        found.add(_OWN, [PluginSpec(name, "reward", target, summary)])
    for entry in entry_points(group="gym_core"):
        package = entry.dist.name if entry.dist else entry.value
        found.attempt(entry.value, package, lambda: specs_of(entry.load()))  # noqa: B023
    return found


def specs_of(module: object) -> Iterable[PluginSpec]:
    # A manager for each module, so that a broken one cannot take the others with it.
    manager = pluggy.PluginManager("gym_core")
    manager.add_hookspecs(_Hooks)
    manager.register(module)
    results: list[Iterable[PluginSpec]] = manager.hook.gym_core_plugins()
    if not results:
        raise LookupError("it has no gym_core_plugins hook that returns specs")
    return results[0]


def specs(*, prefixed: bool = False) -> list[PluginSpec]:
    """Every installed plugin, by kind and then by name; those under a prefix only if asked."""
    found = claims()
    if prefixed:
        found.open("*/")
    every = [spec for each in found.named.values() for _, spec in each]
    kept = [spec for spec in every if prefixed or not spec.name.startswith((*found.prefixes,))]
    return sorted(kept, key=lambda spec: (KINDS.index(spec.kind), "/" in spec.name, spec.name))


def find(kind: Kind, name: str, path: object = None) -> PluginSpec:
    """`path` is the entry's setting, for a prefix whose environments come from a file."""
    claims().open(name, path)
    found = claims().named.get((kind, canonical(name)))
    if not found:
        known = [spec.name for spec in specs(prefixed="/" in name) if spec.kind == kind]
        raise InputError(unknown(kind, name, known))
    if len(found) > 1:
        packages = " and ".join(package for package, _ in found)
        raise InputError(f"the {kind} {name!r} is provided by both {packages}; uninstall one")
    return found[0][1]


def match(pattern: str, allow: Collection[Permit] = (), path: object = None) -> list[str]:
    """Return the environments that a name, suite or glob stands for. `*` stops at a `/`."""
    found, wanted = claims(), canonical(pattern)
    found.open(pattern, path)
    if not _is_glob(pattern) and ("environment", wanted) in found.named:
        return [find("environment", pattern).name]
    every = {
        spec.name: spec
        for (kind, _), each in found.named.items()
        for _, spec in each
        if kind == "environment"
    }
    if members := [name for name, spec in every.items() if wanted in map(canonical, spec.suites)]:
        return sorted(_without_failing(members, every, allow))
    # Inside brackets, a hyphen is a range.
    glob = pattern.strip().lower() if "[" in pattern else wanted
    matches = [
        name
        for name in sorted(every)
        if name.count("/") == pattern.count("/")
        and fnmatchcase(canonical(name), glob)
        and not (every[name].rows or every[name].named_only)
    ]
    if not matches:
        listed = [spec for spec in specs(prefixed="/" in pattern) if spec.kind == "environment"]
        known = {name for spec in listed for name in (spec.name, *spec.suites)}
        raise InputError(unknown("environment", pattern, known))
    granted = permits(allow)
    kept = [name for name in matches if _needed(every[name]) <= granted]
    if not kept:
        raise InputError(f"all that {pattern!r} matches fail `check`; {how_to_allow('failing')}")
    return kept


def _without_failing(
    members: list[str], every: Mapping[str, PluginSpec], allow: Collection[Permit]
) -> list[str]:
    """Leave out a suite's sandboxed members that fail `check`. A published suite stays whole."""
    lenient = "failing" in permits(allow)
    failing = [name for name in members if every[name].sandbox and every[name].faults]
    if lenient or not failing:
        return members
    if len(failing) == len(members):
        raise InputError(f"{first_few(failing)} fail `check`; {how_to_allow('failing')}")
    log.warning("left out, since they fail `check`: %s", first_few(failing))
    return [name for name in members if name not in failing]


def levels_in(pattern: str, name: str, allow: Collection[Permit] = ()) -> Span | None:
    """Return the levels that a pattern takes of an environment that it matches; None for all."""
    if not _is_glob(pattern) or "failing" in permits(allow):
        return None
    return find("environment", name).sound_levels


def _is_glob(pattern: str) -> bool:
    return bool(set(pattern) & set("*?["))


def _needed(spec: PluginSpec) -> set[Permit]:
    if "executes" in spec.faults and not spec.sandbox:
        return {"failing", "executing"}
    return {"failing"} if spec.pays_wrong or (spec.faults and not spec.sound_levels) else set()


def permits(allow: Collection[Permit]) -> set[str]:
    """Return what a config entry allows, with what is allowed for the whole process."""
    general = os.environ.get(PERMITS_VARIABLE, "").lower().replace(",", " ").split()
    for word in general:
        if word not in get_args(Permit):
            raise InputError(
                unknown(f"value of --allow or {PERMITS_VARIABLE}", word, get_args(Permit))
            )
    return {*allow, *general}


def how_to_allow(permit: Permit) -> str:
    return (
        f"to opt in, give its config entry `allow: {permit}`, or use `gym-core --allow {permit}` "
        f"or {PERMITS_VARIABLE}={permit}"
    )
