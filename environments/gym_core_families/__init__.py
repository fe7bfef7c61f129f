"""What the built-in families of environments share. It is no plugin, and is not public."""

from collections.abc import Mapping

from gym_core import PluginSpec


def bounded_specs(package: str, summaries: Mapping[str, str]) -> list[PluginSpec]:
    """For a family that has `max_flow` as `MaxFlow` in `max_flow.py`, and so on."""
    return [
        PluginSpec(
            name,
            "environment",
            f"{package}.{name}:{name.title().replace('_', '')}",
            summary,
            family=package.removeprefix("gym_core_"),
            bounded=True,
        )
        for name, summary in summaries.items()
    ]
