"""`gym-core probe`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Table

from gym_core.cli import options, terminal
from gym_core.cli.arguments import AsJson, Knobs
from gym_core.cli.terminal import print_json
from gym_core.config.levels import StartLevels
from gym_core.errors import InputError, RunError
from gym_core.evaluation.probe import probe
from gym_core.records import files
from gym_core.workers.activities import activity


def command(
    names: options.Names = None,
    knobs: Knobs = None,
    rollouts: Annotated[
        int, typer.Option("--rollouts", "-n", min=4, max=100_000, help="For each environment.")
    ] = 64,
    seed: options.Seed = None,
    out: Annotated[Path, terminal.output_option(metavar="FILE", help="Where to write.")] = Path(
        "levels.json"
    ),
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
    """Find the level at which a model is right half of the time, and write starting levels."""
    given = options.with_model_apart(locals())
    _check_target(out)
    keys = {"trainer.temperature": temperature, "eval": {"levels": 0, "problems": 1}}
    subject = options.open_subject(given, keys)
    with activity("scoring rollouts") as progress:
        found = probe(subject, rollouts, out.parent, progress)
    files.write_json(out, found)
    if as_json:
        print_json(found)
    else:
        _show(found, out)
    failed = {id: each for id, each in found["environments"].items() if each["failed_requests"]}
    for id, each in failed.items():
        total = sum(other["failed_requests"] for other in failed.values())
        raise RunError(f"{total} rollouts failed and count for nothing; in {id}: {each['error']}")


def _check_target(out: Path) -> None:
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")
    if out.exists():
        try:
            StartLevels.model_validate(str(out))
        except ValueError:
            raise InputError(f"{out} exists, and is not an earlier probe; choose --out") from None


def _show(found: Mapping[str, Any], out: Path) -> None:
    console = terminal.console()
    name = "[simulated: no model was asked]" if found["simulated"] else found["model"]
    console.print(terminal.printable(f"{name}: where half of the rollouts are right"), style="bold")
    table = Table("", "start", "frontier [95%]", "right, by level", box=box.SIMPLE_HEAD)
    for id, each in found["environments"].items():
        if each["start"] is None:
            table.add_row(id, "", "unknown", "")
            continue
        low, high = each["interval"]
        counts = (f"{level}:{n['correct']}/{n['rollouts']}" for level, n in each["levels"].items())
        frontier = f"{each['frontier']:g} [{low:g}, {high:g}]"
        if each["outside"]:
            frontier = f"{each['outside']} {each['frontier']:g}"
        table.add_row(id, str(each["start"]), frontier, "  ".join(counts))
    console.print(table)
    console.say(f"To start there: curriculum: {{kind: sliding_window, start: {out}}}")
