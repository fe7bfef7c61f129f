"""`gym-core export`."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from gym_core.cli import terminal
from gym_core.cli.display import shown
from gym_core.cli.lines import entries_of, level_range
from gym_core.cli.terminal import AsJson, print_json
from gym_core.config.plan import Scope, resolve_scope
from gym_core.config.source import open_source
from gym_core.errors import InputError
from gym_core.evaluation import checkpoint
from gym_core.exporting import formats
from gym_core.exporting.rows import Order, Row, rows, sources
from gym_core.plugins import loader
from gym_core.records.checkpoints import Checkpoint, Reference

log = logging.getLogger(__name__)

MAX_COUNT = 10**9


def command(
    out: Annotated[
        Path, terminal.output_option(metavar="PATH", help="A .jsonl or .parquet file; or a folder.")
    ],
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ENV]...|RUN@STEP",
            help="Names, globs or suites; or a checkpoint.",
            show_default=False,
        ),
    ] = None,
    levels: Annotated[str, typer.Option("--difficulty", "-d", help="A level, or a range.")] = "0",
    knobs: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="KEY=VALUE", help="Pin a param, or set a setting."),
    ] = None,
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
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a static data set: JSON Lines, or Parquet in verl's schema. Or a checkpoint's model."""
    # A run folder may well be named as the environment that it trains on.
    of_rows = out.suffix.lower() in (".jsonl", ".parquet") and not (names and "@" in names[0])
    if names and not (model or of_rows) and Reference.in_place_of_a_model(names[0]):
        model, names = names[0], names[1:]
    if model:
        if names or knobs:
            raise InputError("export either environments or a checkpoint's model, not both")
        _export_model(Reference.of(model).find(), config, out, overwrite, as_json)
        return
    formats.check(out, overwrite)
    low, high = level_range(levels) or (0, 0)
    if low > high:
        raise InputError(f"the lowest level comes first: -d {high}-{low}")
    scope, patterns = _scope(config, names or (), knobs or (), {"seed": seed})
    chosen, given = list(sources(scope, split, (low, high), patterns)), scope.config
    system = given.chat.system if system is None else system
    order = Order(count, given.seed, split, system, references, given.limits.pool_size)
    counts = Counter({source.environment.id: 0 for source in chosen})

    def counted(every: Iterator[Row]) -> Iterator[Row]:
        for row in every:
            counts[row["id"]] += 1
            yield row

    with shown("rows") as progress:
        formats.write(out, counted(rows(chosen, order, progress)), overwrite)
    if files := [str(path) for path in loader.imported.values()]:
        log.warning("to grade these rows, give the reward function plugins=%s", files)
    if as_json:
        print_json({"out": str(out), "rows": counts.total(), "envs": dict(counts)})
    else:
        origin = chosen[0].environment.id if len(chosen) == 1 else f"{len(chosen):,} environments"
        text = f"{out}: {counts.total():,} rows of {origin}"
        terminal.console().print(terminal.printable(text), soft_wrap=True)


def _export_model(
    saved: Checkpoint, config: str | None, out: Path, overwrite: bool, as_json: bool
) -> None:
    source = open_source(config or checkpoint.config_of(saved), {})
    with source.located():
        checkpoint.export(saved, source.data, out, overwrite=overwrite)
    if as_json:
        print_json({"out": str(out), "run": str(saved.run.path), "step": saved.step})
    else:
        terminal.console().print(terminal.printable(f"{out}: the model of {saved}"), soft_wrap=True)


def _scope(
    config: str | None, patterns: Sequence[str], knobs: Sequence[str], keys: dict[str, Any]
) -> tuple[Scope, list[str]]:
    """The config's problems, with its environments' names as they were written."""
    if not (patterns or config):
        raise InputError("name the environments, or a config with --config")
    if knobs and not patterns:
        raise InputError("-p goes with environments named on the command line")
    overrides = {key: value for key, value in keys.items() if value is not None}
    source = open_source(
        config or {},
        overrides | {"eval.levels": 0, "eval.benchmark": None, "eval.benchmarks": None},
    )
    data = {**source.data, "curriculum": [{}], "trainer": {}}
    if patterns:
        for file in data.get("plugins", ()):
            loader.add_file(Path(file))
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
    entries = [*data["environments"], *(data["eval"].get("environments") or ())]
    return scope, [entry["name"] for entry in entries]
