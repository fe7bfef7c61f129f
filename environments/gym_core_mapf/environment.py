"""MAPF-FrozenLake as an environment."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from random import Random
from typing import ClassVar

from pydantic import Field
from rich.text import Text

from gym_core import Environment, StepSettings, Task, Unreadable, Unsolved, Verdict
from gym_core_mapf import benchmark, template
from gym_core_mapf.board import Board, Objective, plan_cost
from gym_core_mapf.dynamics import Steps, walked
from gym_core_mapf.generation.boards import generate
from gym_core_mapf.grading import grade, optimal_plan
from gym_core_mapf.knobs import LADDER, Knobs
from gym_core_mapf.pictures import svg, terminal
from gym_core_mapf.plans import Plan, read_plan, write_plan


class Wording(StepSettings):
    brief: bool = Field(False, description="Leave the map and the rules out of the prompt.")


class OnBoards:
    """Poses, grades and draws a board, whether it was generated or read from a file."""

    settings: Wording
    in_steps: bool

    def prompt(self, problem: Board) -> str:
        return (template.brief_prompt if self.settings.brief else template.full_prompt)(problem)

    def verify(self, problem: Board, answer: str) -> Verdict:
        return grade(problem, read_plan(answer))

    def solve(self, problem: Board) -> str:
        return write_plan(optimal_plan(problem))

    def complete(self, problem: Board) -> Board:
        try:
            return replace(
                problem, optimal_cost=plan_cost(optimal_plan(problem), problem.objective)
            )
        except Unsolved:
            return replace(problem, optimal_cost=None)

    def picture(self, problem: Board, answer: str | None) -> Text:
        return terminal.draw(problem, self._plan_in(problem, answer))

    def svg(self, problem: Board, answer: str | None) -> str:
        return svg.draw(problem, self._plan_in(problem, answer))

    def _plan_in(self, problem: Board, answer: str | None) -> Plan | None:
        """Read the plan in an answer, which for an episode is its actions, one on each line."""
        if answer is None:
            return None
        with suppress(Unreadable):
            return read_plan(answer)
        plan = walked(problem, answer)
        return plan if self.in_steps or len(plan[0][1]) > 1 else None


class Mapf(OnBoards, Environment[Knobs, Board]):
    """Multi-agent path finding on a square lake with holes."""

    Settings = Wording
    objective: ClassVar[Objective] = "sum_of_costs"
    """The objective of the levels and the benchmark. The param of the same name outranks it."""
    dynamics = Steps()
    max_difficulty = len(LADDER) - 1
    breakdown = ("agents", "size", "wait_ratio")
    guidelines = """
        - A larger lake means longer paths, and so more chances of a wrong step.
        - More holes mean more detours and narrower passages, where agents meet.
        - A board that needs a wait teaches agents to take turns. Raise wait_ratio where the
          failure is `conflict`, and hole_ratio where it is `hole`.
        - `parse`, `move`, `start` and `goal` failures call for smaller, simpler boards first.
        - A small lake with many holes has no room for the agents.
    """

    def params(self, difficulty: int) -> Knobs:
        return LADDER[difficulty].model_copy(update={"objective": self.objective})

    def generate(self, params: Knobs, rng: Random) -> Board:
        return generate(params, rng)

    def benchmark(self) -> Iterator[tuple[Task, Board]]:
        seen = set()
        for index, row in enumerate(benchmark.recipe()):
            knobs = row.model_copy(update={"objective": self.objective})
            for attempt in count():
                seed = Random(f"mapf benchmark {index} {attempt}").getrandbits(53)
                board = generate(knobs, Random(seed))
                if board.layout not in seen:
                    seen.add(board.layout)
                    yield Task(self.id, None, knobs.model_dump(mode="json"), index, seed), board
                    break


class MapfMakespan(Mapf):
    """Multi-agent path finding on a square lake with holes, until the last agent arrives."""

    objective = "makespan"
