"""What the core adds to a game's own moves, for dynamics in this process.

    python benchmarks/episodes.py sokoban blocksworld household

The peer is a bare loop over the same dynamics, with no episode, prompt or verdict.
"""

import sys
from collections.abc import Callable
from time import process_time
from typing import Any

import gym_core

LEVEL, PROBLEMS, REPEATS = 2, 20, 15


def seconds(work: Callable[[Any, list[str]], object], games: list[tuple[Any, list[str]]]) -> float:
    times = []
    for _ in range(REPEATS):
        start = process_time()
        for game in games:
            work(*game)
        times.append(process_time() - start)
    return min(times)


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

    peer, turns = seconds(bare, games), sum(len(actions) for _, actions in games)
    ratios = [f"{seconds(work, games) / peer:.1f}" for work in (played, planned)]
    return f"| {name} | {1e6 * peer / turns:.1f} | {' | '.join(ratios)} |"


if __name__ == "__main__":
    print(
        "| game | a bare move, µs | a turn of a Play, × | a move of a plan, × |\n|---|---|---|---|"
    )
    for each in sys.argv[1:]:
        print(measure(each), flush=True)
