"""The environment contract: a template, a generator and a verifier."""

import json
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Protocol,
    SupportsIndex,
    TypeVar,
    final,
    get_args,
    get_origin,
)

from pydantic import BaseModel, TypeAdapter, ValidationError

from gym_core.contracts.dynamics import Dynamics, StepSettings
from gym_core.contracts.episode import MAX_LISTED, Episode, as_line
from gym_core.contracts.live import Live, LiveEpisode
from gym_core.contracts.replayed import Outside, Replayed
from gym_core.contracts.settings import Params as BaseParams
from gym_core.contracts.settings import Settings as BaseSettings
from gym_core.contracts.settings import explained
from gym_core.contracts.simulator import Driver, Simulator
from gym_core.contracts.task import MAX_LEVEL, Task, derive_seed
from gym_core.contracts.verdict import (
    Verdict,
    best_verdict,
    required_text,
    required_verdict,
    verdict_of_error,
)
from gym_core.errors import InputError, RunError, Unreadable, under
from gym_core.parse import answers

if TYPE_CHECKING:
    from rich.console import RenderableType

ParamsT = TypeVar("ParamsT", bound=BaseParams)
ProblemT = TypeVar("ProblemT")
T = TypeVar("T")
R = TypeVar("R")

_HUGE = 10**4000  # Python's json refuses integers of over 4,300 digits, and so do most readers
_HEX = "$hex"
_PLAN = "Give all the actions, one on each line. Each must be legal, and the last reach the goal."
_NEGLIGIBLE = 0.01
_REMEMBERED = 256
_FLOOR = "_cheap_floor"
_HISTORIES: dict[Any, Any] = {"none": 0, "all": None}


class Isolation(Protocol):
    """The core's side of an environment whose code runs in worker processes."""

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]: ...
    def call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any: ...
    def make(self, occasion: str, function: Callable[..., Any], *arguments: Any) -> Any: ...
    def solve(self, problem: Any) -> str | None: ...
    def verify(self, problem: Any, answer: str, more: float) -> Verdict: ...
    def dynamics(self, like: Dynamics[Any, Any]) -> Dynamics[Any, Any]: ...
    def driver(self) -> Driver: ...


@dataclass(frozen=True)
class Sample(Generic[ProblemT]):
    task: Task
    problem: ProblemT
    prompt: str
    reference: str | None
    """A whole response that scores 1, where the environment has a solver."""


