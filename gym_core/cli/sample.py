"""`gym-core sample`: problems with their prompts and references."""

from typing import Annotated, Any, Literal

import typer

from gym_core.cli.arguments import AsJson, Env, Knobs, Level, Seed
from gym_core.cli.lines import sample_record, show_solved, split_knobs
from gym_core.cli.terminal import print_json
from gym_core.config.yaml_text import assignment
from gym_core.plugins import loader
from gym_core.workers import pool
from gym_core.workers.activities import counted


def command(
    env: Env,
    level: Level = 0,
    knobs: Knobs = None,
    count: Annotated[int, typer.Option("--count", "-n", min=0, help="How many problems.")] = 1,
    seed: Seed = 0,
    split: Annotated[Literal["train", "eval"], typer.Option(help="Which stream.")] = "train",
    as_json: AsJson = False,
) -> None:
    """Make problems, with their prompts and reference answers."""
    settings, params = split_knobs(env, dict(map(assignment, knobs or ())))
    environment = loader.make(env, **settings)

    def make(index: int) -> dict[str, Any]:
        task = environment.task(level, params, seed=seed, split=split, index=index)
        return sample_record(environment, task, environment.problem(task))

    records = pool.each(make, range(count), None if environment.isolation else 1)
    for record in counted("making problems", records, count):
        if as_json:
            print_json(record)
        else:
            shown = ", ".join(
                f"{k}={v}" for k, v in record["params"].items() if v is not None and v is not False
            )
            show_solved(f"{environment.id}, level {level} ({shown})", record)
