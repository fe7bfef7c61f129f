"""A preflight's findings, on one screen."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.table import Table

from gym_core.cli import terminal
from gym_core.errors import first_few


def show(report: Mapping[str, Any]) -> None:
    console, table = terminal.console(), Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, text in _rows(report):
        table.add_row(name, text)
    console.print(table)
    for note in report["notes"]:
        console.say(f"note: {note}", "yellow")
    if not report["obstacles"]:
        console.say("The preflight found no fault. --rehearse tries the run itself.", "green")


def _rows(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    config = report["config"]
    trainer, tested = config["trainer"], config["eval"]
    if "memory" in report:
        yield "model", str(config["model"])
    yield "environments", first_few([each["id"] for each in config["environments"]], 3) or "none"
    yield "curriculum", ", then ".join(each["kind"] for each in config["curriculum"])
    sizes = "{kind}, {algorithm}, {prompts} prompts × {rollouts} rollouts"
    own = any(each.get("rollouts") for each in config["curriculum"])
    yield "trainer", sizes.format_map(trainer) + ", in the curriculum's own groups and update" * own
    limits = "{max_prompt_tokens:,} tokens of prompt, {max_response_tokens:,} of response"
    yield "limits", limits.format_map(trainer)
    if sets := [*filter(None, [tested["benchmark"]]), *(e["id"] for e in tested["benchmarks"])]:
        yield "benchmarks", first_few(sets, 3)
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
