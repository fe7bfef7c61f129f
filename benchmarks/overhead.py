"""The gym's share of a large step: drawing, scoring and observing, with no model.

    python benchmarks/overhead.py sorting:10 mapf:8

Each argument is an environment and a level. The peer is the 60 seconds of a step on GPUs.
While the model would work, it waits for the problems that are made ahead, up to that long.
"""

import argparse
from concurrent.futures import wait
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from gym_core import Reinforce, Reply, Request
from gym_core.config.plan import Plan, resolve
from gym_core.config.schema import expand
from gym_core.records.writer import RunFolder
from gym_core.training.run import Observer, TrainingRun
from gym_core_difficulty.static import Static
from gym_core_simulated.responses import reference, spoiled

PROMPTS, ROLLOUTS, TOKENS, STEP_SECONDS, REPEATS = 128, 16, 8000, 60, 3
_THOUGHT = "Let me check (3, 4) and then 17 → 42 again. "  # about 16 tokens


def replies(plan: Plan, request: Request, rng: Random) -> list[Reply]:
    """Long reasoning and then an answer, right in half of them. No two texts are the same."""
    assert request.task
    environment = plan.environments[request.task.environment]
    right = reference(environment, request.problem)
    answers = [right, spoiled(environment, request.problem, right, rng)]
    thought = _THOUGHT * (TOKENS // 16)
    return [
        Reply(f"<think>{thought}{number}</think>{answers[number % 2]}", TOKENS)
        for number in range(ROLLOUTS)
    ]


def step(plan: Plan, run: TrainingRun) -> tuple[float, float, float]:
    start = perf_counter()
    requests = run.draw(PROMPTS)
    drawing = perf_counter() - start
    generated = [replies(plan, request, Random(request.seed)) for request in requests]
    wait(run.held_out.streams.ahead._coming.values(), STEP_SECONDS)
    start = perf_counter()
    groups = run.score_all(requests, generated)
    scored = perf_counter()
    run.record(groups)
    run.end_step({})
    return drawing, scored - start, perf_counter() - scored


def measure(name: str, level: int) -> list[float]:
    curriculum = {"kind": "static", "levels": level}
    plan = resolve(expand({"environments": name, "curriculum": curriculum, "trainer": "simulated"}))
    with TemporaryDirectory() as path:
        folder = RunFolder(Path(path))
        run = TrainingRun(plan, folder, Observer())
        run.stage = Reinforce(REPEATS + 1)
        steps = [step(plan, run) for _ in range(REPEATS + 1)][1:]  # the first one compiles
        run.held_out.streams.ahead.close()
    return [median(column) for column in zip(*steps, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description="The gym's share of a 60-second step.")
    parser.add_argument("cases", nargs="+", metavar="ENV:LEVEL")
    parser.add_argument("--not-ahead", action="store_true", help="Make problems only when drawn.")
    cases = (arguments := parser.parse_args()).cases
    Static.rehearsable = not arguments.not_ahead
    print("| environment | level | drawing, ms | scoring, ms | observing and logging, ms | share |")
    print("|---|---|---|---|---|---|")
    for case in cases:
        name, _, level = case.partition(":")
        seconds = measure(name, int(level or 0))
        cells = " | ".join(f"{1000 * part:.0f}" for part in seconds)
        print(
            f"| {name} | {level or 0} | {cells} | {sum(seconds) / STEP_SECONDS:.2%} |", flush=True
        )


if __name__ == "__main__":
    main()
