"""An environment that lives in the sandbox, as the rest of gym-core sees it.

The stand-in has none of the plugin's code. It has the facts that `describe` gave, its problems are
`Sealed`, and each of its hooks is a call into the sandbox.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from gym_core.contracts.dataset import Dataset
from gym_core.contracts.dynamics import Dynamics, Replayed, StepSettings
from gym_core.contracts.environment import AnyEnvironment, Environment
from gym_core.contracts.settings import Params, Settings
from gym_core.contracts.simulator import Simulator
from gym_core.contracts.task import MAX_LEVEL
from gym_core.episodes.starting import has_own_verifier
from gym_core.errors import InputError, RunError
from gym_core.validation import explained
from gym_core.workers.isolation import InWorkers
from gym_core.workers.sealed import Sealed

_REQUIRED = ("generate", "prompt", "solve")
_OPTIONAL = (
    "worked",
    "context",
    "extract",
    "instruction_for",
    "answer_in",
    "cheap_answers",
    "complete",
    "benchmark",
)
_FLAGS = ("partly_observed", "verbatim", "whole_replies", "known_by_prompt")
_RULES: dict[str, type] = {each.__name__: each for each in (Dynamics, Replayed, Simulator)}
_Level = Annotated[int, Field(ge=0, le=MAX_LEVEL)]
_Name = Annotated[str, Field(pattern=r"^[^\W\d_]\w*$")]


class _Facts(BaseModel):
    """What the sandbox says of an environment. It is checked, since a plugin may have said it."""

    title: _Name
    doc: str
    hooks: list[str]
    settings: dict[_Name, Any]
    params: list[_Name]
    params_schema: dict[str, Any]
    highest_level: _Level
    max_difficulty: int | None
    breakdown: tuple[str, ...]
    guidelines: str
    verbatim: bool
    instruction: str
    rules: Literal["Dynamics", "Replayed", "Simulator"] | None
    flags: dict[str, bool]


def describe(environment: AnyEnvironment) -> dict[str, Any]:
    """Give the facts of the real environment. This runs in the sandbox."""
    if isinstance(environment, Dataset) or environment.waits_to_verify:
        raise InputError("it reads a file or asks a service, which it cannot do in the sandbox")
    kind, game = type(environment), environment.simulator or type(environment.dynamics)
    rules = next((name for name, base in _RULES.items() if issubclass(game, base)), None)
    hooks = [name for name in _OPTIONAL if getattr(kind, name) is not getattr(Environment, name)]
    plain = ("highest_level", "max_difficulty", "breakdown", "guidelines", "verbatim")
    return {
        "title": kind.__name__.lstrip("_"),
        "doc": kind.__doc__ or "",
        "hooks": hooks + ["verify"] * has_own_verifier(environment),
        "settings": environment.settings.model_dump(mode="json", round_trip=True),
        "params": list(environment.Params.model_fields),
        "params_schema": environment.Params.model_json_schema(),
        "instruction": environment.instruction or "",
        "rules": rules,
        "flags": {name: bool(getattr(game, name)) for name in _FLAGS if hasattr(game, name)},
        **{name: getattr(environment, name) for name in plain},
    }


def stand_in(workers: InWorkers, id: str, pinned: Mapping[str, Any]) -> AnyEnvironment:
    """Build the environment in the sandbox, and return what stands for it here."""
    try:
        described = workers.make("on being asked for its levels and params", describe)
        with explained():
            facts = _Facts.model_validate(described)
        kind = _class_of(facts)
    except (RunError, NameError, TypeError) as error:  # the last two for a field's name
        raise InputError(str(error)) from None
    environment = kind(kind.Settings.model_construct(**facts.settings), id=id, pinned=pinned)
    environment.isolation = workers
    vars(environment)["highest_level"] = facts.highest_level
    vars(environment)["_json"] = _Codec(environment)
    return environment


class _StandIn(Environment[Any, Sealed]):
    def params(self, difficulty: int) -> Any:
        return self.Params.model_construct(**self._ask("params", _rung, difficulty))

    def feasible(self, params: Any) -> bool:
        return bool(self._ask("feasible", _feasible, params.model_dump()))

    def _ask(self, hook: str, function: Callable[..., Any], *arguments: Any) -> Any:
        assert self.isolation
        return self.isolation.make(f"in {hook}", function, *arguments)


class _Codec:
    def __init__(self, environment: Any) -> None:
        self._ask = environment._ask

    def load(self, data: Mapping[str, Any]) -> Any:
        return self._ask("load", _hook, "load", dict(data))

    def dump(self, problem: Any) -> Any:
        return self._ask("dump", _hook, "dump", problem)


def _class_of(facts: _Facts) -> type[AnyEnvironment]:
    hooks = [*_REQUIRED, *(name for name in ("verify", *_OPTIONAL) if name in facts.hooks)]
    params = _model(Params, facts.params)
    params.model_json_schema = lambda *_, **__: facts.params_schema
    members: dict[str, Any] = {
        "__doc__": facts.doc,
        "Params": params,
        "Settings": _model(StepSettings if facts.rules else Settings, [*facts.settings]),
        **facts.model_dump(include={"max_difficulty", "breakdown", "guidelines", "verbatim"}),
        "instruction": facts.instruction,
        **{name: _forwarded(name) for name in hooks},
    }
    if facts.rules:  # only their kind and their flags are read here
        flags = {name: facts.flags[name] for name in _FLAGS if name in facts.flags}
        rules: Any = type(facts.rules, (_RULES[facts.rules],), flags)
        rules.__abstractmethods__ = frozenset()
        members |= {"simulator": rules} if facts.rules == "Simulator" else {"dynamics": rules()}
    return type(facts.title, (_StandIn,), members)


def _model(base: type[Settings], names: list[str]) -> Any:
    """Make a model that holds these fields, whose values the sandbox validates."""
    own: dict[str, Any] = {name: (Any, None) for name in names if name not in base.model_fields}
    if taken := [name for name in own if hasattr(base, name)]:
        raise InputError(f"the name {taken[0]!r} is pydantic's own, so no field may have it")
    return create_model(base.__name__, __base__=base, **own)


def _forwarded(name: str) -> Callable[..., Any]:
    return lambda self, *arguments: self._ask(name, _hook, name, *arguments)


def _hook(environment: AnyEnvironment, name: str, *arguments: Any) -> Any:
    result = getattr(environment, name)(*arguments)
    return list(result) if isinstance(result, Iterator) else result


def _rung(environment: AnyEnvironment, difficulty: int) -> Any:
    return environment.params(difficulty).model_dump(mode="json")


def _feasible(environment: AnyEnvironment, params: Mapping[str, Any]) -> bool:
    return environment.feasible(environment.Params.model_validate(params))
