"""`gym-core experience`."""

import json
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from gym_core import experience as data
from gym_core.cli import options, terminal
from gym_core.cli.arguments import AsJson, Knobs, Levels
from gym_core.cli.display import counts_text
from gym_core.cli.lines import level_range
from gym_core.cli.terminal import print_json
from gym_core.config.plan import Scope
from gym_core.contracts.environment import Environment
from gym_core.contracts.task import Task, derive_seed
from gym_core.errors import InputError
from gym_core.plugins import loader, registry
from gym_core.problems.requests import Streams, request_for
from gym_core.records import files
from gym_core.records.writer import claim
from gym_core.workers.activities import activity

_USUAL_EPISODES = 100


def command(
    env: Annotated[str, typer.Argument(metavar="ENV", help="An interactive environment's name.")],
    out: Annotated[Path, terminal.output_option(metavar="DIR", help="Where to write.")],
    levels: Levels = "0",
    knobs: Knobs = None,
    episodes: Annotated[
        int | None,
        typer.Option("--episodes", "-n", min=1, max=10**7, help="By default 100, or the file's."),
    ] = None,
    alternatives: Annotated[
        int,
        typer.Option("--alternatives", "-k", min=1, max=64, help="Other actions at each state."),
    ] = 3,
    max_illegal: Annotated[int, typer.Option(min=0, help="How many of them may be illegal.")] = 1,
    trajectories: Annotated[
        str | None, typer.Option(metavar="FILE", help="Your own: env, problem and actions.")
    ] = None,
    min_kept: Annotated[
        float, typer.Option(min=0, max=1, help="Stop if a smaller share of reflections survives.")
    ] = 0.2,
    seed: options.Seed = None,
    as_json: AsJson = False,
    model: options.Model = None,
    changes: options.Changes = None,
    max_tokens: Annotated[
        int, typer.Option(min=1, max=2**24, help="In a reflection, a summary or a proposal.")
    ] = 256,
    temperature: Annotated[float, typer.Option(min=0, help="For the reflections.")] = 0.7,
    url: options.Url = None,
    api_key_env: options.KeyVariable = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    retries: options.Retries = None,
    body: options.Body = None,
    opens_think: options.OpensThink = False,
    admissible: Annotated[
        bool, typer.Option("--admissible", help="Draw them evenly from the admissible actions.")
    ] = False,
    summaries: Annotated[
        Literal["environment", "model"] | None,
        typer.Option(help="Predict a summary of each observation, which this one writes."),
    ] = None,
    hide_tool: Annotated[
        bool, typer.Option("--hide-tool", help="The model proposes without the expert's tool.")
    ] = False,
) -> None:
    """Write expert, world-model and, given a model, reflection data. Run it again to resume."""
    spec = registry.find("environment", env)
    if not ((plugin := loader.load(spec)).dynamics or plugin.simulator):
        raise InputError(f"{spec.name} is not played step by step; see `gym-core list`")
    if summaries == "model" and not model:
        raise InputError("--summaries model needs a --model to write them")
    if summaries == "environment" and not data.has_summaries(plugin):
        raise InputError(f"{spec.name} writes no summaries; give --summaries model")
    given = {**locals(), "names": [spec.name], "knobs": [*(knobs or ()), "mode=steps"]}
    keys = {"eval.levels": level_range(levels), "eval.problems": 1}
    subject = options.open_subject({**given, "config": None}, keys)
    if trajectories:
        trajectory, count, source = _from_file(subject.scope, trajectories)
        if (episodes or 0) > count:
            raise InputError(f"{trajectories} holds only {count} trajectories")
    else:
        trajectory, count, source = _from_solver(subject.scope), _USUAL_EPISODES, None
    config = subject.scope.config.model_dump(mode="json")
    identity = {key: config[key] for key in ("seed", "environments")}
    identity |= {
        "chat": subject.chat_identity,
        "levels": keys["eval.levels"],
        "trajectories_digest": source,
    }
    identity |= {"alternatives": alternatives, "max_illegal": max_illegal}
    choices = {"admissible": admissible, "summaries": summaries, "hide_tool": hide_tool}
    identity |= {name: choice for name, choice in choices.items() if choice}
    if model:
        identity |= {**subject.identity(), "max_tokens": max_tokens, "temperature": temperature}
    recipe = data.Recipe(alternatives, max_illegal, None, None, temperature, max_tokens, min_kept)
    marker = out / "experience.json"
    with files.locked(out, marker, "an experience", marker.exists):
        claim(marker, {"format": 1, **identity}, begun=(out / "progress.json").exists())
        with (
            subject.policy(out) if model else nullcontext() as policy,
            activity("playing episodes") as progress,
        ):
            recipe = replace(
                recipe,
                proposer=None if admissible else policy,
                writer=policy,
                uniform=admissible,
                summaries=policy if summaries == "model" else summaries,
                hide_tool=hide_tool,
            )
            report = data.build(out, trajectory, episodes or count, recipe, progress)
    if as_json:
        print_json(report)
    else:
        _show(report, out)


def _from_solver(scope: Scope) -> Callable[[int], data.Trajectory]:
    ((id, environment),) = scope.environments.items()
    levels, streams = environment.levels(*scope.config.eval.levels), Streams(scope)
    return lambda index: data.Trajectory.of_expert(
        streams.build(Task(id, levels[index % len(levels)]), "experience", index)
    )


def _from_file(scope: Scope, file: str) -> tuple[Callable[[int], data.Trajectory], int, int]:
    ((id, environment),) = scope.environments.items()

    def only(name: str) -> Environment[Any, Any]:
        if registry.find("environment", name).name != id:
            raise InputError(f"this is a trajectory of {name}, not of {id}")
        return environment

    recorded = data.read_trajectories(file, only)

    def trajectory(index: int) -> data.Trajectory:
        _, problem, actions = recorded[index]
        return data.Trajectory(request_for(scope, Task(id), problem, "file", index), actions)

    texts = (json.dumps([environment.dump(each.problem), each.actions]) for each in recorded)
    return trajectory, len(recorded), derive_seed(*texts)


def _show(report: Mapping[str, Any], out: Path) -> None:
    console = terminal.console()
    console.print(f"{report['episodes']:,} episodes", style="bold")
    for name, count in report["lines"].items():
        console.say(f"{out / name}.jsonl: {count:,} lines")
    for name in ("alternatives", "reflections", "summaries"):
        if report.get(name):
            console.say(f"{name}: {counts_text(report[name])}")
