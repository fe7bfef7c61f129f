"""`gym-core eval`."""

from dataclasses import replace
from math import isfinite
from pathlib import Path
from typing import Annotated, Any

import typer

from gym_core import plugins, registry, terminal
from gym_core.cli import eval_tables, subjects
from gym_core.cli.json_output import AsJson, print_json
from gym_core.cli.records import Line, level_range, problem_of
from gym_core.config.overrides import assignment
from gym_core.config.plan import Scope
from gym_core.contracts.policy import Request
from gym_core.contracts.task import Task
from gym_core.errors import InputError, RunError
from gym_core.evaluation.evaluate import Evaluation
from gym_core.evaluation.subject import Subject
from gym_core.jsonl import field, map_lines
from gym_core.run.progress import shown
from gym_core.run.requests import Requests, request_for


def evaluate(
    names: subjects.Names = None,
    levels: Annotated[
        str | None,
        typer.Option("--difficulty", "-d", help="A level, or a range.", show_default="0-4"),
    ] = None,
    knobs: subjects.Knobs = None,
    count: Annotated[
        int | None,
        typer.Option("--count", "-n", help="Problems for each environment.", show_default="64"),
    ] = None,
    benchmark: Annotated[
        str | None, typer.Option(metavar="NAME", help="An environment's fixed test set.")
    ] = None,
    file: Annotated[
        str | None, typer.Option("--file", metavar="FILE", help="Lines with env and problem.")
    ] = None,
    samples: Annotated[
        int, typer.Option("--samples", "-k", min=1, max=4096, help="Responses to each problem.")
    ] = 1,
    by: Annotated[
        list[str] | None, typer.Option(metavar="KNOB", help="Break the results down by this.")
    ] = None,
    seed: subjects.Seed = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keeps the responses.", show_default="runs/eval-…"),
    ] = None,
    as_json: AsJson = False,
    model: subjects.Model = None,
    config: subjects.ConfigFile = None,
    changes: subjects.Changes = None,
    max_tokens: subjects.MaxTokens = None,
    temperature: subjects.Temperature = None,
    url: subjects.Url = None,
    api_key_env: subjects.KeyVariable = None,
    concurrency: subjects.Concurrency = None,
    timeout: subjects.Timeout = None,
    retries: subjects.Retries = None,
    body: subjects.Body = None,
    opens_think: subjects.OpensThink = False,
) -> None:
    """Score a model on environments, a benchmark or a file of problems. Run it again to resume."""
    options = dict(locals())
    if sum(map(bool, (names or levels or count, benchmark, file))) > 1:
        raise InputError("give one of: environments with -d and -n, --benchmark, or --file")
    if samples > 1 and dict(map(assignment, body or ())).get("temperature", temperature) == 0:
        raise InputError("greedy responses are all the same; with --samples, raise --temperature")
    keys: dict[str, Any] = {"eval.levels": level_range(levels), "eval.problems": count}
    keys["eval.temperature"] = 1.0 if temperature is None and samples > 1 else temperature
    if names or benchmark:  # these replace whatever a config evaluates on
        options["changes"] = ["eval.environments=null", "eval.benchmark=null", *(changes or ())]
    if benchmark:
        options["changes"].append(f"eval.benchmark={registry.find('environment', benchmark).name}")
        options["names"] = [benchmark] if knobs or not config else None
    if file:
        subject, requests = _from_file(file, options, keys)
    else:
        subject = subjects.open_subject(options, keys)
        with terminal.console(stderr=True).status("making the problems"):
            requests = Requests(subject.scope).held_out
    with shown("responses") as progress:
        summary = Evaluation(subject, requests, samples, by or ()).run(out, progress)
    if as_json:
        print_json(summary)
    else:
        eval_tables.show(summary)
    if failed := summary["failed_requests"]:
        raise RunError(
            f"{failed} requests failed, and count in no rate. {summary['folder']}/failed.jsonl "
            "says why, and the same command asks for them again"
        )


def _from_file(
    file: str, options: dict[str, Any], keys: dict[str, Any]
) -> tuple[Subject, list[Request]]:
    """The file's environments are worded as the config or `-p` has them."""

    lines = [each for _, each in map_lines(file, _read)]
    if not lines:
        raise InputError(f"{file} holds no problems")
    names = list(dict.fromkeys(task.environment for task, _ in lines))
    own = options["knobs"] or not options["config"]
    subject = subjects.open_subject({**options, "names": names if own else None}, keys)
    scope = _with_only(subject.scope, names)
    requests = [
        request_for(scope, replace(task, index=index), problem, "file", index)
        for index, (task, problem) in enumerate(lines)
    ]
    return replace(subject, scope=scope), requests


def _read(line: Line) -> tuple[Task, Any]:
    environment, problem = problem_of(line)
    level = line.get("difficulty")
    params = field(line, "params", dict, "a JSON object") if line.get("params") else {}
    # A line may state only some params, so they are not checked against each other.
    stated = {knob: params[knob] for knob in environment.Params.model_fields if knob in params}
    for knob, value in stated.items():
        if isinstance(value, float) and not isfinite(value):
            raise InputError(f"params.{knob} is not a finite number")
    return Task(environment.id, level if type(level) is int else None, stated), problem


def _with_only(scope: Scope, names: list[str]) -> Scope:
    configured = {scope.names[id]: each for id, each in scope.environments.items()}
    chosen = {name: configured.get(name) or plugins.make(name) for name in names}
    return Scope(scope.config, chosen, chosen, {name: name for name in names})
