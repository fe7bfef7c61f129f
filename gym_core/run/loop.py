"""`train`: run a config's stages in order, from the start or from the last checkpoint."""

import os
import platform
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gym_core.config.plan import Plan, resolve
from gym_core.config.source import ConfigLike, Source, open_source
from gym_core.contracts.curriculum import Imitate
from gym_core.contracts.trainer import Trainer
from gym_core.errors import InputError, RunError
from gym_core.reporting import report, trackers
from gym_core.run.display import Display
from gym_core.run.folder import RunFolder
from gym_core.run.live import LiveRun
from gym_core.run.reproducing import reproduce
from gym_core.run.resume import resumed
from gym_core.run.signals import Signals
from gym_core.run.state import RunState
from gym_core.run.summary import summarise

_RECORDED = ("torch", "transformers", "peft", "verl", "ray", "vllm")


def train(
    config: ConfigLike,
    *,
    out: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> dict[str, Any]:
    """Train as `config` says, and return the summary. Called again, it resumes.

    `config` is a YAML file, the name of a bundled example, or a mapping of the same shape.
    `overrides` maps dotted keys to values, as `--set` does.
    """
    source, plan, folder = _prepare(config, out, overrides)
    display, signals = Display(simulated=plan.trainer.simulated, quiet=quiet), Signals(quiet=quiet)
    with folder.locked(), signals.handled():
        if folder.checkpoint():
            plan, kept, unchanged = resumed(folder, plan, source.data)
            if kept:
                display.say(f"not given now, so kept from the stored config: {kept}")
            if unchanged and (summary := folder.summary()):
                display.say(f"{folder.path} is finished; raise its steps to train on")
                return summary

        tracking = trackers.Trackers()
        run = LiveRun(plan, folder, folder.state(), display.show, tracking)
        if not plan.trainer.simulated:
            display.say(f"loading {plan.config.model}")
        with source.located():
            trainer = plan.trainer(plan.trainer_settings, plan.setup(folder.path))
        with closing(trainer):
            if trainer.device:
                display.say(f"training on {trainer.device}")
            run.attach(trainer, signals)
            if checkpoint := folder.checkpoint():
                display.say(f"resuming {folder.path} after step {run.state.step}")
                trainer.load(checkpoint / "trainer")
            folder.start(plan.config.model_dump(mode="json"), _versions())
            with tracking.opened(folder.path, plan.config, resumed=bool(checkpoint), quiet=quiet):
                if not checkpoint or run.state.evaluation_due:
                    run.evaluate(trainer)
                _run_stages(plan, run, trainer, display)
            folder.export(trainer.export)
        return _finish(plan, folder, run.state)


def _finish(plan: Plan, folder: RunFolder, state: RunState) -> dict[str, Any]:
    """Write what a finished run has. The summary marks it as finished, so it comes last."""
    summary = summarise(plan, folder, state)
    report.write_at_end(folder.path, plan.config.model_dump(mode="json"), plan.all_environments)
    folder.write_summary(summary)
    return summary


def reproduce_errors(
    config: ConfigLike, out: Path | None, overrides: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    _, plan, folder = _prepare(config, out, overrides)
    return reproduce(plan, folder)


def dry_run(config: ConfigLike, out: Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The resolved config, any framework's own under the trainer's name, and the memory needed."""
    source, plan, folder = _prepare(config, out, overrides)
    settings, setup = plan.trainer_settings, plan.setup(folder.path)
    with source.located():
        native = plan.trainer.dry_run(settings, setup)
    try:
        memory = plan.trainer.memory(settings, setup)
    except InputError as error:  # the model may be downloaded later, or on another machine
        memory = {"not_estimated": str(error)}
    parts = {plan.config.trainer["kind"]: native, "memory": memory}
    given = {name: part for name, part in parts.items() if part is not None}
    return {"config": plan.config.model_dump(mode="json"), **given}


def _prepare(
    config: ConfigLike, out: str | os.PathLike[str] | None, overrides: Mapping[str, Any] | None
) -> tuple[Source, Plan, RunFolder]:
    source = open_source(config, overrides or {})
    with source.located():
        plan = resolve(source.data)
        trackers.require(plan.config.logging)
    return source, plan, RunFolder(Path(out or f"runs/{source.name}-seed{plan.config.seed}"))


def _run_stages(plan: Plan, run: LiveRun, trainer: Trainer, display: Display) -> None:
    # A checkpoint always points at the stage of its last step, so raising `steps` reopens it.
    state = run.state
    while state.position < len(plan.curricula):
        stage = run.curriculum.next_stage(run.context(trainer, quiet=display.quiet))
        if stage is None:
            state.position, state.round = state.position + 1, 0
            continue
        if not run.is_over(stage):
            run.stage = stage
            title = f"stage {state.stage}: {plan.config.curriculum[state.position]['kind']}"
            with display.stage(title, state.stage_step, stage.steps):
                if isinstance(stage, Imitate):
                    trainer.imitate(stage, run)
                else:
                    trainer.reinforce(stage, run)
        if not run.is_over(stage):
            raise RunError(f"the trainer left stage {state.stage} after {state.stage_step} steps")
        if state.stage_step < stage.steps:  # the tokens are spent
            return
        state.stage, state.round, state.stage_step = state.stage + 1, state.round + 1, 0


def _versions() -> dict[str, str]:
    loaded = [name for name in _RECORDED if name in sys.modules]
    packages = {name: version(name) for name in ("gym-core", *loaded)}
    return {"python": platform.python_version(), **packages}
