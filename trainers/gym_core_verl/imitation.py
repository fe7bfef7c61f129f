"""verl's supervised trainer, on the workers that reinforcement uses: weights stay in place."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import isfinite
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import torch
from omegaconf import OmegaConf
from verl.trainer.sft_trainer_ray import SFTTrainer
from verl.utils import tensordict_utils
from verl.utils.dataset.dataset_utils import DatasetPadMode, SFTTensorCollator

from gym_core import Demonstration, Imitate
from gym_core_models.chat import Chat, Ids


class Imitation(SFTTrainer):
    """It stands in for the parts that `SFTTrainer.fit` calls: loader, workers and checkpointer."""

    def __init__(
        self,
        config: Any,
        workers: Any,
        chat: Chat,
        stage: Imitate,
        done: int,
        end_step: Callable[[Mapping[str, Any]], object],
        before_update: Callable[[], None],
    ) -> None:
        self._workers, self._chat = workers, chat
        self._end_step, self._before_update = end_step, before_update
        self._budget: int = config.actor_rollout_ref.actor.ppo_max_token_len_per_gpu
        self._seconds: dict[str, float] = {}
        self._figures: dict[str, float] = {}
        self.config = _supervised_config(config, self._budget)
        self.model_config = SimpleNamespace(tokenizer=SimpleNamespace(pad_token_id=0))
        self.train_dataloader = self._batches(stage, done)
        self.training_client = self.ckpt_handler = self.train_sampler = self
        self.val_dataloader = self.global_batch_size = None
        self.resume_global_step, self.total_training_steps = done, stage.steps
        self.steps_per_epoch = self.test_freq = sys.maxsize
        self.save_freq, self.device_name = 1, "cpu"
        self.start_profile_step = self.end_profile_step = -1

    def set_epoch(self, epoch: int) -> None:
        """Do nothing, since a stage is one pass."""

    def train_batch(self, data: Any) -> Any:
        start = perf_counter()
        self._before_update()
        longest = int(data["input_ids"].offsets().diff().max())
        tensordict_utils.assign_non_tensor(data, max_token_len_per_gpu=max(self._budget, longest))
        output = self._workers.train_batch(data).get()
        metrics = tensordict_utils.get(output, "metrics")
        self._figures = {name: float(metrics[name]) for name in ("loss", "grad_norm")}
        self._figures["trained_tokens"] = int(data["input_ids"].offsets()[-1])
        if not isfinite(self._figures["grad_norm"]):  # verl has skipped the update
            self._figures["non_finite_updates"] = 1
        self._seconds["update"] = perf_counter() - start
        return SimpleNamespace(get=lambda: output)

    def save_checkpoint(self, step: int) -> None:
        """End the step. verl calls this after each, and the run decides whether to save."""
        self._end_step({**self._figures, "time": dict(self._seconds)})

    def _batches(self, stage: Imitate, done: int) -> Iterator[dict[str, Any]]:
        for step in range(done, stage.steps):
            start = perf_counter()
            batch = self._collate(stage.batch(step))
            self._seconds["draw"] = perf_counter() - start
            yield batch

    def _collate(self, demonstrations: Sequence[Demonstration]) -> dict[str, Any]:
        rows = [_row(*self._chat.pair(each), each.weight) for each in demonstrations]
        # The ranks need equal shares. A row with no target adds nothing to the loss.
        rows += [_row((0, 0), (), 0.0)] * (-len(rows) % self._workers.world_size)
        batch: dict[str, Any] = SFTTensorCollator(DatasetPadMode.NO_PADDING)(rows)
        return batch


def _row(prompt: Ids, target: Ids, weight: float) -> dict[str, torch.Tensor]:
    positions = torch.arange(len(prompt) + len(target))
    return {
        "input_ids": torch.tensor(prompt + target),
        "position_ids": positions,
        "loss_mask": (positions >= len(prompt)) * float(weight),
    }


def _supervised_config(config: Any, budget: int) -> Any:
    logging = {name: config.trainer[name] for name in ("project_name", "experiment_name", "logger")}
    return OmegaConf.create(
        {
            "trainer": {**logging, "total_epochs": 1, "balance_batch": False},
            "model": {"use_remove_padding": config.actor_rollout_ref.model.use_remove_padding},
            "data": {
                "use_dynamic_bsz": True,
                "max_token_len_per_gpu": budget,
                "micro_batch_size_per_gpu": None,
                "pad_mode": DatasetPadMode.NO_PADDING.value,
            },
        }
    )
