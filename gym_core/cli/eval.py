"""`gym-core eval`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import isfinite
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer
from rich import box
from rich.table import Table

from gym_core.cli import options, terminal
from gym_core.cli.arguments import AsJson, Knobs
from gym_core.cli.display import accuracy_text, valid_text
from gym_core.cli.lines import Line, level_range, problem_of
from gym_core.cli.terminal import print_json
from gym_core.config.plan import Scope
from gym_core.config.yaml_text import assignment
from gym_core.contracts.rollout import Request
from gym_core.contracts.task import Task
from gym_core.errors import InputError, RunError
from gym_core.evaluation.evaluate import Evaluation
from gym_core.evaluation.sets import as_given, evaluations
from gym_core.evaluation.subject import Subject
from gym_core.plugins import loader, registry
from gym_core.problems.held_out import HeldOut
from gym_core.problems.requests import request_for
from gym_core.records.files import field, map_lines
from gym_core.records.rates import has_partial_credit, score_text, with_interval
from gym_core.workers.activities import activity

Figures = Mapping[str, Any]
_SAMPLING = ("samples", "temperature", "top_p", "max_tokens")
_MAX_DETAILED = 5  # with more environments than this, each gets one row


def command(
    names: options.Names = None,
    levels: Annotated[
        str | None,
        typer.Option("--difficulty", "-d", help="A level, or a range.", show_default="0-4"),
    ] = None,
    knobs: Knobs = None,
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
        int | None,
        typer.Option(
            "--samples", "-k", min=1, max=4096, help="Responses to each problem.", show_default="1"
        ),
    ] = None,
    top_p: Annotated[
        float | None,
        typer.Option(help="The share of probability to sample from.", show_default="1"),
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="KNOB", help="Break the results down by this.")
    ] = None,
    seed: options.Seed = None,
    out: Annotated[
        Path | None,
        terminal.output_option(
            metavar="DIR", help="Keeps the responses.", show_default="runs/eval-…"
        ),
    ] = None,
    as_json: AsJson = False,
    model: options.Model = None,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
    max_tokens: options.MaxTokens = None,
    temperature: options.Temperature = None,
    url: options.Url = None,
    api_key_env: options.KeyVariable = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    retries: options.Retries = None,
    body: options.Body = None,
    opens_think: options.OpensThink = False,
) -> None:
    """Score a model on environments, a benchmark or a file of problems. Run it again to resume."""
    given = options.with_model_apart(locals())
    names = given["names"]
    if sum(map(bool, (names or levels or count, benchmark, file))) > 1:
        raise InputError("give one of: environments with -d and -n, --benchmark, or --file")
    several = (samples or 1) > 1
    if several and dict(map(assignment, body or ())).get("temperature", temperature) == 0:
        raise InputError("greedy responses are all the same; with --samples, raise --temperature")
    keys: dict[str, Any] = {"eval.levels": level_range(levels), "eval.problems": count}
    keys |= {"eval.top_p": top_p, "eval.samples": 1 if samples else None}
    keys["eval.temperature"] = 1.0 if temperature is None and several else temperature
    chosen = [name for each in names or filter(None, [benchmark]) for name in registry.match(each)]
    whole = bool(chosen) and not (levels or count)
    whole = whole and all(registry.find("environment", name).rows for name in chosen)
    if chosen or file:  # these replace whatever a config evaluates on
        replaced = ("benchmarks", "environments", "benchmark")[: 3 if chosen else 1]
        given["changes"] = [*(f"eval.{key}=null" for key in replaced), *(changes or ())]
    if whole:
        given["names"] = chosen
    elif benchmark:
        given["changes"].append(f"eval.benchmark={registry.find('environment', benchmark).name}")
        given["names"] = [benchmark] if knobs or not config else None
    parts: dict[str | None, Evaluation] = {}
    if file:
        subject, requests = _from_file(file, given, keys)
        parts[None] = Evaluation(subject, requests, samples or 1, by or ())
    else:
        subject = options.open_subject(given, keys)
        with activity("making the problems"):
            stated = {key: given[key] for key in _SAMPLING if given[key] is not None}
            parts = evaluations(
                subject, stated, by or (), whole=whole, named=bool(chosen), as_tests=bool(benchmark)
            )
    summaries = {}
    for id, evaluation in parts.items():
        inner = out and out / "sets" / quote(id, safe="") if id and len(parts) > 1 else out
        with activity(f"scoring {id or 'responses'}") as progress:
            summaries[id] = evaluation.run(inner, progress)
    if as_json:
        sets = {id: each for id, each in summaries.items() if id}
        main = summaries.get(None) or (next(iter(sets.values())) if len(sets) == 1 else {})
        print_json({**main, **({"sets": sets} if sets else {})})
    for summary in () if as_json else summaries.values():
        show(summary)
    for summary in summaries.values():
        if failed := summary["failed_requests"]:
            raise RunError(
                f"{failed} requests failed, and count in no rate. {summary['folder']}/failed.jsonl "
                "says why, and the same command asks for them again"
            )
        errors, share = summary["statuses"].get("error", 0), subject.scope.config.limits.error_share
        if errors > share * summary["responses"] or errors == summary["responses"]:
            raise RunError(
                f"{errors} of {summary['responses']} responses had an error and count in no rate, "
                f"which is over limits.error_share, {share:g}. {summary['folder']}/responses.jsonl "
                "says why. Mend it, and the same command grades them again"
            )


def _from_file(
    file: str, given: dict[str, Any], keys: dict[str, Any]
) -> tuple[Subject, list[Request]]:
    """Read the file's problems. Its environments are worded as the config or `-p` has them."""
    lines = [each for _, each in map_lines(file, _read)]
    if not lines:
        raise InputError(f"{file} holds no problems")
    names = list(dict.fromkeys(task.environment for task, _, _ in lines))
    own = given["knobs"] or not given["config"]
    subject = options.open_subject({**given, "names": names if own else None}, keys, drawing=False)
    scope = _with_only(subject.scope, names)
    requests = [
        request_for(scope, replace(task, index=index), problem, "file", index)
        for index, (task, problem, _) in enumerate(lines)
    ]
    subject = replace(subject, scope=scope)
    if all(split == "eval" for _, _, split in lines):  # an export's, which is meant as held out
        return subject, HeldOut(scope, subject.trained).untrained(requests)
    return subject, as_given(subject, requests)


