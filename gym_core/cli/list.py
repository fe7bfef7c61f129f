"""`gym-core list`. It imports no contract and no plugin's code, and so starts quickly."""

from itertools import groupby
from typing import Annotated, Any

import typer

from gym_core.cli import terminal
from gym_core.cli.arguments import AsJson
from gym_core.cli.terminal import print_json
from gym_core.config.examples import described, examples
from gym_core.plugins import registry


def command(
    everything: Annotated[
        bool, typer.Option("--all", help="Add the bridged environments, with check's verdicts.")
    ] = False,
    only_examples: Annotated[
        bool, typer.Option("--examples", help="List only the example configs.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List every environment, curriculum, reward and trainer, and the example configs."""
    if only_examples:
        _show_examples(as_json)
        return
    specs = registry.specs(prefixed=everything)
    if as_json:
        print_json([_record(spec) for spec in specs])
        return
    console = terminal.console()
    for (_, _, title), section in groupby(sorted(specs, key=_section), _section):
        names, summaries = zip(*((spec.name, _summary(spec)) for spec in section), strict=True)
        width = max(map(len, names))
        lines = (f"  {name:<{width}}  {text}" for name, text in zip(names, summaries, strict=True))
        console.print(terminal.printable(title), style="bold")
        console.out(terminal.printable("\n".join(lines)) + "\n")
    _show_examples(as_json=False)
    if not everything and (prefixes := sorted(registry.claims().prefixes)):
        console.print(f"--all adds the environments under {', '.join(prefixes)}")


def _show_examples(as_json: bool) -> None:
    every = {name: (path, *described(path)) for name, path in examples().items()}
    if as_json:
        print_json(
            [
                {"name": name, "summary": summary, "needs": needs, "path": str(path)}
                for name, (path, summary, needs) in every.items()
            ]
        )
        return
    console, width = terminal.console(), max(map(len, every))
    console.print("examples, for `gym-core train NAME`", style="bold")
    for name, (_, summary, needs) in every.items():
        console.out(f"  {name:<{width}}  {summary}")
        if needs:
            console.out(f"  {'':<{width}}  Needs {needs}.", style="dim")
    console.out()


def _section(spec: registry.PluginSpec) -> tuple[int, bool, str]:
    title = f"{spec.kind}: {spec.family}" if spec.family else spec.kind
    return registry.KINDS.index(spec.kind), "/" in spec.name, title


def _summary(spec: registry.PluginSpec) -> str:
    notes = ["Interactive."] * spec.interactive
    if spec.faults:
        notes.append(f"Fails check: {', '.join(spec.faults)}.")
        if spec.sound_levels:
            low, high = spec.sound_levels
            notes.append(f"Sound from level {low}{f' to {high}' * (high < 1000)}.")
    if spec.checked is False and (spec.sound_levels or not spec.faults):
        notes.append("Unchecked.")
    return " ".join([spec.summary, *notes])


def _record(spec: registry.PluginSpec) -> dict[str, Any]:
    fields = ["name", "kind", "summary"]
    if spec.kind == "environment":
        fields += ["family", "interactive", "max_difficulty"]
    if spec.checked is not None:
        fields += ["checked", "faults", "sound_levels", "suites"]
    return {field: getattr(spec, field) for field in fields}
