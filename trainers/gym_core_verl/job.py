"""A running verl: Ray, the queue and the workers, for as long as one run lasts."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import transfer_queue as tq
from verl.plugin.platform import get_platform, set_platform

from gym_core import Imitate, Reinforce, Reply, Request, Run, Trainer
from gym_core_models.chat import Chat, ChatSpec
from gym_core_models.loading import Pretrained, loading, locate
from gym_core_models.memory import Shape
from gym_core_verl import hydra_config, launcher, noise, rollouts, vllm_limits
from gym_core_verl.buffer import CurriculumBuffer
from gym_core_verl.carrying import CarryingBuffer
from gym_core_verl.cpu_platform import CpuPlatform
from gym_core_verl.failures import Failures
from gym_core_verl.hardware import Hardware
from gym_core_verl.imitation import Imitation
from gym_core_verl.loss import policy_loss
from gym_core_verl.reinforcement import Reinforcement
from gym_core_verl.settings import VerlSettings
from gym_core_verl.staging import staged
from gym_core_verl.tracking import Loggers


class Job:
    def __init__(self, trainer: Trainer, hardware: Hardware, stack: ExitStack) -> None:
        self._trainer = trainer
        self._run: Run | None = None
        self._settings: VerlSettings = trainer.settings
        self._carries = bool(self._settings.carry_steps) and hardware.rollout == "vllm"
        if self._settings.carry_steps and not self._carries:
            logging.getLogger(__name__).warning(
                "only vLLM can stop within a response, so carry_steps has no effect here"
            )
        config = self._prepare(hardware, stack)
        if not hardware.gpus:
            stack.callback(set_platform, get_platform())
            set_platform(CpuPlatform())
        noise.hide_progress_bars()
        address = self._settings.address
        stack.enter_context(launcher.connected(config, hardware, address, trainer.setup))
        self._failures = Failures()
        with self._failures.explained():
            stack.callback(tq.close)
            tq.init(config.transfer_queue)
            self._loop = Reinforcement(config, self._settings, carries=self._carries)
            self._workers = self._loop.actor_rollout_wg
            name = self._workers.device_name()[0]
        self._failures.all_is_well()
        self.device = f"{hardware.ranks} × {name}, with rollouts by {hardware.rollout}"
        self._loggers = stack.enter_context(closing(Loggers(config)))

    def _prepare(self, hardware: Hardware, stack: ExitStack) -> Any:
        """Read the model's chat, put the model where the workers find it, and give the config."""
        settings, setup = self._settings, self._trainer.setup
        with loading(name := locate(setup)):
            self._model = Pretrained(name, settings)
            self.parameters = Shape.from_config(self._model.config, settings).active
            self.chat = chat = Chat(ChatSpec.of(self._model, settings, setup))
            # A fault here comes before any download.
            hydra_config.compose(settings, setup, hardware, self._model, chat)
            # A Ray that we start is kept offline.
            run, offline = setup.folder or Path(), not settings.address
            path = staged(self._model, chat, run, stack, offline=offline)
            staged_setup = replace(setup, model=path)
            config = hydra_config.compose(settings, staged_setup, hardware, self._model, chat)
        spec = vllm_limits.narrowed(chat, hardware, setup.long_requests)
        chat.spec = replace(spec, tokenizer=path)
        return config

    def generate(
        self, requests: Sequence[Request], samples: int, temperature: float
    ) -> list[list[Reply]]:
        if not requests:
            return []
        params = rollouts.unfiltered(temperature)
        waiting = self._run.interruptible() if self._run else nullcontext(lambda: None)
        with self._failures.explained(), waiting as heed:
            self._loop.wake()
            sampler = rollouts.Sampler(self._loop, self.chat, heed)
            batches = sampler.roll_out(requests, samples, params, one_turn=True)
            finished = [each for batch in batches for each in batch]
            rollouts.discard(finished)
        return [
            [play.turns[0] for play in each.episodes]
            for each in sorted(finished, key=lambda each: each.place)
        ]

    @contextmanager
    def initial_weights(self) -> Iterator[None]:
        with self._failures.explained():
            self._loop.sleep()
            self._workers.use_initial_weights(True)
            yield
            self._loop.sleep()
            self._workers.use_initial_weights(False)

    def reinforce(self, stage: Reinforce, run: Run) -> None:
        kind = partial(CarryingBuffer, steps=stage.steps) if self._carries else CurriculumBuffer
        buffer = kind(self._trainer, run, rollouts.Sampler(self._loop, self.chat))
        with self._failures.explained():
            self._enter(stage, run, self._settings.learning_rate)
            self._loop.fit_stage(
                buffer, run.stage_step, stage.steps, partial(self._end_step, stage, run)
            )

    def imitate(self, stage: Imitate, run: Run) -> None:
        rate = self._settings.learning_rate if stage.learning_rate is None else stage.learning_rate
        end_step, loop = partial(self._end_step, stage, run), self._loop
        with self._failures.explained():
            self._enter(stage, run, rate)
            Imitation(
                loop.config, self._workers, self.chat, stage, run.stage_step, end_step, loop.sleep
            ).fit()

    def save(self, folder: Path) -> None:
        with self._failures.explained():
            self._workers.save_shards(str(folder.absolute()))

    def load(self, folder: Path) -> None:
        with self._failures.explained():
            self._loop.sleep()
            self._workers.load_shards(str(folder.absolute()))

    def export(self, folder: Path) -> None:
        with self._failures.explained():
            self._workers.export_model(str(folder.absolute()))
        self.chat.tokenizer.save_pretrained(folder)
        self._model.copy_processor(folder)

    def _enter(self, stage: Reinforce | Imitate, run: Run, rate: float) -> None:
        imitate, self._run = isinstance(stage, Imitate), run
        self._loggers.earlier_steps = run.step - run.stage_step
        loss = partial(policy_loss, self._settings.corrected, self._trainer.setup.loss)
        self._workers.enter_stage(
            imitate=imitate,
            rate=rate,
            steps=stage.steps,
            fresh=run.stage_step == 0,
            anchor=self._loop.use_reference_policy and not imitate,
            loss=None if self._settings.objective_override else loss,
        )
        self._peak = rate
        self._schedule(stage, run)

    def _schedule(self, stage: Reinforce | Imitate, run: Run) -> None:
        settings = self._settings
        self._scheduled: dict[str, float] = {}
        if settings.warmup_steps or settings.decay != "none":
            rate = self._peak * settings.rate_share(run.stage_step, stage.steps)
            self._workers.set_rate(rate)
            self._scheduled = {"learning_rate": rate}

    def _end_step(self, stage: Reinforce | Imitate, run: Run, metrics: Mapping[str, Any]) -> bool:
        self._failures.all_is_well()
        rate = {} if "skipped" in metrics else self._scheduled
        over = self._trainer.finish_step(run, {**metrics, **rate})
        self._schedule(stage, run)
        return over
