"""The config with which a stored run goes on, and the changes that it cannot take."""

import reprlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from gym_core.config.plan import Plan, resolve
from gym_core.config.schema import EnvironmentEntry
from gym_core.config.source import STAMPS
from gym_core.contracts.settings import Settings
from gym_core.errors import InputError, Key, dotted, first_few
from gym_core.records.checkpoints import last_saved
from gym_core.records.reader import CONFIG, differences
from gym_core.records.writer import RunFolder
from gym_core.training.state import SessionState

_FREE: set[Key] = {("sample_groups",), ("eval", "every"), ("plugins",), ("limits",), ("logging",)}
_MAX_SHOWN = 20
_SHORT = reprlib.Repr()
_SHORT.maxstring = 200
Dump = dict[str, Any]
Taken = Iterator[tuple[Key, Any]]


def resumed(folder: RunFolder, plan: Plan, written: Mapping[str, Any]) -> tuple[Plan, str, bool]:
    """Return the plan to go on with, the stored values in it, and whether it is unchanged."""
    stored = {k: v for k, v in (folder.stored_config() or {}).items() if k not in STAMPS}
    if not stored:
        raise InputError(f"{folder.path} has a checkpoint, and has lost its {CONFIG}")
    given = plan.config.model_dump(mode="json")
    kept = [
        f"{dotted(key)}={_SHORT.repr(value)}"
        for key, value in inherit(plan, written, given, stored)
    ]
    if changes := conflicts(stored, given, plan, SessionState(**last_saved(folder)["state"])):
        raise InputError(
            f"{folder.path} holds a run with another config. `{folder.command}` resumes it as it "
            "was. Or undo these changes, or choose a new folder with --out:\n  "
            + first_few(changes, _MAX_SHOWN, "\n  ")
        )
    return resolve(given) if kept else plan, first_few(kept, _MAX_SHOWN), stored == given


def conflicts(
    stored: Mapping[str, Any], given: Mapping[str, Any], plan: Plan, state: SessionState
) -> list[str]:
    """Describe each change that would make the run a different experiment."""
    found = [
        f"{dotted(key)}: {change_in_words(key, old, new)}"
        for key, old, new in differences(stored, given)
        if not _may_change(plan, given, key)
    ]
    if found:
        return found
    for position in range(state.position + 1):
        name, old, new = f"curriculum.{position}", _steps(stored, position), _steps(given, position)
        if position < state.position and new != old:
            found.append(f"{name} has finished its {old} steps, so cannot take {new}")
        elif position == state.position and new < min(old, state.stage_step + 1):
            found.append(f"{name} is at step {state.stage_step}, so cannot end at {new}")
    return found


def _may_change(plan: Plan, given: Mapping[str, Any], key: Key) -> bool:
    match key:
        case ("trainer", *inner) if inner:
            return plan.trainer_settings.may_change(tuple(inner))
        case ("curriculum", int(place), *inner) if inner:
            return bool(plan.curricula[place].settings.may_change(tuple(inner)))
        case ("reward", *inner) if inner:
            return bool(plan.reward.settings.may_change(tuple(inner)))
        case ("environments", int(place), *inner):
            return _entry_may_change(plan, given["environments"][place], inner)
        case ("eval", "environments" | "benchmarks" as name, int(place), *inner):
            return _entry_may_change(plan, given["eval"][name][place], inner)
    return key[:1] in _FREE or key[:2] in _FREE


def _entry_may_change(plan: Plan, entry: Mapping[str, Any], key: list[str | int]) -> bool:
    if key[:1] == ["settings"] and key[1:]:
        return bool(plan.all_environments[entry["id"]].settings.may_change(tuple(key[1:])))
    return key[:1] in (["allow"], ["sandbox"]) or key in (
        ["agent", "concurrency"],
        ["agent", "seconds"],
    )


def change_in_words(key: Key, old: Any, new: Any) -> str:
    if key[-1] == "environments" and old and new:
        before, after = ({entry["id"] for entry in side} for side in (old, new))
        added = [f"adds {id}" for id in sorted(after - before)]
        return first_few(added + [f"drops {id}" for id in sorted(before - after)], _MAX_SHOWN)
    return f"{_SHORT.repr(old)} -> {_SHORT.repr(new)}"


def _steps(config: Mapping[str, Any], position: int) -> int:
    return int(config["curriculum"][position]["steps"] or config["trainer"]["steps"])


def inherit(plan: Plan, written: Mapping[str, Any], given: Dump, stored: Dump) -> Taken:
    """Fill `given` in from `stored`, and `stored` with the keys that later versions have added.

    Yields the values that differ from today's defaults. A run folder alone never makes a file be
    imported, model text be run or metrics be sent: `plugins`, `allow`, `sandbox` and `logging` are
    not taken.
    """
    config = plan.config
    stored.setdefault("hints", False)  # a run from before hints goes on without them
    if "reward" not in written and given["reward"] != stored["reward"]:
        given["reward"] = stored["reward"]
        yield ("reward",), stored["reward"]
    yield from _fields(config, given, stored, (), own=("plugins", "reward", "logging"))
    trainer = plan.trainer_settings
    yield from _block(trainer, given["trainer"], stored["trainer"], ("trainer",), trainer.placement)
    yield from _block(plan.reward.settings, given["reward"], stored["reward"], ("reward",))
    blocks = zip(plan.curricula, given["curriculum"], stored["curriculum"], strict=False)
    for place, (curriculum, new, old) in enumerate(blocks):
        yield from _block(curriculum.settings, new, old, ("curriculum", place))
    yield from _entries(plan, config.environments, given, stored, ("environments",))
    for name in ("environments", "benchmarks"):
        entries = getattr(config.eval, name) or ()
        yield from _entries(plan, entries, given["eval"], stored["eval"], ("eval", name))


def _entries(
    plan: Plan, entries: Sequence[EnvironmentEntry], given: Dump, stored: Dump, above: Key
) -> Taken:
    name = str(above[-1])
    sides = zip(entries, given[name] or (), stored.get(name) or (), strict=False)
    for place, (entry, new, old) in enumerate(sides):
        if (new["name"], new["id"]) == (old["name"], old["id"]):
            key, settings = (*above, place), plan.all_environments[new["id"]].settings
            yield from _fields(entry, new, old, key, own=("allow", "sandbox"))
            # Such a setting says where things are on this machine, which the stored one may not.
            free = [name for name in new["settings"] if settings.may_change((name,))]
            yield from _fields(settings, new["settings"], old["settings"], (*key, "settings"), free)


def _block(
    settings: Settings, given: Dump, stored: Dump, key: Key, own: Collection[str] = ()
) -> Taken:
    if given["kind"] == stored["kind"]:
        yield from _fields(settings, given, stored, key, own)


def _fields(
    model: Settings, given: Dump, stored: Dump, key: Key, own: Collection[str] = ()
) -> Taken:
    for name, field in type(model).model_fields.items():
        if name not in given:
            continue
        value, stated = getattr(model, name), name in model.model_fields_set
        if name not in stored and not (stated or field.default_factory or value == field.default):
            stored[name] = field.default  # a curriculum chose the value, which it did not do then
        if name not in stored:
            default = field.get_default(call_default_factory=True, validated_data={})
            changed = stated and not field.is_required()
            stored[name] = to_jsonable_python(default) if changed else given[name]
        elif name in own:
            continue
        elif isinstance(value, Settings) and isinstance(stored[name], dict):
            yield from _fields(value, given[name], stored[name], (*key, name))
        elif not stated and given[name] != stored[name]:
            given[name] = stored[name]
            yield (*key, name), stored[name]
