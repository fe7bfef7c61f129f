"""`gym-core list`."""

from typing import Any

from rich import box
from rich.table import Table

from gym_core import plugins, terminal
from gym_core.cli.output import AsJson, print_json


def list_plugins(as_json: AsJson = False) -> None:
    """List every environment, curriculum, reward and trainer."""
    specs = plugins.specs()
    if as_json:
        print_json([_record(spec) for spec in specs])
        return
    table = Table("name", "kind", "summary", box=box.SIMPLE_HEAD)
    table.columns[0].style = "bold"
    for spec in specs:
        table.add_row(spec.name, spec.kind + ", interactive" * spec.interactive, spec.summary)
    terminal.console().print(table)


def _record(spec: plugins.PluginSpec) -> dict[str, Any]:
    fields = ["name", "kind", "summary"]
    if spec.kind == "environment":
        fields += ["family", "interactive", "max_difficulty"]
    return {field: getattr(spec, field) for field in fields}
