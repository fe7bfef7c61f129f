"""What the bridges share: seeding, retries, the problem's shape, and upstream's exceptions."""

from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import metadata
from random import Random
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

from pydantic import Field

from gym_core import InputError, Verdict, install_command
from gym_core_bridges import state
from gym_core_bridges.isolation import isolated, seeded
from gym_core_bridges.table import CLASS_PREFIX, Gym
from gym_core_families.upstream import MAX_LEVEL, OnUpstreamLevels, Rung

_ATTEMPTS = 32
_SEED_BITS = 31  # numpy takes 32, and reasoning-gym adds offsets

Seed = Annotated[int, Field(ge=0, lt=2**_SEED_BITS)]


@dataclass(frozen=True)
class Posed:
    level: Annotated[int, Field(ge=0, le=MAX_LEVEL)]
    seed: Seed
    prompt: str
    reference: str | None
    state: str | None
    """What upstream's verifier needs. Where it is None, the seed makes it again."""


class Made(NamedTuple):
    prompt: str
    reference: str | None
    state: Any


class Bridge(OnUpstreamLevels[Posed]):
    upstream: ClassVar[str]
    """The environment's name in its own gym."""
    remade_only: ClassVar[tuple[str, ...]] = ()
    """The upstream names whose state is always made again, and never taken from a problem."""
    verbatim = True

    @abstractmethod
    def make(self, level: int, seed: int) -> Made:
        """Run upstream's generator."""

    @abstractmethod
    def judge(self, level: int, state: Any, answer: str) -> Verdict:
        """Run upstream's verifier, which may change `state`."""

    def generate(self, params: Rung, rng: Random) -> Posed:
        self.warm_up()
        for _ in range(_ATTEMPTS):
            seed = rng.getrandbits(_SEED_BITS)
            try:
                with seeded(seed):
                    made = self.make(params.level, seed)
            except (ImportError, MemoryError, OSError):
                raise  # these depend on the machine, so a retry would too
            except Exception as error:
                cause = repr(error)
                continue
            if made.reference is None or made.reference.strip():
                kept = state.encode(made.state) if self.upstream not in self.remade_only else None
                return Posed(params.level, seed, made.prompt, made.reference, kept)
            cause = "its answer is empty, which no response can give"
        raise RuntimeError(f"upstream failed on {_ATTEMPTS} seeds in a row; the last: {cause}")

    def prompt(self, problem: Posed) -> str:
        return problem.prompt

    def solve(self, problem: Posed) -> str | None:
        return problem.reference

    def verify(self, problem: Posed, answer: str) -> Verdict:
        self.warm_up()
        kept = problem.state if self.upstream not in self.remade_only else None
        remade = None if kept else _remade(self, problem.level, problem.seed)
        if remade and remade.prompt != problem.prompt:
            raise ValueError("the problem's level and seed do not give its prompt")

        def judge(text: str) -> Verdict:
            fresh = deepcopy(remade.state) if remade else state.decode(kept or "")
            with isolated():
                return self.judge(problem.level, fresh, text)

        return blamed(judge, answer, problem.reference)


@lru_cache(maxsize=256)
def _remade(bridge: Bridge, level: int, seed: int) -> Made:
    with seeded(seed):
        return bridge.make(level, seed)


def require(id: str, package: str, wanted: str, extra: str) -> None:
    """Refuse any version of a package but the one that the shipped verdicts are for."""
    if (found := _installed(package)) != wanted:
        instead = f", not {found}" if found else ""
        raise InputError(f"{id} needs {package} {wanted}{instead}: {install_command(extra)}")


@cache
def _installed(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def blamed(judge: Callable[[str], Verdict], answer: str, reference: str | None) -> Verdict:
    """Judge an answer, and blame it for an exception only if another answer gets through.

    Otherwise it goes on, and becomes the status `error`. So no answer can dodge a penalty by
    making the verifier raise, and a broken verifier does not pass for a run of bad answers.
    """
    try:
        return judge(answer)
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        judge("0" if reference is None else reference)
        message = f"upstream's verifier raised {type(error).__name__}: {str(error)[:200]}"
        if isinstance(error, RecursionError):
            return Verdict.invalid("limit", message)
        return Verdict("malformed", failures=("parse", "raised"), message=message)


BridgeT = TypeVar("BridgeT", bound=Bridge)


def subclass(base: type[BridgeT], gym: Gym, attribute: str) -> type[BridgeT]:
    """Make the class of one environment, for a module's `__getattr__`."""
    name = attribute.removeprefix(CLASS_PREFIX)
    if name == attribute or name not in gym.environments:
        raise AttributeError(f"module {base.__module__!r} has no attribute {attribute!r}")
    members = {
        "__module__": base.__module__,
        "__doc__": base.__doc__,
        "upstream": name,
        "max_difficulty": gym.environments[name].max_difficulty,
    }
    return type(attribute, (base,), members)
