"""A new run that starts from another's checkpoint, under any config that its weights fit."""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gym_core.config.plan import Plan
from gym_core.config.source import STAMPS
from gym_core.contracts.curriculum import Curriculum
from gym_core.contracts.dataset import Dataset
from gym_core.errors import InputError, Key, dotted, under
from gym_core.records.checkpoints import Checkpoint, Reference
from gym_core.records.reader import StoredRun, differences
from gym_core.records.writer import RunFolder
from gym_core.training.continuity import deciding
from gym_core.training.resume import change_in_words
from gym_core.training.state import SessionState, read_state

log = logging.getLogger(__name__)

Dump = Mapping[str, Any]


class Branch:
    """The state with which a branch starts. It only reads the parent, which may be training."""

    def __init__(self, parent: Checkpoint, plan: Plan) -> None:
        self.parent, self._plan = parent, plan
        self._old = {key: value for key, value in parent.run.config.items() if key not in STAMPS}
        self._new = plan.config.model_dump(mode="json")
        for key in ("kind", "lora"):
            if (old := self._old["trainer"][key]) != self._new["trainer"][key]:
                raise InputError(
                    f"must stay {old}, to read the weights of {parent}. To change it, run "
                    f"`gym-core export {parent} --out DIR`, and start a run with that `model`",
                    ("trainer", key),
                )
        self.state = self._state()

    @property
    def record(self) -> dict[str, Any]:
        """What the child stores of its parent."""
        changes = (
            f"{dotted(key)}: {change_in_words(key, old, new)}"
            for key, old, new in differences(self._old, self._new)
            if _has(self._old, key)  # or else a later version added the key
        )
        return {"run": str(self.parent.run.path), "step": self.parent.step, "changes": [*changes]}

    def found(self, folder: RunFolder, state: Mapping[str, Any], *, evaluations: bool) -> None:
        """Make the folder that of a run stopped here, with or without the parent's evaluations."""
        folder.copy_history(self.parent, self._plan.all_environments, evaluations=evaluations)
        if self._keeps_curriculum and (self.parent.path / "curriculum").exists():
            shutil.copytree(self.parent.path / "curriculum", folder.curriculum, dirs_exist_ok=True)
        folder.save(state, (self.parent.path / "trainer").replace)

    def _state(self) -> SessionState:
        old, new = self._old, self._new
        state = read_state(self.parent.saved["state"], self._plan, self.parent.run)
        before, after = _entries(old["environments"]), _entries(new["environments"])
        for id, known in list(state.data.items()):
            dataset = self._plan.environments.get(id)
            if not (isinstance(dataset, Dataset) and dataset.table.digest == known["digest"]):
                before[id] = None  # other rows, so a new epoch
                state.dealt.pop(id, None)
                del state.data[id]
        alike = {id for id in after if after[id] == before.get(id)}
        state.caps = {id: cap for id, cap in state.caps.items() if id in alike}
        for counts in (state.errors, state.errors_in_a_row):
            for id in counts.keys() - self._plan.all_environments.keys():
                del counts[id]
        state.hints = {id: known for id, known in state.hints.items() if id in alike}
        state.steps_without_signal = 0
        if before != after:
            state.recent = []
        if old["reward"]["kind"] != new["reward"]["kind"]:
            state.reward = None

        block, kinds = old["curriculum"][state.position], [b["kind"] for b in new["curriculum"]]
        places = [place for place, kind in enumerate(kinds) if kind == block["kind"]]
        self._keeps_curriculum = bool(places)
        if state.carried and (before != after or not places):
            log.warning("the branch drops its parent's %d unfinished groups", len(state.carried))
            state.carried = []
        state.position = min(places or range(len(kinds)), key=lambda p: abs(p - state.position))
        curriculum = self._plan.curricula[state.position]
        if not places:
            self._swap_curriculum(state, curriculum)
            return state
        changes = differences(block, new["curriculum"][state.position])
        reset = any(_has(block, k) and not curriculum.settings.may_change(k) for k, _, _ in changes)
        if reset or list(before.items()) != list(after.items()):
            with under("curriculum", state.position):
                curriculum.inherit(state.curriculum or {}, list(before))
            state.curriculum = curriculum.state
        return state

    def _swap_curriculum(self, state: SessionState, curriculum: Curriculum) -> None:
        """Let a curriculum that only draws tasks take over an RL stage. Others begin their own."""
        state.curriculum, state.round = curriculum.state, 0
        steps = (event for event in self.parent.run.events() if event["event"] == "step")
        kind = next((event["kind"] for event in steps if event["step"] == state.step), None)
        if kind != "reinforce" or type(curriculum).next_stage is not Curriculum.next_stage:
            state.stage, state.stage_step = state.stage + 1, 0


def check_apart(origin: Reference, folder: Path) -> None:
    if folder.resolve().is_relative_to(origin.run.resolve()):
        raise InputError(f"a branch never writes to {origin.run}; choose a new folder with --out")


def check_origin(origin: Reference, folder: StoredRun) -> None:
    """Refuse a folder that holds anything but this branch. Its parent need not exist any more."""
    parent = folder.parent
    if not (
        parent
        and Path(parent["run"]).resolve() == origin.run.resolve()
        and origin.which in ("last", "best", str(parent["step"]))
    ):
        was = f"a branch of {parent['run']}@{parent['step']}" if parent else "another run"
        raise InputError(f"{folder.path} holds {was}; choose a new folder with --out")


def _entries(entries: list[Dump]) -> dict[str, Any]:
    return {entry["id"]: deciding(entry) for entry in entries}


def _has(data: Any, key: Key) -> bool:
    """Whether the stored config knew the key. Params and overrides are the user's, so all count."""
    for part in key[:-1]:
        data = data[part]
    return not isinstance(data, Mapping) or key[-1] in data or key[-2:-1] in _OPEN


_OPEN = (("params",), ("overrides",), ("template_kwargs",))
