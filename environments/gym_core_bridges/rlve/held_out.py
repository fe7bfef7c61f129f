"""The test set of RLVE's scaling study, read from the user's checkout."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from random import Random
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from gym_core import Environment, InputError, Params, Task, Verdict
from gym_core_bridges import state
from gym_core_bridges.bridge import blamed
from gym_core_bridges.isolation import isolated
from gym_core_bridges.rlve import checkout
from gym_core_bridges.rlve.grading import grade, reference_in
from gym_core_bridges.table import shipped
from gym_core_families.paths import CheckoutSettings

TEST_SET = "data/HELD-OUT_ENVIRONMENTS/test.json"


@cache
def _names() -> list[str]:
    return [name for name, each in shipped().rlve.environments.items() if "held_out" in each.suites]


def _held_out(name: str) -> str:
    if name not in _names():
        raise ValueError(f"{name[:80]!r} is not one of RLVE's held-out environments")
    return name


Name = Annotated[str, AfterValidator(_held_out)]


class Part(Params):
    environment: Name | None = Field(None, description="Only this environment's problems.")


@dataclass(frozen=True)
class Published:
    environment: Name
    prompt: str
    reference: str | None
    state: str


class HeldOut(Environment[Part, Published]):
    """The authors' problems from 50 held-out environments. `generate` draws one of them."""

    Settings = CheckoutSettings
    max_difficulty = 0
    breakdown = ("environment",)
    verbatim = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._root = checkout.locate(self.settings)
        if not (self._root / TEST_SET).is_file():
            raise InputError(f"{self._root} has no {TEST_SET}; it comes with RLVE's repository")
        for name in _names():
            checkout.differs(self._root, name)  # refuses a checkout that lacks it

    def upstream_names(self) -> list[str]:
        return _names()

    def warm_up(self) -> None:
        for name in _names():
            checkout.classes(self._root, name)

    def params(self, difficulty: int) -> Part:
        return Part()

    def generate(self, params: Part, rng: Random) -> Published:
        return rng.choice(
            [p for p in self._published if params.environment in (None, p.environment)]
        )

    def benchmark(self) -> Iterator[tuple[Task, Published]]:
        for index, problem in enumerate(self._published):
            params = {"environment": problem.environment}
            yield self.task(0, params, split="benchmark", index=index), problem

    def prompt(self, problem: Published) -> str:
        return problem.prompt

    def solve(self, problem: Published) -> str | None:
        return problem.reference

    def verify(self, problem: Published, answer: str) -> Verdict:
        environment_class = checkout.classes(self._root, problem.environment)[0]

        def judge(text: str) -> Verdict:
            with isolated():
                return grade(environment_class, state.decode(problem.state), text)

        return blamed(judge, answer, problem.reference)

    @cached_property
    def _published(self) -> list[Published]:
        file = self._root / TEST_SET
        try:
            return [_read(record) for record in json.loads(file.read_bytes())]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file} is not RLVE's test set: {error!r}") from None


def _read(record: dict[str, str]) -> Published:
    metadata = json.loads(record["metadata"])
    name, config = _held_out(metadata["environment"]), metadata["config"]
    return Published(name, record["user_prompt"], reference_in(config), json.dumps(config))
