"""`gym-core sweep`: a grid of runs over seeds, and then their comparison."""

import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer

from gym_core.cli import compare, processes, terminal
from gym_core.cli.arguments import AsJson, Changes, Config
from gym_core.config.yaml_text import assignment
from gym_core.errors import InputError, RunError
from gym_core.plugins import loader
from gym_core.records.reader import CONFIG
from gym_core.training import grid
from gym_core.training.grid import Job
from gym_core.workers.activities import counted
from gym_core.workers.cores import usable_cores
from gym_core.workers.limits import usual_workers


def command(
    config: Config,
    out: Annotated[
        Path, terminal.output_option(metavar="DIR", help="For the runs and their comparison.")
    ],
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="Try each value of this key.")
    ] = None,
    seeds: Annotated[str, typer.Option(metavar="0-4", help="A range, or a list: 0,3,7.")] = "0-2",
    changes: Changes = None,
    jobs: Annotated[int, typer.Option(min=1, max=1024, help="Runs at a time.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Train every combination on every seed, and compare them. Run it again to resume."""
    fixed, varied = dict(map(assignment, changes or ())), dict(map(_values, vary or ()))
    if len(varied) < len(vary or ()) or "seed" in {*fixed, *varied}:
        raise InputError("give each key to --vary once, and the seeds to --seeds")
    warm, runs = grid.jobs(config, fixed, varied, _seeds(seeds), out)
    with terminal.writing(out):
        grid.claim(out)
    processes.prepare({job.trainer for job in runs}, max(1, usable_cores() // jobs))
    failed = _train_all(config, warm, out, jobs)
    orphans = [each.folder for each in runs if each.parent in failed]
    failed += orphans + _train_all(config, [r for r in runs if r.folder not in orphans], out, jobs)
    if done := [each.folder for each in runs if each.folder not in failed]:
        compare.command(done, html=out / "compare.html", as_json=as_json)
    if failed:
        raise RunError(
            f"{len(runs) - len(done)} of {len(runs)} runs failed, and are not compared. See "
            f"{out / 'logs' / failed[0].name}.log. The same command tries them again"
        )


def _train_all(config: str, waiting: Sequence[Job], out: Path, jobs: int) -> list[Path]:
    """Train each job in a process of its own, and return the folders of those that failed."""
    plugins = [f"--plugin={path}" for path in loader.paths()]

    workers = max(1, min(usual_workers(), usable_cores() // jobs))
    share = {"GYM_CORE_WORKERS": str(workers)} if jobs > 1 else {}

    def train(job: Job) -> bool:
        stored, line = job.folder / CONFIG, [*plugins, "train", f"--out={job.folder}"]
        if job.shared and stored.exists():  # an earlier sweep's cell may have begun it
            line.append(str(stored))
        else:
            line += [config, *(f"--set={k}={json.dumps(v)}" for k, v in job.changes.items())]
        line += [f"--from={job.parent}"] if job.parent else []
        code = processes.run(line, out / "logs" / f"{job.folder.name}.log", share)
        terminal.console(stderr=True).out(f"{'failed' if code else 'done'}: {job.folder}")
        return not code

    pool = ThreadPoolExecutor(jobs)
    try:
        ends = counted("training runs", pool.map(train, waiting), len(waiting))
        results = zip(waiting, ends, strict=True)
        return [job.folder for job, finished in results if not finished]
    finally:
        pool.shutdown(cancel_futures=True)  # on Ctrl-C, those that are running save first


def _values(text: str) -> tuple[str, list[Any]]:
    name, _, listed = text.partition("=")
    key, values = assignment(f"{name}=[{listed}]")
    if not values:
        raise InputError(f"--vary takes KEY=A,B, not {text!r:.80}")
    return key, values


def _seeds(text: str) -> list[int]:
    seeds: dict[int, None] = {}
    for part in text.split(","):
        found = re.fullmatch(r" *([0-9]{1,18})(?:-([0-9]{1,18}))? *", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not 0 < len(span) <= grid.MOST_RUNS:
            raise InputError(f"--seeds is a range or a list, as in 0-4 or 0,3,7, not {text!r:.80}")
        seeds |= dict.fromkeys(span)
    return list(seeds)
