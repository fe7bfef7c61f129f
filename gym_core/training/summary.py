"""A finished run in a few figures."""

from collections.abc import Mapping
from typing import Any

from gym_core.config.source import REHEARSAL
from gym_core.records.changes import Changes
from gym_core.records.cost import Spent
from gym_core.records.writer import RunFolder
from gym_core.training.state import SessionState

_FIGURES = (
    *("step", "accuracy", "interval", "valid_rate", "valid_interval", "problems", "errors"),
    *("levels", "breakdown"),
)
_BEFORE = -1


def summarise(folder: RunFolder, state: SessionState, *, simulated: bool = False) -> dict[str, Any]:
    last_evals: dict[int, dict[str, Any]] = {}
    kinds: dict[int, str] = {}
    windows: Mapping[str, Any] = {}
    skipped = non_finite = 0
    spent = Spent()
    for event in folder.events():
        spent.add(event)
        if event["event"] == "eval":
            last_evals[event["stage"] if last_evals else _BEFORE] = event
        elif event["event"] == "step":
            kinds[event["stage"]] = event["kind"]
            windows = event.get("envs", windows)
            skipped += "skipped" in event
            non_finite += event.get("non_finite_updates", 0)

    evals: list[dict[str, Any]] = []
    for stage, event in last_evals.items():
        row = {"after": kinds.get(stage), **{name: event[name] for name in _FIGURES}}
        row |= {name: event[name] for name in ("score", "score_interval", "sets") if name in event}
        if evals:
            row |= Changes(folder, evals[-1]["step"], event["step"]).fields()
        evals.append(row)
    return {
        "run": str(folder.path),
        **({"parent": parent} if (parent := folder.parent) else {}),
        "simulated": simulated,
        **({REHEARSAL: True} if folder.rehearsal else {}),
        "model": str(folder.model) if folder.model.exists() else None,
        "steps": evals[-1]["step"],
        "skipped_steps": skipped,
        **({"non_finite_updates": non_finite} if non_finite else {}),
        "tokens": spent.totals["tokens"],
        **({"flops": spent.totals["flops"]} if spent.totals.get("flops") else {}),
        "accuracy": evals[-1]["accuracy"],
        "envs": windows,
        "caps": state.caps,
        "errors": state.errors,
        **({"data": state.data} if state.data else {}),
        "evals": evals,
    }
