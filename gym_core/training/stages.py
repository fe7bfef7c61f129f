"""Run a config's stages in order: from the start, from the last checkpoint, or from a parent's."""

import logging
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from gym_core.config.plan import Plan
from gym_core.config.source import REHEARSAL
from gym_core.contracts.curriculum import Imitate
from gym_core.contracts.trainer import Trainer
from gym_core.errors import RunError
from gym_core.records.files import write_json
from gym_core.records.reader import SUMMARY
from gym_core.training.branch import Branch
from gym_core.training.order import Order
from gym_core.training.preflight import MakeRun, Preflight
from gym_core.training.run import Observer, TrainingRun
from gym_core.training.signals import Signals
from gym_core.training.summary import summarise
from gym_core.workers.activities import activity

log = logging.getLogger(__name__)


def run_stages(order: Order, observer: Observer, kind: MakeRun = TrainingRun) -> dict[str, Any]:
    """Train until the config's stages are over, and give the summary."""
    with order.source.located():  # a typing error should not wait for the model's files
        order.obstacles.raise_any()
    folder, signals = order.folder, Signals(quiet=observer.quiet)
    with folder.locked(), signals.handled(), folder.scratch() as scratch, ExitStack() as running:
        preflight = Preflight(order, observer, kind, scratch)
        if preflight.finished:
            more = "raise its steps to train on" if folder.checkpoint() else "with no checkpoint"
            observer.say(f"{folder.path} is finished; {more}")
            return preflight.finished
        preflight.clear()
        plan, run, branch = preflight.plan, preflight.run, preflight.branch
        assert run
        for note in preflight.inspection.notes:
            observer.say(note)
        parent = branch.record if branch else folder.parent
        if not plan.trainer.simulated:
            observer.say(f"loading {plan.config.model}")
        with order.source.located(), activity("loading the model"):
            trainer = plan.trainer(plan.trainer_settings, preflight.setup)
        with closing(trainer), closing(run.held_out.streams.ahead):
            if trainer.device:
                observer.say(f"training on {trainer.device}")
            with order.source.located():
                run.attach(trainer, signals)
            resuming = _load(run, trainer, branch, observer)
            stamps = {"parent": parent, REHEARSAL: plan.rehearsal}
            run.start({name: value for name, value in stamps.items() if value})
            running.enter_context(observer.running(plan, run.state))
            with observer.training(plan, resumed=resuming):
                if not folder.checkpoint() or run.state.evaluation_due:
                    run.evaluate(trainer)
                _drive(plan, run, trainer, observer)
                if parent and run.step == parent["step"]:
                    log.warning("the branch had no step left to take; raise its steps to train on")
                    if not folder.results(run.step).exists():
                        run.evaluate(trainer)
            with activity("saving the model"):
                folder.export(trainer.export, run.held_out.trained.write_beside)
        summary = summarise(folder, run.state, simulated=plan.trainer.simulated)
        running.close()
        write_json(folder.path / SUMMARY, summary)  # it marks the run as finished, so it is last
        return summary


def _load(run: TrainingRun, trainer: Trainer, branch: Branch | None, observer: Observer) -> bool:
    """Give the trainer the state that it goes on from, and say whether that is the run's own."""
    folder = run.folder
    if checkpoint := folder.checkpoint():
        observer.say(f"resuming {folder.path} after step {run.step}")
        trainer.load(checkpoint / "trainer")
    elif branch:
        changes = "; ".join(branch.record["changes"]) or "no change"
        observer.say(f"branching from {branch.parent}, with {changes}")
        trainer.load(branch.parent.path / "trainer")
    elif earlier := folder.set_aside():
        observer.say(f"starting afresh, with no checkpoint. The earlier logs are now in {earlier}")
    return bool(checkpoint)


def _drive(plan: Plan, run: TrainingRun, trainer: Trainer, observer: Observer) -> None:
    # A checkpoint always points at the stage of its last step, so raising `steps` reopens it.
    state = run.state
    while state.position < len(plan.curricula):
        stage = run.drawing.curriculum.next_stage(run.context(trainer))
        if stage is None:
            run.session._next_curriculum()
            state.round = 0
            continue
        run.stage = stage = run.cut(stage)
        if not run.is_over(stage):
            title = f"stage {state.stage}: {plan.config.curriculum[state.position]['kind']}"
            spent = partial(run.share_spent, stage)
            with observer.stage(title, state.stage_step, stage.steps, spent):
                if isinstance(stage, Imitate):
                    trainer.imitate(stage, run)
                else:
                    trainer.reinforce(stage, run)
        if not run.is_over(stage):
            raise RunError(f"the trainer left stage {state.stage} after {state.stage_step} steps")
        if state.stage_step < stage.steps and run.share_spent(stage) >= 1:
            return
        state.stage, state.round, state.stage_step = state.stage + 1, state.round + 1, 0
        state.steps_without_signal = 0
