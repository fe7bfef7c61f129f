"""What `gym-core train` prints when a run has ended."""

import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from gym_core.cli import changed_answers, terminal
from gym_core.cli.display import accuracy_text, valid_text, windows_text
from gym_core.cli.lines import breakdown_table
from gym_core.errors import commonest
from gym_core.records.rates import has_partial_credit, score_text, with_interval
from gym_core.records.reader import CONFIG, StoredRun

_LABELS = {None: "before", "imitate": "after warm start", "reinforce": "after RL"}
_MAX_LEVEL_ROWS = 24
_NAMED = 10


def show(summary: Mapping[str, Any], *, example: bool = False) -> None:
    """Print a run's results. A bundled `example` ends with what to try next."""
    console, run = terminal.console(), StoredRun.open(Path(summary["run"]))
    label = "[simulated: no model was trained] " if summary["simulated"] else ""
    console.say(f"\n{label}Held-out results, with 95% intervals", "bold")
    evals = _labelled(summary["evals"])
    _show_tables(evals)
    if not summary["simulated"]:
        changed_answers.show(run, [(row["label"], row["step"]) for row in evals])
    _show_totals(summary)
    if example:
        console.say("\nWhat to try next", "bold")
        for purpose, arguments in _next_steps(run, evals[-1]["step"]):
            console.say(f"  # {purpose}", "dim")
            console.say(f"  {shlex.join([_program(), *arguments])}")


def _labelled(evals: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Give each evaluation a `label`, with its stage's number where two stages are of a kind."""
    kinds = [row["after"] for row in evals]
    return [
        {**row, "label": _LABELS[kind] + f", stage {place - 1}" * (kinds.count(kind) > 1)}
        for place, (row, kind) in enumerate(zip(evals, kinds, strict=True))
    ]


def _show_tables(evals: list[dict[str, Any]]) -> None:
    console = terminal.console()
    rates = [("accuracy", accuracy_text, "change")]
    if any(row["valid_rate"] != row["accuracy"] for row in evals):
        rates.append(("valid", valid_text, "valid_change"))
    for title, text, change in rates:
        table = Table("", "step", title, "change, in points", box=box.SIMPLE_HEAD)
        for row in evals:
            table.add_row(row["label"], str(row["step"]), text(row), _change(row, change))
        console.print(table)
    results = {"held out": evals}
    results |= {id: [row["sets"][id] for row in evals] for id in evals[-1].get("sets", ())}
    if scored := {id: rows for id, rows in results.items() if any(map(has_partial_credit, rows))}:
        table = Table("mean score", *scored, box=box.SIMPLE_HEAD)
        for row, *own in zip(evals, *scored.values(), strict=True):
            table.add_row(row["label"], *map(score_text, own))
        console.print(table)
    for id, last in evals[-1].get("sets", {}).items():
        sizes = [str(last["samples"])] * (last["samples"] > 1)
        table = Table(id, "accuracy", *(f"pass@{k}" for k in sizes), box=box.SIMPLE_HEAD)
        for row in evals:
            result = row["sets"][id]
            passes = (with_interval(*result["pass_at"][k].values()) for k in sizes)
            table.add_row(row["label"], accuracy_text(result), *passes)
        console.print(table)
    for id, rows in evals[-1]["breakdown"].items():
        console.print(breakdown_table(f"{id}, at the end", rows))

    cells = [(id, level) for id, levels in evals[-1]["levels"].items() for level in levels]
    if 1 < len(cells) <= _MAX_LEVEL_ROWS:
        table = Table("right answers", *(row["label"] for row in evals), box=box.SIMPLE_HEAD)
        for id, level in cells:
            counts = (row["levels"].get(id, {}).get(level) for row in evals)
            texts = (f"{n['correct']}/{n['rollouts']}" if n else "n/a" for n in counts)
            table.add_row(f"{id}, level {level}", *texts)
        console.print(table)


def _show_totals(summary: Mapping[str, Any]) -> None:
    left_out = {id: n for id, each in summary.get("data", {}).items() if (n := each["left_out"])}
    lines = {
        "Steps": f"{summary['steps']}, of which {summary['skipped_steps']} made no update",
        "Updates skipped, since their gradient was not finite": summary.get("non_finite_updates"),
        "Generated tokens": f"{summary['tokens']:,}",
        "FLOPs of training": f"{summary['flops']:.3g}" if "flops" in summary else None,
        "Last levels drawn from": windows_text(summary["envs"]),
        "Highest levels whose prompts fit": commonest(summary.get("caps", {}), _NAMED),
        "Groups left out for errors": commonest(summary.get("errors", {}), _NAMED),
        "Rows left out, since they match an evaluation set": commonest(left_out, _NAMED),
        "Run folder": f"{summary['run']} (open its report.html, or try `gym-core rollouts`)",
        "Model": summary["model"],
    }
    for name, value in lines.items():
        if value:
            terminal.console().say(f"{name}: {value}")


def _next_steps(run: StoredRun, step: int) -> Iterator[tuple[str, list[str]]]:
    folder, stages = str(run.path), run.config["curriculum"]
    yield "read its last answers", ["rollouts", folder, "--held-out", f"--step={step}", "-n5"]
    rival = "frontier" if stages[-1]["kind"] == "static" else "static"
    swap, other = f"curriculum.{len(stages) - 1}={rival}", f"{folder}-{rival}"
    yield "swap the curriculum", ["train", str(run.path / CONFIG), "--set", swap, "--out", other]
    yield "compare the two", ["compare", folder, other]
    yield "write an environment of your own", ["new", "my_task"]


def _program() -> str:
    """Return how to call us: `make quickstart` leaves its environment off the PATH."""
    called = sys.argv[0]
    return (
        called if Path(called).name == "gym-core" and not shutil.which("gym-core") else "gym-core"
    )


def _change(result: Mapping[str, Any], key: str) -> str:
    if key not in result:
        return ""
    low, high = result[f"{key}_interval"]
    return f"{100 * result[key]:+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]"
