"""What the core adds to a game's own moves, for dynamics in this process.

    python benchmarks/episodes.py sokoban blocksworld household

The peer is a bare loop over the same dynamics, with no episode, prompt or verdict.
"""

import sys
from collections.abc import Callable
from statistics import median
from time import process_time
from typing import Any

import gym_core

LEVEL, PROBLEMS, REPEATS = 2, 20, 60


def seconds(work: Callable[[Any, list[str]], object], games: list[tuple[Any, list[str]]]) -> float:
    start = process_time()
    for game in games:
        work(*game)
    return process_time() - start


def measure(name: str) -> str:
    environment = gym_core.make(name, mode="steps")
    dynamics: Any = environment.dynamics
    problems = [environment.problem(environment.task(LEVEL, index=n)) for n in range(PROBLEMS)]
    games = [(each, list(environment.episode(each).expert_actions())) for each in problems]

    def bare(problem: Any, actions: list[str]) -> None:
        state = dynamics.start(problem)
        for action in actions:
            dynamics.observe(state := dynamics.step(state, action))

    def played(problem: Any, actions: list[str]) -> None:
        first = environment.episode(problem)
        play = gym_core.Play(gym_core.Request(first.messages, episode=first))
        for action in actions:
            play.take(f"<answer>{action}</answer>")

    def planned(problem: Any, actions: list[str]) -> None:
        environment.score(problem, "<answer>" + "\n".join(actions) + "</answer>")

    # Each round times all three, since a shared machine's speed changes from second to second.
    rounds = [[seconds(work, games) for work in (bare, played, planned)] for _ in range(REPEATS)]
    move = min(each[0] for each in rounds) / sum(len(actions) for _, actions in games)
    ratios = [f"{median(each[n] / each[0] for each in rounds):.1f}" for n in (1, 2)]
    return f"| {name} | {1e6 * move:.1f} | {' | '.join(ratios)} |"


if __name__ == "__main__":
    print(
        "| game | a bare move, µs | a turn of a Play, × | a move of a plan, × |\n|---|---|---|---|"
    )
    for each in sys.argv[1:]:
        print(measure(each), flush=True)
