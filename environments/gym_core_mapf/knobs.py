"""The generator's inputs, and the ladder of levels."""

from decimal import ROUND_HALF_UP, Decimal
from typing import Self

from pydantic import Field, model_validator

from gym_core import Params
from gym_core_mapf.board import MAX_AGENTS, MAX_SIZE, Objective
from gym_core_mapf.generation.reserve import in_benchmark


class Knobs(Params):
    size: int = Field(ge=3, le=MAX_SIZE, description="The side of the square lake.")
    agents: int = Field(ge=1, le=MAX_AGENTS, description="How many agents.")
    hole_ratio: float = Field(ge=0, le=0.9, description="The share of cells that are holes.")
    wait_ratio: float = Field(ge=0, le=1, description="The chance that a board needs a wait.")
    objective: Objective = Field("sum_of_costs", description="What a plan must minimise.")
    needs_wait: bool | None = Field(None, description="Decides it, in place of wait_ratio.")
    reserved: bool = Field(False, description="Draw from the boards kept for the benchmark.")

    @property
    def holes(self) -> int:
        # In decimal, since 0.58 × 25 in binary falls just short of 14.5.
        exact = Decimal(str(self.hole_ratio)) * self.size**2
        return int(exact.to_integral_value(ROUND_HALF_UP))

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        waits = self.wait_ratio > 0 if self.needs_wait is None else self.needs_wait
        if waits and self.agents == 1:
            raise ValueError("one agent never needs to wait; add agents, or set wait_ratio to 0")
        if self.reserved and not in_benchmark(self.size, self.agents):
            raise ValueError(
                "only the benchmark's sizes and numbers of agents have reserved boards"
            )
        free, needed = self.size**2 - self.holes, self.agents + 1 + waits
        if waits and self.agents > 6 and self.holes > free / 2:
            needed = 2 * self.agents  # tighter mazes exist, but can take minutes to find
        if free < needed:
            raise ValueError(
                f"a {self.size}×{self.size} lake with {self.holes} holes has {free} free cells, "
                f"and the generator needs {needed} for {self.agents} "
                f"agent{'s' * (self.agents > 1)}{' with a wait' * waits}; "
                "lower hole_ratio or agents"
            )
        return self


LADDER = [
    Knobs(size=size, agents=agents, hole_ratio=holes, wait_ratio=waits)
    for size, agents, holes, waits in [
        (3, 1, 0.1, 0),
        (4, 1, 0.1, 0),
        (5, 1, 0.2, 0),
        (5, 2, 0.2, 0),
        (5, 2, 0.2, 0.25),
        (6, 2, 0.2, 0.25),
        (6, 3, 0.2, 0.25),
        (7, 3, 0.2, 0.5),
        (8, 3, 0.25, 0.5),
        (8, 4, 0.25, 0.5),
        (9, 4, 0.3, 0.5),
        (10, 4, 0.3, 0.5),
        (10, 5, 0.3, 0.5),
        (12, 5, 0.3, 0.75),
        (14, 6, 0.3, 0.75),
        (16, 6, 0.3, 0.75),
        (18, 7, 0.3, 0.75),
        (20, 8, 0.3, 0.75),
        (24, 8, 0.3, 0.75),
        (28, 9, 0.3, 0.75),
        (32, 10, 0.3, 0.75),
    ]
]
