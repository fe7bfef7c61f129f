"""Where a session stands, as JSON. With the config, this is all that it needs to go on."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from gym_core.config.plan import Scope
from gym_core.contracts.dataset import Dataset
from gym_core.contracts.rollout import Request, task_of
from gym_core.errors import InputError, under
from gym_core.problems.choosing import is_crowded
from gym_core.problems.held_out import HeldOut
from gym_core.problems.requests import as_stored
from gym_core.problems.trained import Trained
from gym_core.records.reader import StoredRun
from gym_core.validation import explained

FORMAT = 2


@dataclass
class SessionState:
    step: int = 0
    stage: int = 0
    stage_step: int = 0
    position: int = 0
    """Which curriculum of the config's list is running."""
    first_draw: int = 0
    """The id of that curriculum's first request."""
    tokens: int = 0
    drawn: dict[str, int] = field(default_factory=dict)
    """How many tasks each environment has given: its next task's index."""
    curriculum: dict[str, Any] | None = None
    reward: Any = None
    caps: dict[str, int] = field(default_factory=dict)
    """For some environments, the last level whose prompts fit."""
    unmade: list[int] = field(default_factory=list)
    """The seeds of the tasks, outside RL, on which a generator failed."""
    errors: dict[str, int] = field(default_factory=dict)
    """For each environment, how many groups have had an error."""
    errors_in_a_row: dict[str, int] = field(default_factory=dict)
    recent: list[list[int]] = field(default_factory=list)
    """For each of the last steps, its groups with an error, and all of its groups."""
    dealt: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each data set and level, how many rows have been dealt."""
    data: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each data set that is trained on: its `rows`, their `digest`, and those `left_out`."""
    carried: list[dict[str, Any]] = field(default_factory=list)
    """The tasks that are drawn and not yet recorded, each with its request's `id`."""
    trained: str = ""
    """The text of `Trained`, as it was at the last save."""
    unrecorded: list[str] = field(default_factory=list)
    """The generated environments that were trained on before that record was kept."""
    round: int = 0
    """How many stages the running curriculum has finished."""
    evaluation_due: bool = False
    """Whether the run stopped between a step and its evaluation."""
    prompt_limit: int = 0
    """The `max_prompt_tokens` under which the caps were set."""
    left_out: list[int] | None = None
    """The seeds of the held-out requests that did not fit at the start."""
    non_finite_steps: int = 0
    """How many steps in a row have had a gradient that was not finite."""
    steps_without_signal: int = 0
    """How many steps in a row, of this stage, have made no update."""
    hints: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What `Hints` knows of each environment."""


def restored(
    given: Mapping[str, Any] | None, scope: Scope, folder: StoredRun | None
) -> SessionState:
    """Read what `Session.state` gave, or start a new state."""
    if given is None:
        return SessionState()
    if not isinstance(given, Mapping) or not given.keys() >= {"format", "of", "state"}:
        raise InputError("is not what a session's state() gave", ("state",))
    if given["format"] not in (1, FORMAT):
        reason = f"has format {given['format']}, and this gym-core reads {FORMAT}; upgrade gym-core"
        raise InputError(reason, ("state",))
    if given["of"] != (outline := scope.outline):
        reason = f"is of a session with {given['of']!s:.300}, and this config has {outline!s:.300}"
        raise InputError(reason, ("state",))
    with under("state"):
        return read_state(given["state"], scope, folder)


def read_state(saved: Mapping[str, Any], scope: Scope, folder: StoredRun | None) -> SessionState:
    """Copy a saved state, and give one of format 1 the record of training that it lacks."""
    with explained():
        state = TypeAdapter(SessionState).validate_json(json.dumps(saved))
    if saved and "trained" not in saved:
        state.trained = str(_presumed_trained(state, HeldOut(scope, Trained()), folder))
        entries = ((folder and folder.stored_config()) or {}).get("environments")
        ids = [entry["id"] for entry in entries] if entries else scope.environments
        state.unrecorded = [id for id in ids if id not in state.data]
        state.caps = {}  # a long reply could lower one. A long prompt sets it again at once
    return state


def _presumed_trained(state: SessionState, held_out: HeldOut, folder: StoredRun | None) -> Trained:
    """Presume that every row was trained on but the held-out ones, and all of a crowded level."""
    scope, trained, tested = held_out.scope, Trained(), list[Request]()
    for index, line in enumerate(stored := folder.held_out() if folder else []):
        with suppress(InputError, KeyError):  # the environment is gone, or has changed
            tested.append(as_stored(scope, line, index))
    keys = {key for each in tested for key in held_out.aliases(each)} if stored else held_out.keys
    digests, streams = {each["digest"] for each in state.data.values()}, held_out.streams
    for id, environment in scope.all_environments.items():
        if isinstance(environment, Dataset):
            if digests and (id in state.data or environment.table.digest in digests):
                trained.add(key for key in environment.table.keys if key not in keys)
        elif id in state.drawn:
            own = [each for each in tested if task_of(each).environment == id]
            for level in {task_of(each).level or 0 for each in own}:
                if level <= environment.highest_level and is_crowded(streams, id, level, keys):
                    trained.add(held_out.key(each) for each in own if task_of(each).level == level)
    return trained