def _read(line: Line) -> tuple[Task, Any, Any]:
    environment, problem = problem_of(line)
    level = line.get("difficulty")
    params = field(line, "params", dict, "a JSON object") if line.get("params") else {}
    # A line may state only some params, so they are not checked against each other.
    stated = {knob: params[knob] for knob in environment.Params.model_fields if knob in params}
    for knob, value in stated.items():
        if isinstance(value, float) and not isfinite(value):
            raise InputError(f"params.{knob} is not a finite number")
    task = Task(environment.id, level if type(level) is int else None, stated)
    return task, problem, line.get("split")


def _with_only(scope: Scope, names: list[str]) -> Scope:
    configured = {scope.names[id]: each for id, each in scope.environments.items()}
    chosen = {name: configured.get(name) or loader.make(name) for name in names}
    return Scope(scope.config, chosen, chosen, {name: name for name in names})


def show(summary: Figures) -> None:
    console, environments = terminal.console(), summary["environments"]
    name = "[simulated: no model was asked]" if summary["simulated"] else summary["model"]
    console.say(f"{name} at {_temperature(summary['temperature'])}, with 95% intervals", "bold")
    for id, results in environments.items() if len(environments) <= _MAX_DETAILED else ():
        for table in _details(id, results, summary["samples"]):
            console.print(table)
    if len(environments) > 1:
        console.print(_rates("", [*environments.items(), ("all", summary)], summary["samples"]))
    if summary["samples"] > 1:
        table = Table("k", "pass@k", box=box.SIMPLE_HEAD)
        for k, share in summary["pass_at"].items():
            table.add_row(k, with_interval(share["rate"], share["interval"]))
        console.print(table)
    console.say(
        f"{summary['responses']:,} responses, {summary['cut_off']:,} of them cut off, are in "
        f"{summary['folder']}"
    )


def _details(id: str, results: Figures, samples: int) -> Iterator[Table]:
    rows = [*((_label(row["where"]), row) for row in results["breakdown"]), ("all", results)]
    yield _rates(id, rows, samples)
    if results["failures"]:
        names = list(results["failures"])[:8]
        table = Table("failures", *names, box=box.SIMPLE_HEAD, collapse_padding=True)
        for label, row in rows:
            table.add_row(label, *(str(row["failures"].get(n, {}).get("count", 0)) for n in names))
        yield table
    if results["crossed"]:
        yield _crossed(results)


def _rates(title: str, rows: Sequence[tuple[str, Figures]], samples: int) -> Table:
    columns = {"problems": lambda row: str(row["problems"]), "accuracy": accuracy_text}
    if any(row["valid_rate"] != row["accuracy"] for _, row in rows):
        columns["valid"] = valid_text
    if any(has_partial_credit(row) for _, row in rows):
        columns["mean score"] = score_text
    if samples > 1:
        columns[f"pass@{samples}"] = lambda row: with_interval(
            *row["pass_at"][str(samples)].values()
        )
    table = Table(title, *columns, box=box.SIMPLE_HEAD, collapse_padding=True)
    for label, row in rows:
        table.add_row(label, *(text(row) for text in columns.values()))
    return table


def _crossed(results: Figures) -> Table:
    """Make, for MAPF, the table of "From Trainee to Trainer": agents across, and sizes down."""
    across, down = results["crossed"][0]["where"]
    cells = {_label(row["where"]): row for row in (*results["crossed"], *results["margins"])}
    columns, lines = (
        [row["where"] for row in results["margins"] if knob in row["where"]]
        for knob in (across, down)
    )
    table = Table("valid / optimal, %", *map(_label, columns), box=box.SIMPLE_HEAD)
    lines.append({})
    for line in lines:
        found = (cells.get(_label(column | line)) for column in columns)
        table.add_row(_label(line) or "all", *map(_pair, found))
    return table


def _pair(row: Figures | None) -> str:
    if not (row and row["problems"]):
        return ""
    return f"{100 * row['valid_rate']:.2f} / {100 * row['accuracy']:.2f}"


def _label(where: Figures) -> str:
    return terminal.printable(", ".join(f"{knob} {value}" for knob, value in where.items()))


def _temperature(value: float | None) -> str:
    return "the server's own temperature" if value is None else f"temperature {value:g}"