class Environment(ABC, Generic[ParamsT, ProblemT]):
    """Subclass `Environment[MyParams, MyProblem]`. An environment keeps no state.

    The final methods are the core's side: seeding, limits and answer extraction.
    """

    Settings: ClassVar[type[BaseSettings]] = BaseSettings
    Params: type[ParamsT]
    Problem: type[ProblemT]
    max_difficulty: ClassVar[int | None] = None
    breakdown: ClassVar[tuple[str, ...]] = ()
    """The params by which an evaluation's results are broken down."""
    dynamics: ClassVar[Dynamics[Any, Any] | None] = None
    """Play step by step. With it, `prompt`, `verify` and `solve` may be left out."""
    simulator: ClassVar[type[Simulator[Any]] | None] = None
    """In place of `dynamics`, where an episode has state that is no value."""
    guidelines: ClassVar[str] = ""
    """Advice for a model that sets the params: what makes a problem hard, and what to avoid."""
    verbatim: ClassVar[bool] = False
    """What looks like decoration may belong to the answer, as in a grid of dots and stars.

    The answer is then verified with each layer of it and without, and the best verdict counts.
    """

    instruction: str = answers.INSTRUCTION
    """The line that follows each prompt, and says how to mark the answer."""

    _recipe: Callable[..., Callable[[], "Environment[Any, Any]"]] | None = None
    """Set by the core: from an environment to what builds it again in another process."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for base in vars(cls).get("__orig_bases__", ()):
            origin = get_origin(base)
            if origin is Environment:
                cls.Params, cls.Problem = get_args(base)
            elif isinstance(origin, type) and issubclass(origin, Environment):
                given = dict(zip(vars(origin)["__parameters__"], get_args(base), strict=False))
                for name in {"Params", "Problem"} - set(vars(cls)):
                    setattr(cls, name, _filled(getattr(origin, name, None), given))
        if isinstance(cls.simulator, type) and issubclass(cls.simulator, Simulator):
            cls.dynamics = Live()
        if cls.dynamics:
            cls._adopt_dynamics()

    def __init__(
        self,
        settings: BaseSettings | None = None,
        *,
        id: str | None = None,
        pinned: Mapping[str, Any] | None = None,
    ) -> None:
        self.settings: Any = self.Settings() if settings is None else settings
        self.id = id or type(self).__name__
        self.pinned = dict(pinned or {})
        self.span: tuple[int, int] = 0, MAX_LEVEL
        """Not public. The stretch of its own ladder that the core uses, as levels from 0."""
        self.isolation: Isolation | None = None
        """Not public. The core sets it where generator and verifier run in worker processes."""
        mode = getattr(self.settings, "mode", None) if self.dynamics else "one_shot"
        own_verifier = type(self).verify is not Environment._verify_plan
        self.in_steps = mode == "steps" or not (mode or own_verifier)
        if self.dynamics and self.dynamics.partly_observed and not (self.in_steps or own_verifier):
            raise InputError(
                f"{self.id} is partly observed, so it is played in steps", ("settings", "mode")
            )

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return (self._recipe(self), ()) if self._recipe else super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_problems", "_rungs")
        }

    @abstractmethod
    def params(self, difficulty: int) -> ParamsT:
        """The generator's inputs at level 0, 1, 2 and so on."""

    @abstractmethod
    def generate(self, params: ParamsT, rng: Random) -> ProblemT:
        """A frozen dataclass that survives JSON. All randomness comes from `rng`."""

    @abstractmethod
    def prompt(self, problem: ProblemT) -> str:
        """The question. The core adds how to mark the answer."""

    @abstractmethod
    def verify(self, problem: ProblemT, answer: str) -> Verdict:
        """Check an extracted answer against the rules, so that every right answer passes."""

    def solve(self, problem: ProblemT) -> str | None:
        """A reference answer; None where there is no solver. Raise `Unsolved` if it finds none."""
        return None

    def worked(self, problem: ProblemT) -> str | None:
        """A whole response to imitate, where that is more than the reference answer."""
        return None

    def context(self, problem: ProblemT) -> Sequence[Mapping[str, str]]:
        """Chat messages that come before the prompt. A system message replaces the config's."""
        return ()

    def extract(self, response: str) -> str:
        """The answer in a response. If you override this, `verify` gets just what it gives.

        It runs in the run's own process, so it must take time linear in the response.
        """
        return answers.extract(response)

    def seconds_to_verify(self, problem: ProblemT) -> float:
        """What a verifier that bounds its own time may need, beyond `limits.verify_seconds`."""
        return 0.0

    def cheap_answers(self, problem: ProblemT) -> Iterable[tuple[str, str]]:
        """What a lazy solver would try, each after the name of its rule.

        `check` says how each rule does, and partial credit starts from the best of them.
        """
        return ()

    def warm_up(self) -> None:
        """Slow imports. A worker process calls this once, before its clock starts."""

    def feasible(self, params: ParamsT) -> bool:
        """Whether an engineer may choose these params, which are valid in themselves."""
        return True

    def complete(self, problem: ProblemT) -> ProblemT:
        """A hand-written problem, with the fields that solving it establishes filled in."""
        return problem

    def benchmark(self) -> Iterator[tuple[Task, ProblemT]]:
        """A fixed test set, the same on every machine, as whole tasks with their problems."""
        raise InputError(f"{self.id} has no benchmark")

    def picture(self, problem: ProblemT, answer: str | None) -> "RenderableType | None":
        """The problem and any answer, right or not, as something that rich can print.

        An episode's answer is its actions, one on each line.
        """
        return None

    def svg(self, problem: ProblemT, answer: str | None) -> str | None:
        """The same as a self-contained SVG document."""
        return None

    @final
    @cached_property
    def highest_level(self) -> int:
        """`max_difficulty`, or the last level before the ladder and the pins leave `Params`."""

        def refused(level: int) -> bool:
            try:
                self._knobs(level, {})
            except (ValidationError, OverflowError):
                return True
            return False

        top = min(self._last_level(), self.span[1]) - self.span[0]
        if self.pinned:  # a pin may rule out some levels and not those above them
            return next((level - 1 for level in range(1, top + 1) if refused(level)), top)
        return bisect_left(range(1, top + 1), True, key=refused)

    @final
    def levels(self, low: int, high: int) -> range:
        """The levels from `low` to `high` that this environment has; `low` must be one."""
        if not 0 <= low <= self.highest_level:
            name = f"{self.id}, with its pinned params," if self.pinned else self.id
            raise InputError(f"{name} has levels 0 to {self.highest_level}, not {low}")
        return range(low, min(high, self.highest_level) + 1)

    @final
    def task(
        self,
        level: int | None = None,
        params: Mapping[str, Any] | None = None,
        *,
        seed: int = 0,
        split: str = "train",
        index: int = 0,
    ) -> Task:
        """A whole task. Params neither given nor pinned come from the level, else from level 0."""
        if (knobs := self._rungs.get(key := (level, repr(params)))) is None:
            (base,) = self.levels(level or 0, level or 0)
            with under("params"), explained():
                knobs = self._knobs(base, params or {})
            if len(self._rungs) < _REMEMBERED:
                self._rungs[key] = knobs
        stream = derive_seed(seed, split, self.id, index)
        knobs = self._placed(knobs, seed, split, index)
        return Task(self.id, level, knobs.model_dump(mode="json"), index, stream)

    @final
    def problem(self, task: Task) -> ProblemT:
        """The problem that a whole task stands for."""
        if task.seed is None:
            raise InputError("the task has no seed: make it with Environment.task")
        if self.isolation and not self._is_made_here():
            made: ProblemT = self.isolation.make(f"on {task}", Environment.problem, task)
            return made
        try:
            problem = self.generate(self.Params.model_validate(task.params), Random(task.seed))
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise RunError(f"the generator of {self.id} raised {error!r} on {task}") from error
        if problem is None:
            raise RunError(f"the generator of {self.id} returned None on {task}")
        return problem

    @final
    def question(self, problem: ProblemT) -> str:
        """The whole prompt that a model sees; in steps, that of the first turn."""
        if self.isolation and not (self.in_steps or self._is_made_here()):
            return str(self.isolation.make("on a prompt", Environment.question, problem))
        try:
            if self.in_steps:
                return self.episode(problem).prompt
            prompt = required_text(self.prompt(problem), "prompt")
            instruction = self._instruction(problem)
            return f"{prompt}\n{instruction}" if instruction else prompt
        except (InputError, RunError, MemoryError):
            raise
        except Exception as error:
            raise RunError(f"{self.id} raised {error!r:.500} on a prompt") from error

    @final
    def episode(self, problem: ProblemT) -> Episode:
        """The start of a game of this problem."""
        dynamics, settings = self.dynamics, self.settings
        if dynamics is None:
            raise InputError(f"{self.id} is not played step by step; see `gym-core list`")
        simulated = isinstance(dynamics, Live)
        hidden, kind = dynamics.partly_observed, Episode
        if simulated or (self.isolation and isinstance(dynamics, Replayed)):
            new = self.isolation.driver if self.isolation else self._driver
            dynamics, kind = Live(new, waits=bool(self.isolation)), LiveEpisode
        elif self.isolation:
            dynamics = self.isolation.dynamics(dynamics)
        start, goal = dynamics.start(problem), required_text(dynamics.goal(problem), "goal")
        history = ("all" if simulated else "none") if settings.history is None else settings.history
        return kind(
            dynamics,
            goal,
            start,
            settings.max_turns or dynamics.turns(problem),
            settings.list_actions,
            history=_HISTORIES.get(history, history),
            tools=dynamics.opening.tools if isinstance(dynamics, Live) else (),
            identity=json.dumps(self.dump(problem)) if hidden else "",
        )

    @final
    def reference(self, problem: ProblemT) -> str | None:
        """A whole response that scores 1; None where there is no solver."""
        if (response := self.worked(problem)) is not None:
            return response
        answer = self.isolation.solve(problem) if self.isolation else self.solve(problem)
        return None if answer is None else answers.wrap(answer)

    @final
    def sample(
        self,
        level: int = 0,
        params: Mapping[str, Any] | None = None,
        *,
        seed: int = 0,
        split: str = "train",
        index: int = 0,
    ) -> Sample[ProblemT]:
        """Make problem number `index` of a stream, with its prompt and reference."""
        task = self.task(level, params, seed=seed, split=split, index=index)
        problem = self.problem(task)
        return Sample(task, problem, self.question(problem), self.reference(problem))

    @final
    def score(self, problem: ProblemT | Mapping[str, Any], response: str) -> Verdict:
        """Grade a whole response. A verifier's own failure becomes the status `error`."""
        loaded: Any = problem
        if not hasattr(problem, "__dataclass_fields__") and isinstance(problem, Mapping):
            loaded = self.load(problem)
        try:
            return self._graded(self._judge, loaded, response)
        except Exception as error:
            return verdict_of_error(error)

    @final
    def is_cheap(self, problem: ProblemT) -> bool:
        """Whether one of `cheap_answers` is right. A generator may then draw again."""
        return 1 in self._cheap_scores(problem)

    @final
    def load(self, data: Mapping[str, Any]) -> ProblemT:
        """A problem from its JSON, checked."""
        with under("problem"), explained():
            return self._problems.validate_python(_from_hex(data), extra="forbid")

    @final
    def dump(self, problem: ProblemT) -> Any:
        """A problem as JSON. An integer of over 4,000 digits is written `{"$hex": "1f…"}`."""
        return _to_hex(self._problems.dump_python(problem, mode="json"))

    @classmethod
    def _adopt_dynamics(cls) -> None:
        """Give it the settings for steps and, where it has none of its own, a one-shot form."""
        if cls.Settings is BaseSettings:
            cls.Settings = StepSettings
        elif not issubclass(cls.Settings, StepSettings):
            place = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.Settings"}
            cls.Settings = type("Settings", (cls.Settings, StepSettings), place)
        if cls.verify is Environment.verify:
            for name in ("prompt", "verify", "solve"):
                if getattr(cls, name) is getattr(Environment, name):
                    setattr(cls, name, getattr(Environment, f"_{name}_plan"))
            verbatim = cls.dynamics and (cls.dynamics.verbatim or isinstance(cls.dynamics, Live))
            if verbatim and cls.extract is Environment.extract:
                cls.extract = Environment._extract_plan  # type: ignore[method-assign]

    def _driver(self) -> Driver:
        listing = (MAX_LISTED + 1) * self.settings.list_actions
        if isinstance(self.dynamics, Replayed):
            return Driver(Outside(self.dynamics), listing)
        assert self.simulator
        return Driver(self.simulator(self.settings), listing)

    def _chat(self, problem: ProblemT, question: str, system: str | None) -> list[dict[str, str]]:
        earlier = [dict(message) for message in self.context(problem)]
        if system is not None and all(message["role"] != "system" for message in earlier):
            earlier.insert(0, {"role": "system", "content": system})
        return [*earlier, {"role": "user", "content": question}]

    def _instruction(self, problem: ProblemT) -> str:
        return self.instruction

    def _last_level(self) -> int:
        return MAX_LEVEL if self.max_difficulty is None else self.max_difficulty

    def _is_made_here(self) -> bool:
        """Whether problems are made in the run's own process, even where there are workers."""
        return False

    def _placed(self, knobs: ParamsT, seed: int, split: str, index: int) -> ParamsT:
        """The params of a stream's problem number `index`."""
        return knobs

    def _graded(self, judge: Callable[[Any, str], Verdict], problem: Any, response: str) -> Verdict:
        if type(self).extract is Environment.extract:
            return best_verdict(judge, problem, response, verbatim=self.verbatim)
        answers.check_length(response)
        return judge(problem, self.extract(response))

    def _judge(self, problem: ProblemT, answer: str) -> Verdict:
        if self.isolation:
            return self.isolation.verify(problem, answer, self.seconds_to_verify(problem))
        if type(verdict := self.verify(problem, answer)) is not Verdict:
            required_verdict(verdict)
        if 0 < verdict.score < 1 and (floor := self._floor(problem)) > _NEGLIGIBLE:
            return replace(verdict, score=max(0.0, (verdict.score - floor) / (1 - floor)))
        return verdict

    def _cheap_scores(self, problem: ProblemT) -> Iterator[float]:
        """Once all are known, the problem keeps the most partial credit among them."""
        scores = []
        for _, answer in self.cheap_answers(problem):
            try:
                scores.append(self.verify(problem, answer).score)
            except Unreadable:  # a rule that gets nowhere has nothing to say
                scores.append(0.0)
            yield scores[-1]
        if scores:
            _notes(problem)[_FLOOR] = max([0.0, *(score for score in scores if score < 1)])

    def _floor(self, problem: ProblemT) -> float:
        if (floor := _notes(problem).get(_FLOOR)) is None:
            floor = max([0.0, *(score for score in self._cheap_scores(problem) if score < 1)])
        return float(floor)

    def _prompt_plan(self, problem: ProblemT) -> str:
        return f"{self.episode(problem).view}\n{_PLAN}"

    def _verify_plan(self, problem: ProblemT, answer: str) -> Verdict:
        return self.episode(problem).judge_plan(answer)

    def _solve_plan(self, problem: ProblemT) -> str | None:
        episode = self.episode(problem)
        if not episode.dynamics._has_expert():
            return None
        actions = episode.expert_actions()
        return "\n".join(map(as_line, actions) if episode.dynamics.verbatim else actions)

    def _extract_plan(self, response: str) -> str:
        return answers.verbatim(response)

    def _knobs(self, level: int, params: Mapping[str, Any]) -> ParamsT:
        knobs, given = self.params(level + self.span[0]), {**params, **self.pinned}
        if not isinstance(knobs, BaseModel):
            raise InputError(f"{self.id}'s params returned {type(knobs).__name__}, not its Params")
        return self.Params.model_validate({**knobs.model_dump(), **given}) if given else knobs

    @cached_property
    def _rungs(self) -> dict[tuple[int | None, str], ParamsT]:
        return {}

    @cached_property
    def _problems(self) -> TypeAdapter[ProblemT]:
        return TypeAdapter(self.Problem)


