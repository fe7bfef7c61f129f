"""Run a config's stages in order, from the start or from the last checkpoint, and sum them up."""

import os
import platform
import sys
from collections.abc import Mapping
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gym_core.config.plan import Plan, resolve
from gym_core.config.source import ConfigLike, Source, open_source
from gym_core.contracts.curriculum import Imitate
from gym_core.contracts.trainer import Trainer
from gym_core.contracts.verdict import VALID
from gym_core.errors import InputError, RunError
from gym_core.records.rates import change_interval
from gym_core.records.reader import lines
from gym_core.records.writer import RunFolder
from gym_core.rollouts.state import RunState
from gym_core.run.live import LiveRun, Observer
from gym_core.run.resume import resumed
from gym_core.run.signals import Signals

_RECORDED = ("torch", "transformers", "peft", "verl", "ray", "vllm")
_FIGURES = (
    "step",
    "accuracy",
    "interval",
    "valid_rate",
    "valid_interval",
    "problems",
    "errors",
    "levels",
    "breakdown",
)


def prepare(
    config: ConfigLike, out: str | os.PathLike[str] | None, overrides: Mapping[str, Any] | None
) -> tuple[Source, Plan, RunFolder]:
    source = open_source(config, overrides or {})
    with source.located():
        plan = resolve(source.data)
    return source, plan, RunFolder(Path(out or f"runs/{source.name}-seed{plan.config.seed}"))


def run_stages(source: Source, plan: Plan, folder: RunFolder, observer: Observer) -> dict[str, Any]:
    """Train until the config's stages are over, and give the summary."""
    signals = Signals(quiet=observer.quiet)
    with folder.locked(), signals.handled():
        if folder.checkpoint():
            plan, kept, unchanged = resumed(folder, plan, source.data)
            if kept:
                observer.say(f"not given now, so kept from the stored config: {kept}")
            if unchanged and (summary := folder.summary()):
                observer.say(f"{folder.path} is finished; raise its steps to train on")
                return summary

        run = LiveRun(plan, folder, observer)
        if not plan.trainer.simulated:
            observer.say(f"loading {plan.config.model}")
        with source.located():
            trainer = plan.trainer(plan.trainer_settings, plan.setup(folder.path))
        with closing(trainer):
            if trainer.device:
                observer.say(f"training on {trainer.device}")
            run.attach(trainer, signals)
            if checkpoint := folder.checkpoint():
                observer.say(f"resuming {folder.path} after step {run.state.step}")
                trainer.load(checkpoint / "trainer")
            folder.start(plan.config.model_dump(mode="json"), _versions())
            with observer.training(plan, resumed=bool(checkpoint)):
                if not checkpoint or run.state.evaluation_due:
                    run.evaluate(trainer)
                _drive(plan, run, trainer, observer)
            folder.export(trainer.export)
        summary = summarise(plan, folder, run.state)
        observer.finish(plan)
        folder.write_summary(summary)  # it marks the run as finished, so it comes last
        return summary


def dry_run(source: Source, plan: Plan, folder: RunFolder) -> dict[str, Any]:
    """The resolved config, any framework's own under the trainer's name, and the memory needed."""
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


def _drive(plan: Plan, run: LiveRun, trainer: Trainer, observer: Observer) -> None:
    # A checkpoint always points at the stage of its last step, so raising `steps` reopens it.
    state = run.state
    while state.position < len(plan.curricula):
        stage = run.session.curriculum.next_stage(run.context(trainer))
        if stage is None:
            run.session.next_curriculum()
            state.round = 0
            continue
        if not run.is_over(stage):
            run.stage = stage
            title = f"stage {state.stage}: {plan.config.curriculum[state.position]['kind']}"
            with observer.stage(title, state.stage_step, stage.steps):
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


def summarise(plan: Plan, folder: RunFolder, state: RunState) -> dict[str, Any]:
    last_evals: dict[int, dict[str, Any]] = {}
    kinds: dict[int, str] = {}
    windows: Mapping[str, Any] = {}
    tokens = skipped = non_finite = 0
    for event in folder.events():
        if event["event"] == "eval":
            last_evals[event["stage"] if event["step"] else -1] = event
        elif event["event"] == "step":
            kinds[event["stage"]] = event["kind"]
            tokens, windows = event.get("tokens", tokens), event.get("envs", windows)
            skipped += "skipped" in event
            non_finite += event.get("non_finite_updates", 0)

    evals: list[dict[str, Any]] = []
    for stage, event in last_evals.items():
        row = {"after": kinds.get(stage), **{name: event[name] for name in _FIGURES}}
        if evals:
            row |= _change(folder, evals[-1]["step"], event["step"])
        evals.append(row)
    return {
        "run": str(folder.path),
        "simulated": plan.trainer.simulated,
        "model": str(folder.model) if folder.model.exists() else None,
        "steps": evals[-1]["step"],
        "skipped_steps": skipped,
        **({"non_finite_updates": non_finite} if non_finite else {}),
        "tokens": tokens,
        "accuracy": evals[-1]["accuracy"],
        "envs": windows,
        "caps": state.caps,
        "errors": state.errors,
        "evals": evals,
    }


def _change(folder: RunFolder, before: int, after: int) -> dict[str, Any]:
    """The change in accuracy and in the valid rate, paired by problem."""
    was = {_problem(line): line["status"] for line in lines(folder.results(before))}
    both = (
        (was.get(_problem(line), "error"), line["status"]) for line in lines(folder.results(after))
    )
    pairs = [pair for pair in both if "error" not in pair]
    if not pairs:
        return {}
    changes: dict[str, Any] = {}
    for name, counted in (("change", ("correct",)), ("valid_change", VALID)):
        moves = [(new in counted) - (old in counted) for old, new in pairs]
        interval = change_interval(moves.count(1), moves.count(-1), len(moves))
        changes |= {name: sum(moves) / len(moves), f"{name}_interval": list(interval)}
    return changes


def _problem(line: Mapping[str, Any]) -> int:
    return hash((line["id"], line["seed"], repr(line["problem"])))
