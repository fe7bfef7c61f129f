"""The environments that a run evaluates on, where making problems of all would delay its start."""

import logging
from collections.abc import Mapping

from gym_core.config.schema import EnvironmentEntry, Eval
from gym_core.contracts.task import derive_seed
from gym_core.plugins import registry

log = logging.getLogger(__name__)

_MOST_COMPILED, _MOST_WRITTEN, _PROBLEMS = 8, 64, 16


def on_a_few(block: Eval, trained: Mapping[str, EnvironmentEntry]) -> Eval:
    """Name a sample of those that are slow to start, with all others. It goes by the ids alone."""
    specs = {id: registry.find("environment", entry.name) for id, entry in trained.items()}
    shuffled = sorted(specs, key=derive_seed)
    compiled = [id for id in shuffled if specs[id].compiles]
    written = [id for id in shuffled if specs[id].sandbox]
    if not (left_out := {*compiled[_MOST_COMPILED:], *written[_MOST_WRITTEN:]}):
        return block
    kept = [entry for id, entry in trained.items() if id not in left_out]
    problems = block.problems if "problems" in block.model_fields_set else _PROBLEMS
    log.warning(
        "evaluating on %d of the %s environments, with %d problems each; eval.environments "
        "names others",
        *(len(kept), f"{len(trained):,}", problems),
    )
    return block.model_copy(update={"environments": kept, "problems": problems})
