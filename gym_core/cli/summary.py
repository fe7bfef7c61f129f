"""What `gym-core train` prints when a run has ended."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.table import Table

from gym_core.cli import terminal
from gym_core.cli.display import accuracy_text, valid_text, windows_text
from gym_core.cli.lines import breakdown_table
from gym_core.errors import commonest
from gym_core.records.rates import has_partial_credit, score_text, with_interval

_LABELS = {None: "before", "imitate": "after warm start", "reinforce": "after RL"}
_MAX_LEVEL_ROWS = 24
_NAMED = 10


def show(summary: Mapping[str, Any]) -> None:
    console, evals = terminal.console(), summary["evals"]
    label = "[simulated: no model was trained] " if summary["simulated"] else ""
    console.say(f"\n{label}Held-out results, with 95% intervals", "bold")
    rates = [("accuracy", accuracy_text, "change")]
    if any(row["valid_rate"] != row["accuracy"] for row in evals):
        rates.append(("valid", valid_text, "valid_change"))
    for title, text, change in rates:
        table = Table("", "step", title, "change, in points", box=box.SIMPLE_HEAD)
        for row in evals:
            table.add_row(_LABELS[row["after"]], str(row["step"]), text(row), _change(row, change))
        console.print(table)
    results = {"held out": evals}
    results |= {id: [row["sets"][id] for row in evals] for id in evals[-1].get("sets", ())}
    if scored := {id: rows for id, rows in results.items() if any(map(has_partial_credit, rows))}:
        table = Table("mean score", *scored, box=box.SIMPLE_HEAD)
        for row, *own in zip(evals, *scored.values(), strict=True):
            table.add_row(_LABELS[row["after"]], *map(score_text, own))
        console.print(table)
    for id, last in evals[-1].get("sets", {}).items():
        sizes = [str(last["samples"])] * (last["samples"] > 1)
        table = Table(id, "accuracy", *(f"pass@{k}" for k in sizes), box=box.SIMPLE_HEAD)
        for row in evals:
            result = row["sets"][id]
            passes = (with_interval(*result["pass_at"][k].values()) for k in sizes)
            table.add_row(_LABELS[row["after"]], accuracy_text(result), *passes)
        console.print(table)
    for id, rows in evals[-1]["breakdown"].items():
        console.print(breakdown_table(f"{id}, at the end", rows))

    cells = [(id, level) for id, levels in evals[-1]["levels"].items() for level in levels]
    if 1 < len(cells) <= _MAX_LEVEL_ROWS:
        table = Table(
            "right answers", *(_LABELS[row["after"]] for row in evals), box=box.SIMPLE_HEAD
        )
        for id, level in cells:
            counts = (row["levels"].get(id, {}).get(level) for row in evals)
            texts = (f"{n['correct']}/{n['rollouts']}" if n else "n/a" for n in counts)
            table.add_row(f"{id}, level {level}", *texts)
        console.print(table)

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
            console.say(f"{name}: {value}")


def _change(result: Mapping[str, Any], key: str) -> str:
    if key not in result:
        return ""
    low, high = result[f"{key}_interval"]
    return f"{100 * result[key]:+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]"
