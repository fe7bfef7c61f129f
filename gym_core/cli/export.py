"""`gym-core export`."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from gym_core.cli import export_model, terminal
from gym_core.cli.arguments import AsJson, Knobs, Levels
from gym_core.cli.lines import entries_of, level_range
from gym_core.cli.terminal import print_json
from gym_core.config.plan import Scope, resolve_scope
from gym_core.config.source import open_source
from gym_core.contracts.task import Task
from gym_core.errors import InputError
from gym_core.exporting import formats
from gym_core.exporting.rows import Order, Record, grading_of, rows, sources
from gym_core.plugins import loader
from gym_core.problems.held_out import HeldOut
from gym_core.problems.requests import request_for
from gym_core.problems.trained import key_of
from gym_core.records.checkpoints import Reference
from gym_core.workers.activities import activity

log = logging.getLogger(__name__)

MAX_COUNT = 10**9


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ENV]...|RUN@STEP",
            help="Names, globs or suites; or a checkpoint.",
            show_default=False,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        terminal.output_option(metavar="PATH", help="A .jsonl or .parquet file; or a folder."),
    ] = None,
    levels: Levels = "0",
    knobs: Knobs = None,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=MAX_COUNT, help="Rows for each environment.")
    ] = 1000,
    seed: Annotated[
        int | None, typer.Option(help="The same seed gives the same rows.", show_default="0")
    ] = None,
    split: Annotated[
        Literal["train", "eval"], typer.Option(help="The two never share a prompt.")
    ] = "train",
    system: Annotated[str | None, typer.Option(help="A system message for every prompt.")] = None,
    references: Annotated[
        bool, typer.Option("--references", help="Add a response that scores 1 to each row.")
    ] = False,
    config: Annotated[
        str | None, typer.Option(help="A training config, for all that is not given here.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="RUN@STEP", help="Export this checkpoint's model.")
    ] = None,
    push: Annotated[
        str | None, typer.Option(metavar="USER/NAME", help="Push the model to Hugging Face's hub.")
    ] = None,
    public: Annotated[bool, typer.Option("--public", help="Let anyone see the push.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file or the model.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a static data set: JSON Lines, or Parquet in verl's schema. Or a checkpoint's model."""
    if public and push is None:
        raise InputError("--public goes with --push")
    if names and not model and (push is not None or _is_a_checkpoint(names[0], out)):
        model, names = names[0], names[1:]
    if model and (names or knobs):
        raise InputError("export either environments or a checkpoint's model, not both")
    if push is not None:
        if not model:
            raise InputError("name the run, RUN@STEP or the model's folder to push")
        result = export_model.pushed(model, push, config, out, public=public, overwrite=overwrite)
        _show_model(result, as_json)
        return
    if out is None:
        raise InputError("say where to write with --out, or for a model with --push")
    if model:
        saved = Reference.of(model).find()
        _show_model(export_model.written(saved, config, out, overwrite=overwrite), as_json)
        return
    formats.check(out, overwrite)
    low, high = level_range(levels) or (0, 0)
    if low > high:
        raise InputError(f"the lowest level comes first: -d {high}-{low}")
    scope, patterns = _scope(config, names or (), knobs or ())
    chosen, given = list(sources(scope, split, (low, high), patterns)), scope.config
    grading = grading_of(scope)
    keys = _held_out_keys(config, scope, names) if config and split == "train" else set()

    def is_held_out(task: Task, problem: Any) -> bool:
        environment = scope.all_environments[task.environment]
        return bool(keys) and key_of(environment, request_for(scope, task, problem, "", 0)) in keys

    order = Order(
        count=count,
        seed=given.seed if seed is None else seed,
        split=split,
        system=given.chat.system if system is None else system,
        references=references,
        threads=given.limits.pool_size,
        grading=grading,
        is_held_out=is_held_out,
    )
    counts = Counter({source.environment.id: 0 for source in chosen})

    def counted(every: Iterator[Record]) -> Iterator[Record]:
        for row in every:
            counts[row["id"]] += 1
            yield row

    with activity("writing rows") as progress:
        formats.write(out, counted(rows(chosen, order, progress)), overwrite)
    if files := loader.paths():
        log.warning("to grade these rows, give the reward function plugins=%s", files)
    if as_json:
        print_json({"out": str(out), "rows": counts.total(), "envs": dict(counts)})
    else:
        origin = chosen[0].environment.id if len(chosen) == 1 else f"{len(chosen):,} environments"
        text = f"{out}: {counts.total():,} rows of {origin}"
        terminal.console().say(text)


def _is_a_checkpoint(name: str, out: Path | None) -> bool:
    """Whether the name is a run's, which may well be that of an environment too."""
    of_rows = out and out.suffix.lower() in (".jsonl", ".parquet") and "@" not in name
    return not of_rows and Reference.in_place_of_a_model(name) is not None


def _show_model(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    lines = ["{out}: the model of {run}@{step}".format_map(result)] if result.get("out") else []
    if "url" in result:
        lines.append(f"pushed to {result['url']}, {'private' if result['private'] else 'public'}")
    terminal.console().say("\n".join(lines))


def _held_out_keys(config: str, scope: Scope, names: Sequence[str] | None) -> set[int]:
    """Return the keys of all that the config evaluates on, whichever environments are exported."""
    if names and "environments" not in open_source(config, {}).data:
        return set()
    with activity("making the config's held-out problems"):
        return HeldOut(_scope(config, (), ())[0] if names else scope).keys


def _scope(
    config: str | None, patterns: Sequence[str], knobs: Sequence[str]
) -> tuple[Scope, list[str]]:
    """Return the config's scope, with its environments' names as they were written."""
    if not (patterns or config):
        raise InputError("name the environments, or a config with --config")
    source = open_source(config or {}, {})
    data = {**source.data, "curriculum": [{}], "trainer": {}}
    if patterns or knobs:
        listed = (each for each in data.get("environments", ()) if isinstance(each, dict))
        confined = [str(each.get("name")) for each in listed if each.get("sandbox")]
        for file in data.get("plugins", ()):
            loader.add_file(Path(file), confined)
        named = entries_of(patterns, knobs)
        try:
            scope = resolve_scope(data | {"environments": named, "eval": {"levels": 0}})
        except InputError as error:
            match error.key:
                case ("environments", int(position), *rest):
                    raise InputError(error.reason, (named[position]["name"], *rest[1:])) from None
            raise
        return scope, list(patterns)
    with source.located():
        scope = resolve_scope(data)
    entries = [*data["environments"], *(data.get("eval", {}).get("environments") or ())]
    return scope, [entry["name"] for entry in entries]
