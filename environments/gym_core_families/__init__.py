"""What the built-in families of environments share. It is no plugin, and is not public."""

from collections.abc import Mapping
from typing import Any

from gym_core import PluginSpec


def native_specs(
    package: str, table: Mapping[str, str | tuple[str, int]], **options: Any
) -> list[PluginSpec]:
    """Return a spec for each module in `table`, which gives its summary and any highest level.

    The environment `max_flow` is `MaxFlow` in the module `max_flow` or `max_flow.environment`.
    Unless `options` say otherwise, it is bounded, and its family is named after the package.
    """
    options = {"family": package.removeprefix("gym_core_"), "bounded": True, **options}
    specs = []
    for module, entry in table.items():
        summary, top = (entry, None) if isinstance(entry, str) else entry
        name = module.removesuffix(".environment")
        target = f"{package}.{module}:{name.title().replace('_', '')}"
        specs.append(
            PluginSpec(name, "environment", target, summary, max_difficulty=top, **options)
        )
    return specs


def prefix_specs(package: str, summaries: Mapping[str, str]) -> list[PluginSpec]:
    """Return a spec for each prefix, whose environments a function in the module `specs` lists."""
    return [
        PluginSpec(f"{prefix}/", "environment", f"{package}.specs:{prefix}", summary)
        for prefix, summary in summaries.items()
    ]
