"""The environments of RLVE-Gym. Each is an attribute of this module, made on first use."""

from copy import deepcopy
from functools import cache
from random import Random
from typing import Any

from gym_core import Verdict
from gym_core_bridges.bridge import Bridge, Made, subclass
from gym_core_bridges.rlve import checkout
from gym_core_bridges.rlve.grading import grade, reference_in
from gym_core_bridges.table import shipped
from gym_core_families.paths import CheckoutSettings


class RlveEnvironment(Bridge):
    """An environment of RLVE-Gym, with its controller's levels and its partial credit."""

    Settings = CheckoutSettings

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._root = checkout.locate(self.settings)
        checkout.differs(self._root, self.upstream)  # refuses a checkout that lacks it

    def upstream_names(self) -> list[str]:
        return [self.upstream]

    def warm_up(self) -> None:
        checkout.classes(self._root, self.upstream)

    def make(self, level: int, seed: int) -> Made:
        environment_class, controller_class = checkout.classes(self._root, self.upstream)
        controller = controller_class()
        for _ in range(level):
            controller.update()
        # A stream of its own: that of `seed` would tie this choice to the generator's first.
        parameter = Random(f"parameter {seed}").choice(controller.get_parameter_list())
        environment = environment_class()
        # Not `generator`, which hides exceptions, and leaves a thread running when time is up.
        environment.seed, environment.parameter = seed, deepcopy(parameter)
        environment._generate()
        if environment.parameter is None:
            raise ValueError("the generator gave up")
        prompt, config = environment.prompt_generator(), environment.get_config()
        return Made(prompt, reference_in(config), config)

    def judge(self, level: int, state: Any, answer: str) -> Verdict:
        return grade(checkout.classes(self._root, self.upstream)[0], state, answer)


@cache
def __getattr__(name: str) -> type[RlveEnvironment]:
    return subclass(RlveEnvironment, shipped().rlve, name)
