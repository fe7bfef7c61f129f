"""What a finished run achieved: accuracy before training and after each stage."""

from collections.abc import Mapping
from typing import Any

from gym_core.config.plan import Plan
from gym_core.contracts.verdict import VALID
from gym_core.intervals import change_interval
from gym_core.run.folder import RunFolder
from gym_core.run.state import RunState

_FIGURES = (
    "step",
    "accuracy",
    "interval",
    "valid_rate",
    "valid_interval",
    "problems",
    "errors",
    "levels",
    "breakdown",
)


def summarise(plan: Plan, folder: RunFolder, state: RunState) -> dict[str, Any]:
    last_evals: dict[int, dict[str, Any]] = {}
    kinds: dict[int, str] = {}
    windows: Mapping[str, Any] = {}
    tokens = skipped = non_finite = 0
    for event in folder.events():
        if event["event"] == "eval":
            last_evals[event["stage"] if event["step"] else -1] = event
        elif event["event"] == "step":
            kinds[event["stage"]] = event["kind"]
            tokens, windows = event.get("tokens", tokens), event.get("envs", windows)
            skipped += "skipped" in event
            non_finite += event.get("non_finite_updates", 0)

    evals: list[dict[str, Any]] = []
    for stage, event in last_evals.items():
        row = {"after": kinds.get(stage), **{name: event[name] for name in _FIGURES}}
        if evals:
            row |= _change(folder, evals[-1]["step"], event["step"])
        evals.append(row)
    return {
        "run": str(folder.path),
        "simulated": plan.trainer.simulated,
        "model": str(folder.model) if folder.model.exists() else None,
        "steps": evals[-1]["step"],
        "skipped_steps": skipped,
        **({"non_finite_updates": non_finite} if non_finite else {}),
        "tokens": tokens,
        "accuracy": evals[-1]["accuracy"],
        "envs": windows,
        "caps": state.caps,
        "errors": state.errors,
        "evals": evals,
    }


def _change(folder: RunFolder, before: int, after: int) -> dict[str, Any]:
    """The change in accuracy and in the valid rate, paired by problem."""
    was = {_problem(line): line["status"] for line in folder.read_eval(before)}
    both = ((was.get(_problem(line), "error"), line["status"]) for line in folder.read_eval(after))
    pairs = [pair for pair in both if "error" not in pair]
    if not pairs:
        return {}
    changes: dict[str, Any] = {}
    for name, counted in (("change", ("correct",)), ("valid_change", VALID)):
        moves = [(new in counted) - (old in counted) for old, new in pairs]
        interval = change_interval(moves.count(1), moves.count(-1), len(moves))
        changes |= {name: sum(moves) / len(moves), f"{name}_interval": list(interval)}
    return changes


def _problem(line: Mapping[str, Any]) -> int:
    return hash((line["id"], line["seed"], line["prompt"]))
