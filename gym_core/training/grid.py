"""The runs of a sweep, and the warm starts that several of them share."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import product, takewhile
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from gym_core.config.plan import Plan
from gym_core.config.trainer_settings import COSTS, Objective
from gym_core.contracts.curriculum import Curriculum
from gym_core.contracts.dataset import Dataset
from gym_core.contracts.task import derive_seed
from gym_core.errors import InputError
from gym_core.records import files, writer
from gym_core.records.reader import CONFIG, StoredRun
from gym_core.training.continuity import deciding
from gym_core.training.order import prepare

FORMAT = 1
MOST_RUNS = 10_000
# No supervised step reads these keys of the trainer.
_FOR_RL = {
    *Objective._fields,
    *("algorithm", "advantage", "loss", "kl", "entropy_bonus", "mask_cut_off", "importance_cap"),
    *COSTS,
    *("prompts", "rollouts", "temperature", "top_p", "top_k", "updates_per_step"),
    *("draw_prompts", "max_refills", "overlong_tokens", "overlong_penalty", "reward_floor"),
    *("steps", "carry_steps", "observation_loss"),
}


class Job(NamedTuple):
    folder: Path
    changes: Mapping[str, Any]
    trainer: str
    """The module of its trainer."""
    parent: Path | None = None
    shared: bool = False
    """Whether it is a warm start."""


def jobs(
    config: str,
    fixed: Mapping[str, Any],
    varied: Mapping[str, Sequence[Any]],
    seeds: Sequence[int],
    out: Path,
) -> tuple[list[Job], list[Job]]:
    """Return the warm starts and the runs. Every cell's config is checked before any trains."""
    if (count := len(seeds) * prod(map(len, varied.values()))) > MOST_RUNS:
        raise InputError(f"that is {count:,} runs, and a sweep has at most {MOST_RUNS:,}")
    cells = [dict(zip(varied, values, strict=True)) for values in product(*varied.values())]
    if len(set(map(_name, cells))) < len(cells):
        raise InputError("a value of --vary is given twice")
    stored = [StoredRun.open(file.parent) for file in sorted(out.glob(f"[rw]*/*-seed*/{CONFIG}"))]
    starts = []
    for cell in cells:
        plan = prepare(config, out, {**fixed, **cell}).plan
        for run in stored:
            _check_rows(run, plan)
        starts.append((plan.trainer.__module__, _warm_start(plan)))
    warm: dict[Path, Job] = {}
    runs = []
    for seed, (cell, (trainer, start)) in product(seeds, zip(cells, starts, strict=True)):
        changes, parent = {**fixed, **cell, "seed": seed}, None
        if start:
            parent = out / "warm" / f"{_digest(start)}-seed{seed}"
            first = {**changes, "curriculum": start["curriculum"]}
            warm.setdefault(parent, Job(parent, first, trainer, shared=True))
        runs.append(Job(out / "runs" / f"{_name(cell)}-seed{seed}", changes, trainer, parent))
    return list(warm.values()), runs


def claim(out: Path) -> None:
    """Make the folder a sweep's. It must be new or empty, or be one already."""
    marker = out / "sweep.json"

    def is_ours() -> bool:  # a folder of format 1 may have no marker, but it has its runs' logs
        logged = ((out / "logs" / f"{run.name}.log").exists() for run in out.glob("*/*-seed*"))
        return marker.exists() or any(logged)

    files.check_usable(out, marker, "a sweep", is_ours)
    out.mkdir(parents=True, exist_ok=True)
    writer.claim(marker, {"format": FORMAT}, begun=marker.exists())
    (out / "logs").mkdir(exist_ok=True)


def _check_rows(run: StoredRun, plan: Plan) -> None:
    """Refuse a data set whose file has changed since one of the sweep's runs trained on it."""
    rows, now = run.digests()["rows"], plan.config.model_dump(mode="json")["environments"]
    for entry in run.config["environments"]:
        dataset = plan.environments.get(id := entry["id"])
        same_entry = id in rows and deciding(entry) in map(deciding, now)
        if same_entry and isinstance(dataset, Dataset) and rows[id] != dataset.table.digest:
            raise InputError(
                f"the file of {id} has changed since {run.path} trained on it, so the runs would "
                "not compare. Put it back, or choose a new --out"
            )


def _warm_start(plan: Plan) -> dict[str, Any] | None:
    """Return all that decides the supervised stages that come before RL, if there are both."""
    leading = list(takewhile(lambda each: type(each).sample is Curriculum.sample, plan.curricula))
    if len(leading) in (0, len(plan.curricula)):
        return None
    config = plan.config.model_dump(mode="json", exclude={"seed", "reward", "hints"})
    del config["limits"]["steps_without_signal"]
    config["curriculum"] = blocks = config["curriculum"][: len(leading)]
    unread = _FOR_RL - {"steps" for block in blocks if not block["steps"]}
    if all(block.get("learning_rate") is not None for block in blocks):
        unread |= {"learning_rate"}
    config["trainer"] = {k: v for k, v in config["trainer"].items() if k not in unread}
    return config


def _name(cell: Mapping[str, Any]) -> str:
    words = re.findall(r"[A-Za-z0-9_.]+", json.dumps(list(cell.values())))
    return "-".join([*filter(None, ["-".join(words)[:80]]), _digest(cell)])


def _digest(data: Mapping[str, Any]) -> str:
    return f"{derive_seed(json.dumps(data, sort_keys=True)) % 16**6:06x}"
