"""Which changes to a config a stored run can go on with."""

from collections.abc import Iterator, Mapping
from typing import Any

from gym_core.errors import Key, dotted
from gym_core.run.state import RunState

_FREE_TRAINER_KEYS = (
    "steps",
    "save_every",
    "gpus",
    "nodes",
    "micro_batch",
    "generation_batch",
    "max_prompt_tokens",
)
_FREE: set[Key] = {
    ("sample_groups",),
    ("eval", "every"),
    *(("trainer", key) for key in _FREE_TRAINER_KEYS),
}


def conflicts(stored: Mapping[str, Any], given: Mapping[str, Any], state: RunState) -> list[str]:
    """Each change that would make the run a different experiment, in words."""
    free = _FREE | {("curriculum", place, "steps") for place in range(len(given["curriculum"]))}
    found = [
        f"{dotted(key)}: {old!r} -> {new!r}"
        for key, old, new in differences(stored, given)
        if key not in free
    ]
    if found:
        return found
    for position in range(state.position + 1):
        old, new = _steps(stored, position), _steps(given, position)
        if position < state.position and new != old:
            found.append(
                f"curriculum.{position} has finished its {old} steps, so cannot take {new}"
            )
        elif position == state.position and new < min(old, state.stage_step + 1):
            found.append(
                f"curriculum.{position} is at step {state.stage_step}, so cannot end at {new}"
            )
    return found


def differences(old: Any, new: Any, key: Key = ()) -> Iterator[tuple[Key, Any, Any]]:
    """Where two resolved configs differ."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        if old != new:
            yield key, old, new
    elif old.get("kind") != new.get("kind"):
        yield (*key, "kind"), old.get("kind"), new.get("kind")
    else:
        for part in {**old, **new}:
            yield from differences(old.get(part), new.get(part), (*key, part))


def _steps(config: Mapping[str, Any], position: int) -> int:
    return int(config["curriculum"][position]["steps"] or config["trainer"]["steps"])
