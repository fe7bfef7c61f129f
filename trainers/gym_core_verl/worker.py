"""verl's worker, able to run one stage after another on the same weights."""

import json
from functools import partial
from itertools import cycle
from math import isfinite
from typing import Any

import torch
from verl.single_controller.base.decorator import (
    Dispatch,
    make_nd_compute_dataproto_dispatch_fn,
    register,
)
from verl.utils import tensordict_utils
from verl.utils.device import get_device_name, get_torch_device
from verl.utils.distributed import initialize_global_process_group_ray
from verl.workers.engine_workers import ActorRolloutRefWorker
from verl.workers.rollout import base
from verl.workers.utils.losses import sft_loss

from gym_core_models.devices import avoid_cudnn_attention
from gym_core_verl import cpu_platform, onednn, transformers_rollout
from gym_core_verl.engine import Engine
from gym_core_verl.shards import Shards

_ON_ALL = {"dispatch_mode": Dispatch.ONE_TO_ALL}
_SPLIT = {"dispatch_mode": make_nd_compute_dataproto_dispatch_fn(mesh_name="actor")}


class StageWorker(ActorRolloutRefWorker):
    @register(**_ON_ALL)
    def init_model(self) -> None:
        if get_device_name() == "cpu":  # verl's default would name the CPU twice
            initialize_global_process_group_ray(backend="gloo")
            cpu_platform.name_a_device()
            onednn.use_for_linear_layers()
        avoid_cudnn_attention()
        base._ROLLOUT_REGISTRY["vllm", "async"] = "gym_core_verl.weight_transfer.Sender"
        transformers_rollout.register()
        Engine.register()
        torch.default_generator.manual_seed(self.config.rollout.seed)  # LoRA starts at random
        super().init_model()
        self._shards = Shards(self.actor.engine)

    @register(**_ON_ALL)
    def enter_stage(
        self, *, imitate: bool, rate: float, steps: int, fresh: bool, anchor: bool, loss: Any
    ) -> None:
        """Set the loss, the optimiser and the reference. With no `loss`, RL has verl's own."""
        self.actor.set_loss_fn(partial(sft_loss, config=None) if imitate else loss or self.loss_fn)
        if fresh:
            self._shards.reset(anchor=anchor)
        self._shards.anchor(anchor)
        self._shards.schedule(rate, steps)

    @register(**_ON_ALL)
    def set_rate(self, rate: float) -> None:
        """Set the learning rate for the next step."""
        for group in self.actor.engine.optimizer.param_groups:
            group["lr"] = rate

    @register(**_SPLIT, blocking=False)
    def train_batch(self, data: Any) -> Any:
        """Take one step for verl's supervised trainer."""
        return self.actor.train_batch(data)

    @register(**_SPLIT)
    def update_actor(self, data: Any) -> Any:
        """Update with a mean over rollouts. verl's own would count rows, and its padding too."""
        counts = cycle(json.loads(tensordict_utils.get(data, "rollouts_in_means")))
        train_batch = self.actor.train_batch

        def update(rows: Any) -> Any:
            tensordict_utils.assign_non_tensor(rows, global_batch_size=next(counts))
            return train_batch(rows)

        self.actor.train_batch = update  # verl calls it for each update, with one size for all
        try:
            output = super().update_actor(data)
        finally:
            del self.actor.train_batch
        if output is not None:  # verl skips such an update, and reports only the mean of the norms
            metrics = tensordict_utils.get(output, "metrics")
            metrics["non_finite_updates"] = [sum(not isfinite(n) for n in metrics["grad_norm"])]
        return output

    @register(**_SPLIT)
    def compute_ref_log_prob(self, data: Any) -> Any:
        """Score under the stage's first weights. verl's own reference is the base model."""
        with self._shards.as_reference():
            output = self.actor.infer_batch(data)
        return None if output is None else output.cpu()

    @register(**_ON_ALL)
    def device_name(self) -> str:
        return str(get_torch_device().get_device_name())

    @register(**_ON_ALL)
    def use_initial_weights(self, initial: bool) -> None:
        self._shards.use_initial(initial)

    @register(**_ON_ALL)
    def save_shards(self, folder: str) -> None:
        self._shards.save(folder)

    @register(**_ON_ALL)
    def load_shards(self, folder: str) -> None:
        self._shards.load(folder)

    @register(**_ON_ALL)
    def export_model(self, folder: str) -> None:
        self._shards.export(folder)

    @register(**_ON_ALL, blocking=False)
    async def generate(self, **request: Any) -> Any:
        """Pass a request to the transformers rollout, which has no server of its own."""
        return await self.rollout.generate(**request)
