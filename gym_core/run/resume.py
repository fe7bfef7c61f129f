"""Which changes to a config a stored run can go on with."""

from collections.abc import Iterator, Mapping
from typing import Any

from gym_core.config.plan import Plan, resolve
from gym_core.config.source import STAMPS
from gym_core.errors import InputError, Key, dotted
from gym_core.run.state import RunState

_FREE: set[Key] = {("sample_groups",), ("eval", "every")}


def with_todays_defaults(stored: Mapping[str, Any], plan: Plan) -> Mapping[str, Any]:
    """A stored config with the keys that later versions have added."""
    # Plugin files may move, and only those that the user names now are imported.
    data = {key: value for key, value in stored.items() if key not in STAMPS}
    data["plugins"] = plan.config.plugins
    try:
        return resolve(data).config.model_dump(mode="json")
    except InputError:  # it names what is gone, which the differences will show
        return data


def conflicts(stored: Mapping[str, Any], plan: Plan, state: RunState) -> list[str]:
    """Each change that would make the run a different experiment, in words."""
    given = plan.config.model_dump(mode="json")
    found = [
        f"{dotted(key)}: {old!r} -> {new!r}"
        for key, old, new in differences(stored, given)
        if not _may_change(plan, key)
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


def _may_change(plan: Plan, key: Key) -> bool:
    match key:
        case ("trainer", *inner) if inner:
            return plan.trainer_settings.may_change(tuple(inner))
        case ("curriculum", int(place), *inner) if inner:
            return bool(plan.curricula[place].settings.may_change(tuple(inner)))
    return key in _FREE


def _steps(config: Mapping[str, Any], position: int) -> int:
    return int(config["curriculum"][position]["steps"] or config["trainer"]["steps"])