Environments = Mapping[str, Environment[Any, Any]]
"""A run's environments, by id."""


def spread(
    function: Callable[[T], R],
    items: Sequence[T],
    environment_of: Callable[[T], Environment[Any, Any] | None],
) -> list[R]:
    """`map`, on threads for isolated environments. A bounded one's code stays in this thread."""
    isolations = [each.isolation if each else None for each in map(environment_of, items)]
    away = [item for item, isolation in zip(items, isolations, strict=True) if isolation]
    if len(away) < 2:
        return [function(item) for item in items]
    results = next(filter(None, isolations)).each(function, away)
    return [
        next(results) if isolation else function(item)
        for item, isolation in zip(items, isolations, strict=True)
    ]


def _notes(problem: Any) -> dict[str, Any]:
    """Where `cached_property` keeps its values, so that a group's rollouts share the work."""
    return getattr(problem, "__dict__", {})


def _filled(kind: Any, given: Mapping[Any, Any]) -> Any:
    """A generic base's type, with a subclass's arguments for its variables."""
    if isinstance(kind, TypeVar):
        return given.get(kind, kind)
    variables = getattr(kind, "__parameters__", ()) if get_origin(kind) else ()
    return kind[tuple(given.get(each, each) for each in variables)] if variables else kind


def _to_hex(data: Any) -> Any:
    if type(data) is list:
        return [each if type(each) is int and abs(each) < _HUGE else _to_hex(each) for each in data]
    if type(data) is dict:
        return {key: _to_hex(each) for key, each in data.items()}
    return {_HEX: f"{data:x}"} if type(data) is int and abs(data) >= _HUGE else data


def _from_hex(data: Any, depth: int = 0) -> Any:
    """Whatever else is odd here is left for pydantic to name."""
    if type(data) is list and depth < 100:
        nested = not {list, dict}.isdisjoint(map(type, data))
        return [_from_hex(each, depth + 1) for each in data] if nested else data
    if type(data) is dict and depth < 100:
        if _HEX in data and re.fullmatch("-?[0-9a-f]+", str(data[_HEX])):
            return int(str(data[_HEX]), 16)
        return {key: _from_hex(each, depth + 1) for key, each in data.items()}
    return data
