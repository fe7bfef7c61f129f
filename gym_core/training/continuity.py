"""Go on from a stored run: keep its held-out problems, and find whether its curve still holds.

A resume, a branch and an `OutsideRun` all do this. A curve holds while its problems, its sampling
and its graders stay the same.
"""

import logging
import platform
import shlex
import sys
from collections.abc import Collection, Mapping
from importlib.metadata import version
from itertools import islice
from typing import Any

from gym_core.config.plan import Scope
from gym_core.contracts.dataset import Dataset
from gym_core.contracts.rollout import task_of
from gym_core.episodes.starting import is_pure
from gym_core.errors import InputError, first_few
from gym_core.plugins.digests import code_digest
from gym_core.problems.held_out import HeldOut
from gym_core.problems.requests import as_stored
from gym_core.records.reader import HELD_OUT, StoredRun, differences, lines
from gym_core.training.scoring import graded_again
from gym_core.training.state import SessionState

log = logging.getLogger(__name__)

Dump = Mapping[str, Any]
_RECORDED = ("torch", "transformers", "peft", "verl", "ray", "vllm")
_GRADED_AT_ONCE = 256


def stamps_of(scope: Scope) -> dict[str, Any]:
    """Return what a run folder records of the packages, the rows and the graders' code."""
    packages = {name: version(name) for name in ("gym-core", *filter(sys.modules.get, _RECORDED))}
    every = scope.all_environments.items()
    read = [(id, each) for id, each in every if isinstance(each, Dataset) and "table" in vars(each)]
    return {
        "versions": {"python": platform.python_version(), **packages},
        "digests": {
            "rows": {id: dataset.table.digest for id, dataset in read},
            "code": {id: digest for id, each in every if (digest := code_digest(each))},
        },
    }


def carry_over(
    earlier: StoredRun, held_out: HeldOut, state: SessionState, *, resuming: bool
) -> bool:
    """Keep the problems of the environments that are tested as before. Say if the curve holds.

    When `resuming`, the config is known to be the same, and the stored problems must be kept.
    """
    scope, old = held_out.scope, earlier.stored_config() or {}
    new, stored = scope.config.model_dump(mode="json"), earlier.held_out()
    before, after, has = _tested(old), _tested(new), {line["id"] for line in stored}
    alike = {
        id for id in after if resuming or _alike(id, before.get(id), after[id], earlier, scope)
    }
    if unknown := sorted({*state.unrecorded} & {*after} - alike):
        if not has >= {*unknown}:
            raise InputError(
                f"{earlier.path} kept no record of what it trained on in {first_few(unknown)}, so "
                "nothing there can be held out. Evaluate on other environments"
            )
        log.warning(
            "%s kept no record of what it trained on, so %s keeps its held-out problems",
            earlier.path,
            first_few(unknown),
        )
    try:
        if not stored and (resuming or earlier.scores()):
            raise InputError(f"{earlier.path} has lost them, with its {HELD_OUT}")
        kept = [id for id in after if id in has and (id in alike or id in unknown)]
        held_out.keep(stored, state.left_out or (), kept)
    except InputError as error:
        if resuming:
            raise InputError(
                f"the stored held-out problems no longer load ({error}). Undo that, or go on with "
                f"new ones: --from {shlex.quote(str(earlier.path))} --out NEW"
            ) from None
        log.warning("the run gets held-out problems of its own: %s", error)
        alike = set()
    same = alike == {*before} == {*after} and (resuming or _sampling(old) == _sampling(new))
    if same and stored:  # none of them has turned out to be trained on
        now = (*held_out.problems, *(held_out.benchmarks if has & {*scope.benchmarks} else ()))
        same = sum(task_of(each).environment in has for each in now) >= len(stored)
    if not same:
        state.left_out = None
    holds = same and _graded_alike(earlier, scope, {*after})
    state.evaluation_due |= not holds
    return holds


def _graded_alike(earlier: StoredRun, scope: Scope, ids: Collection[str]) -> bool:
    """Where a grader's code may have changed, grade every stored evaluation again and compare."""
    old, new = earlier.stored_config() or {}, stamps_of(scope)
    before, after = old.get("digests", {}).get("code"), new["digests"]["code"]
    upgraded = before is None or old["versions"]["gym-core"] != new["versions"]["gym-core"]
    edited = {id for id in ids if before is not None and before.get(id) != after.get(id)}
    every = scope.all_environments
    simulated = {id for id in ids if every[id].in_steps and not is_pure(every[id])}
    simulated |= {id for id in ids if every[id].waits_to_verify}  # nor is a judge asked again
    changed, suspects = edited & simulated, {*(ids if upgraded else edited)} - simulated
    logged = (line for file in earlier.every_result() for line in lines(file)) if suspects else ()
    graded = (line for line in logged if line["id"] in suspects and line["status"] != "error")
    while not changed and (batch := list(islice(graded, _GRADED_AT_ONCE))):
        verdicts = graded_again(scope, [(as_stored(scope, line, 0), line) for line in batch])
        pairs = zip(batch, verdicts, strict=True)
        changed = {
            line["id"] for line, now in pairs if now and now.status not in (line["status"], "error")
        }
    if changed:
        log.warning(
            "%s is graded otherwise than before, so the curve starts anew here",
            first_few(sorted(changed)),
        )
    return not changed


def _tested(config: Dump) -> dict[str, Dump]:
    """Return what decides each tested environment's problems, by id."""
    block = config["eval"]
    entries = block.get("environments") or config["environments"]
    sets = {entry["id"]: deciding(entry) for entry in block.get("benchmarks", ())}
    if name := block.get("benchmark"):
        return {f"{name}-benchmark": {}, **sets}
    drawn = {"count": block["problems"], "range": block["levels"]}
    return {**{entry["id"]: deciding(entry) | drawn for entry in entries}, **sets}


def deciding(entry: Dump) -> dict[str, Any]:
    """Return what decides an entry's problems. A setting that is unset may be a newer one."""
    settings = {key: value for key, value in entry["settings"].items() if value is not None}
    keys = ("name", "params", "levels", "tools", "max_turns")
    command = (entry.get("agent") or {}).get("command")
    return {**{key: entry.get(key) or None for key in keys}, "agent": command, "settings": settings}


def _alike(id: str, old: Dump | None, new: Dump, earlier: StoredRun, scope: Scope) -> bool:
    """Whether an environment is tested as it was. A file with the same rows may have moved."""
    environment, rows = scope.all_environments[id], earlier.digests()["rows"].get(id)
    moved = rows and isinstance(environment, Dataset) and environment.table.digest == rows
    return old is not None and all(
        key[0] == "settings" and moved and environment.settings.may_change(key[1:])
        for key, _, _ in differences(old, new)
    )


def _sampling(config: Dump) -> list[Any]:
    """Return how each test set is sampled. The first release stored only the temperature."""
    blocks = (config["eval"], *config["eval"].get("benchmarks", ()))
    return [
        [b["temperature"], b.get("top_p", 1), b.get("samples", 1), b.get("max_tokens")]
        for b in blocks
    ]
