"""An evaluation's summary, as tables for people."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table

from gym_core import terminal
from gym_core.run.display import accuracy_text, valid_text, with_interval

Row = Mapping[str, Any]
_MAX_DETAILED = 5  # with more environments than this, each gets one row


def show(summary: Row) -> None:
    console, environments = terminal.console(), summary["environments"]
    name = "[simulated: no model was asked]" if summary["simulated"] else summary["model"]
    console.print(
        terminal.printable(f"{name} at {_temperature(summary['temperature'])}, with 95% intervals"),
        style="bold",
        soft_wrap=True,
    )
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
    console.print(
        f"{summary['responses']:,} responses, {summary['cut_off']:,} of them cut off, are in "
        f"{summary['folder']}",
        soft_wrap=True,
    )


def _details(id: str, results: Row, samples: int) -> Iterator[Table]:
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


def _rates(title: str, rows: Sequence[tuple[str, Row]], samples: int) -> Table:
    columns = {"problems": lambda row: str(row["problems"]), "accuracy": accuracy_text}
    if any(row["valid_rate"] != row["accuracy"] for _, row in rows):
        columns["valid"] = valid_text
    if samples > 1:
        columns[f"pass@{samples}"] = lambda row: with_interval(
            *row["pass_at"][str(samples)].values()
        )
    table = Table(title, *columns, box=box.SIMPLE_HEAD, collapse_padding=True)
    for label, row in rows:
        table.add_row(label, *(text(row) for text in columns.values()))
    return table


def _crossed(results: Row) -> Table:
    """For MAPF, the table of "From Trainee to Trainer": agents across, and sizes down."""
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


def _pair(row: Row | None) -> str:
    if not (row and row["problems"]):
        return ""
    return f"{100 * row['valid_rate']:.2f} / {100 * row['accuracy']:.2f}"


def _label(where: Row) -> str:
    return terminal.printable(", ".join(f"{knob} {value}" for knob, value in where.items()))


def _temperature(value: float | None) -> str:
    return "the server's own temperature" if value is None else f"temperature {value:g}"
