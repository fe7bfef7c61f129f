"""The environment contract: a template, a generator and a verifier."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Generic, SupportsIndex, TypeVar, final

from gym_core.contracts import settings as base
from gym_core.contracts.dynamics import Dynamics, Replayed
from gym_core.contracts.simulator import Simulator
from gym_core.contracts.task import MAX_LEVEL, Task
from gym_core.contracts.verdict import Verdict
from gym_core.episodes import starting
from gym_core.episodes.episode import Episode
from gym_core.errors import InputError
from gym_core.parse import answers
from gym_core.problems import as_json, grading, seeding

if TYPE_CHECKING:
    from rich.console import RenderableType

    from gym_core.workers.isolation import InWorkers

ParamsT = TypeVar("ParamsT", bound=base.Params)
ProblemT = TypeVar("ProblemT")


@dataclass(frozen=True)
class Sample(Generic[ProblemT]):
    task: Task
    problem: ProblemT
    prompt: str
    reference: str | None
    """A whole response that scores 1, where the environment has a solver."""


class Environment(ABC, Generic[ParamsT, ProblemT]):
    """Subclass `Environment[MyParams, MyProblem]`. An environment keeps no state.

    The final methods are given: the core seeds, grades and plays through them.
    """

    Settings: ClassVar[type[base.Settings]] = base.Settings
    Params: type[ParamsT]
    Problem: type[ProblemT]
    max_difficulty: ClassVar[int | None] = None
    breakdown: ClassVar[tuple[str, ...]] = ()
    """The params by which an evaluation's results are broken down."""
    dynamics: ClassVar[Dynamics[Any, Any] | Replayed[Any] | None] = None
    """Play step by step. With it, `prompt`, `verify` and `solve` may be left out."""
    simulator: ClassVar[type[Simulator[Any]] | None] = None
    """In place of `dynamics`, where an episode has mutable state, such as a database."""
    guidelines: ClassVar[str] = ""
    """Advice for a model that sets the params: what makes a problem hard, and what to avoid."""
    verbatim: ClassVar[bool] = False
    """What looks like decoration may belong to the answer, as in a grid of dots and stars.

    The answer is then verified with each layer of it and without, and the best verdict counts.
    """

    waits_to_verify: bool = False
    """`verify` asks a service, and bounds its own time. Many run at once, and in no worker."""
    instruction: str = answers.INSTRUCTION
    """The line that follows each prompt, and says how to mark the answer."""

    # The loader sets these: the part of the ladder that a run uses, the workers in which the hooks
    # run, and the function that builds it again in another process. Then any tools or agent,
    # the `weight` of its entry, and the `digest` of its spec.
    span: tuple[int, int] = 0, MAX_LEVEL
    isolation: "InWorkers | None" = None
    _recipe: Callable[..., Callable[[], "Environment[Any, Any]"]] | None = None
    _equip: Callable[[Any], Any] | None = None
    _weight: float | None = None
    _digest: str | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        as_json.bind_types(cls, Environment)
        if cls.dynamics or cls.simulator:
            starting.add_steps(cls, Environment)

    def __init__(
        self,
        settings: base.Settings | None = None,
        *,
        id: str | None = None,
        pinned: Mapping[str, Any] | None = None,
    ) -> None:
        self.settings: Any = self.Settings() if settings is None else settings
        self.id = id or type(self).__name__
        self.pinned = dict(pinned or {})
        self.in_steps = starting.is_played_in_steps(self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return (self._recipe(self), ()) if self._recipe else super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _CACHES}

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

    def instruction_for(self, problem: ProblemT) -> str:
        """Override this in place of `instruction` where that line depends on the problem."""
        return self.instruction

    def answer_in(self, problem: ProblemT, response: str) -> str:
        """Override this in place of `extract` where an answer's form depends on the problem."""
        return self.extract(response)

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
        return self._ladder.highest_level()

    @final
    def levels(self, low: int, high: int) -> range:
        """The levels from `low` to `high` that this environment has; `low` must be one."""
        return self._ladder.levels(low, high)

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
        return self._ladder.task(level, params, seed, split, index)

    @final
    def problem(self, task: Task) -> ProblemT:
        """The problem that a whole task stands for."""
        return seeding.problem(self, task)

    @final
    def question(self, problem: ProblemT) -> str:
        """The whole prompt that a model sees; in steps, that of the first turn."""
        return seeding.question(self, problem)

    @final
    def episode(self, problem: ProblemT) -> Episode:
        """The start of a game of this problem."""
        return starting.episode(self, problem)

    @final
    def reference(self, problem: ProblemT) -> str | None:
        """A whole response that scores 1; None where there is no solver."""
        return grading.reference(self, problem)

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
        return grading.score(self, problem, response)

    @final
    def is_cheap(self, problem: ProblemT) -> bool:
        """Whether one of `cheap_answers` is right. A generator may then draw again."""
        return 1 in grading.cheap_scores(self, problem)

    @final
    def load(self, data: Mapping[str, Any]) -> ProblemT:
        """A problem from its JSON, checked."""
        return self._json.load(data)

    @final
    def dump(self, problem: ProblemT) -> Any:
        """A problem as JSON. An integer of over 4,000 digits is written `{"$hex": "1f…"}`."""
        return self._json.dump(problem)

    @classmethod
    def _finds_answers(cls) -> bool:
        return cls.extract is not Environment.extract or cls.answer_in is not Environment.answer_in

    @cached_property
    def _ladder(self) -> seeding.Ladder:
        return seeding.Ladder(self)

    @cached_property
    def _json(self) -> as_json.Codec[ProblemT]:
        return as_json.Codec(self.Problem)


_CACHES = ("_ladder", "_json", "table")
AnyEnvironment = Environment[Any, Any]
Environments = Mapping[str, AnyEnvironment]
"""A run's environments, by id."""
