"""A preflight's findings, on one screen."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.table import Table

from gym_core.cli import terminal

_NAMED = 3


def show(report: Mapping[str, Any]) -> None:
    console, table = terminal.console(), Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, text in _rows(report):
        table.add_row(name, terminal.printable(text))
    console.print(table)
    for note in report["notes"]:
        console.print(terminal.printable(f"note: {note}"), style="yellow", soft_wrap=True)
    if not report["obstacles"]:
        console.print(
            "The preflight found no fault. --rehearse tries the run itself.", style="green"
        )


def _rows(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    config = report["config"]
    trainer, tested = config["trainer"], config["eval"]
    if "memory" in report:
        yield "model", str(config["model"])
    yield "environments", _listed([each["id"] for each in config["environments"]])
    yield "curriculum", ", then ".join(each["kind"] for each in config["curriculum"])
    yield (
        "trainer",
        "{kind}, {algorithm}, {prompts} prompts × {rollouts} rollouts".format_map(trainer),
    )
    limits = "{max_prompt_tokens:,} tokens of prompt, {max_response_tokens:,} of response"
    yield "limits", limits.format_map(trainer)
    if sets := [*filter(None, [tested["benchmark"]]), *(e["id"] for e in tested["benchmarks"])]:
        yield "benchmarks", _listed(sets)
    if parent := report.get("parent"):
        changes = "; ".join(parent["changes"]) or "no change"
        yield "branch of", f"{parent['run']}@{parent['step']}, with {changes}"
    yield "folder", report["folder"]
    if "peak_gib" in (memory := report.get("memory", {})):
        yield "memory", "about {peak_gib:,.1f} GiB of {of}".format_map(memory)
    if disk := report.get("disk"):
        text = "about {peak_gib:,.1f} GiB, of {free_gib:,.0f} free. A checkpoint takes "
        yield "disk", f"{text.format_map(disk)}{disk['checkpoint_gib']:,.1f}"
    if most := report.get("at_most"):
        yield "training", "at most {training_tokens:,} tokens, in {steps:,} steps".format_map(most)
        text = "at most {evaluation_tokens:,} tokens, in {evaluations:,} evaluations"
        yield "evaluation", text.format_map(most)


def _listed(ids: list[str]) -> str:
    more = f", and {len(ids) - _NAMED} more" if ids[_NAMED:] else ""
    return ", ".join(ids[:_NAMED]) + more or "none"
