"""From a level to a seeded task, and from a task to its problem and its prompt."""

from bisect import bisect_left
from collections.abc import Mapping
from random import Random
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from gym_core.contracts.task import MAX_LEVEL, Task, derive_seed
from gym_core.errors import InputError, RunError, required_text, under
from gym_core.validation import explained

if TYPE_CHECKING:
    from gym_core.contracts.environment import Environment

ProblemT = TypeVar("ProblemT")
_REMEMBERED = 256


class Ladder:
    """An environment's levels, with the params of each."""

    reads_rows = False
    """Its problems come from a table in the run's own process, and never from a worker."""

    def __init__(self, environment: "Environment[Any, Any]") -> None:
        self._environment = environment
        self._known: dict[tuple[int | None, str], BaseModel] = {}

    def highest_level(self) -> int:
        def refused(level: int) -> bool:
            try:
                self._params(level, {})
            except (ValidationError, OverflowError):
                return True
            return False

        first, last = self._environment.span
        top = min(self._last_level(), last) - first
        if self._environment.pinned:  # a pin may rule out some levels and not those above them
            return next((level - 1 for level in range(1, top + 1) if refused(level)), top)
        return bisect_left(range(1, top + 1), True, key=refused)

    def levels(self, low: int, high: int) -> range:
        id, top = self._environment.id, self._environment.highest_level
        if not 0 <= low <= top:
            name = f"{id}, with its pinned params," if self._environment.pinned else id
            raise InputError(f"{name} has levels 0 to {top}, not {low}")
        return range(low, min(high, top) + 1)

    def task(
        self, level: int | None, given: Mapping[str, Any] | None, seed: int, split: str, index: int
    ) -> Task:
        if (params := self._known.get(key := (level, repr(given)))) is None:
            (base,) = self.levels(level or 0, level or 0)
            with under("params"), explained():
                params = self._params(base, given or {})
            if len(self._known) < _REMEMBERED:
                self._known[key] = params
        id = self._environment.id
        dumped = self._at(params, seed, split, index).model_dump(mode="json")
        return Task(id, level, dumped, index, derive_seed(seed, split, id, index))

    def _last_level(self) -> int:
        return MAX_LEVEL if (last := self._environment.max_difficulty) is None else last

    def _at(self, params: Any, seed: int, split: str, index: int) -> Any:
        """Return the params of a stream's problem number `index`."""
        return params

    def _params(self, level: int, given: Mapping[str, Any]) -> BaseModel:
        environment = self._environment
        if (workers := environment.isolation) and workers.remote.confinement:
            dumped = workers.make("in params", _dumped_params, level, dict(given))
            validated: BaseModel = environment.Params.model_construct(**dumped)
            return validated
        params = environment.params(level + environment.span[0])
        if not isinstance(params, BaseModel):
            kind = type(params).__name__
            raise InputError(f"{environment.id}'s params returned {kind}, not its Params")
        given = {**given, **environment.pinned}
        return environment.Params.model_validate(params.model_dump() | given) if given else params


def _dumped_params(environment: "Environment[Any, Any]", level: int, given: Any) -> Any:
    """Validate params where the plugin's own class is, which is in the sandbox."""
    with explained():
        return environment._ladder._params(level, given).model_dump(mode="json")


def problem(environment: "Environment[Any, ProblemT]", task: Task) -> ProblemT:
    if task.seed is None:
        raise InputError("the task has no seed: make it with Environment.task")
    if environment.isolation and not environment._ladder.reads_rows:
        made: ProblemT = environment.isolation.make(f"on {task}", problem, task)
        return made
    try:
        params = environment.Params.model_validate(task.params)
        made = environment.generate(params, Random(task.seed))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise RunError(f"the generator of {environment.id} raised {error!r} on {task}") from error
    if made is None:
        raise RunError(f"the generator of {environment.id} returned None on {task}")
    return made


def question(environment: "Environment[Any, Any]", problem: Any) -> str:
    if environment.isolation and not (environment.in_steps or environment._ladder.reads_rows):
        return str(environment.isolation.make("on a prompt", question, problem))
    try:
        if environment.in_steps:
            return environment.episode(problem).prompt
        prompt = required_text(environment.prompt(problem), "prompt")
        instruction = environment.instruction_for(problem)
        return f"{prompt}\n{instruction}" if instruction else prompt
    except (InputError, RunError, MemoryError):
        raise
    except Exception as error:
        raise RunError(f"{environment.id} raised {error!r:.500} on a prompt") from error


def messages(
    environment: "Environment[Any, Any]", problem: Any, question: str, system: str | None
) -> list[dict[str, str]]:
    """Return the chat that ends in the question. The problem's own system message wins."""
    earlier = [dict(message) for message in environment.context(problem)]
    if system is not None and all(message["role"] != "system" for message in earlier):
        earlier.insert(0, {"role": "system", "content": system})
    return [*earlier, {"role": "user", "content": question}]
