"""How a mix changed from one round to the next, as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table

from gym_core import terminal

Rows = Sequence[Mapping[str, Any]]


def change_table(before: Rows | None, after: Rows) -> Table:
    names = list(dict.fromkeys(name for row in after for name in row["params"]))
    table = Table(*names, "share", box=box.SIMPLE_HEAD)
    for old, new in zip(before or after, after, strict=True):
        pairs = zip(_cells(old, names), _cells(new, names), strict=True)
        table.add_row(*(now if was == now else f"{was} → {now}" for was, now in pairs))
    return table


def _cells(row: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    params = (terminal.printable(str(row["params"].get(name, ""))) for name in names)
    return [*params, f"{row['weight']:.1%}"]
