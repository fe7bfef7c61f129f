"""verl's synchronous trainer, fed by a curriculum and fitted once for each stage."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import ray
import torch
import transfer_queue as tq
from verl.single_controller.ray import ResourcePoolManager
from verl.trainer.ppo.utils import Role
from verl.trainer.ppo.v1 import AgentLoopManagerTQ
from verl.trainer.ppo.v1.trainer_sync import PPOTrainerSync
from verl.utils.debug import marked_timer
from verl.workers.rollout.replica import RolloutReplica

from gym_core_verl import transformers_rollout
from gym_core_verl.arranging import arranged
from gym_core_verl.buffer import CurriculumBuffer, NoSignal, SequenceCredit
from gym_core_verl.hydra_config import mini_batch_size
from gym_core_verl.rollouts import PARTITION, as_fields, write_rows
from gym_core_verl.settings import VerlSettings
from gym_core_verl.worker import StageWorker

_METRICS = {
    "loss": "actor/loss",
    "grad_norm": "actor/grad_norm",
    "kl": "actor/kl_loss",
    "entropy": "actor/entropy",
    "observation_loss": "actor/observation_loss",
    "rollout_gap": "training/rollout_log_prob_gap",
}
_SKIPPED = "skipped"
# Each request to a vLLM server holds one of these, also while it is queued or paused. With verl's
# 1,000, the calls that pause and wake the server would wait behind requests that wait for them.
_CALLS_AT_ONCE = 2**24
_UPDATE_TIMERS = ("old_log_prob", "ref", "adv", "update_actor")


class Reinforcement(PPOTrainerSync):
    replay_buffer: CurriculumBuffer

    def __init__(self, config: Any, settings: VerlSettings, *, carries: bool) -> None:
        super().__init__(config)
        self._settings = settings
        self._carries, self._awake, self._paused = carries, False, False
        transformers_rollout.register()
        RolloutReplica.max_concurrency = _CALLS_AT_ONCE
        self.init()
        self.ref_in_actor = False  # so that the worker is asked for the reference, LoRA or not
        self.agent_loop_manager = self.agents = AgentLoopManagerTQ.create(
            config=config, llm_client=self.get_llm_client()
        )

    def fit_stage(
        self,
        buffer: CurriculumBuffer,
        done: int,
        steps: int,
        end_step: Callable[[Mapping[str, Any]], object],
    ) -> None:
        self.replay_buffer, self._end_step = buffer, end_step
        self.global_steps, self.total_training_steps = done, steps
        self._init_dump_executor()  # each fit shuts it down
        self.wake()
        self.fit(self.agents)

    def wake(self) -> None:
        """Give the rollout today's weights, unless it has them."""
        if not self._awake:
            self.checkpoint_manager.update_weights(self.global_steps)
            self._awake = True
        if self._paused:
            self.checkpoint_manager.resume_generation_replicas()
            self._paused = False

    def sleep(self) -> None:
        """Free the rollout's memory. This must precede any change of the weights."""
        if self._awake:
            self._pause()
            self.checkpoint_manager.sleep_replicas()
            self._awake = False

    def step(self, metrics: dict[str, Any], timing_raw: dict[str, float]) -> Any:
        try:
            return super().step(metrics, timing_raw)
        except NoSignal:
            # The loop clears the batch's keys from the queue, which refuses an empty list.
            tq.kv_put(_SKIPPED, PARTITION, tag={"status": _SKIPPED})
            return tq.KVBatchMeta(partition_id=PARTITION, keys=[_SKIPPED], tags=[{}])

    def prepare_step(self) -> dict[str, Any]:
        """Submit no prompts. The buffer does, since only it knows how many it needs."""
        return {}

    def on_init_end(self) -> None:
        """Send no weights yet, since a checkpoint may be loaded before the first rollout."""

    def on_sample_end(self) -> None:
        self._pause()
        super().on_sample_end()
        self._awake = False
        self.config.actor_rollout_ref.actor.ppo_mini_batch_size = mini_batch_size(
            max(len(update.rows) for update in self.replay_buffer.updates),
            self._settings,
            self.actor_rollout_wg.world_size,
        )

    def on_step_end(self) -> None:
        with marked_timer("update_weights", self.timing_raw):
            self.wake()

    def _pause(self) -> None:
        """End the responses under way. Each is asked for again, and waits for `wake`."""
        if self._carries:
            self.checkpoint_manager.abort_replicas()
            self._paused = True

    def _compute_old_log_prob(self, batch: Any, metrics: dict[str, Any]) -> Any:
        """Also measure the sampler's gap from the trainer, in log-probabilities."""
        batch = super()._compute_old_log_prob(batch, metrics)
        fields = ["response_mask", "old_log_probs", "rollout_log_probs", "entropy"]
        rows = tq.kv_batch_get(list(self.replay_buffer.rows), PARTITION, select_fields=fields)
        flat = {name: torch.cat(rows[name].unbind()) for name in fields if name in rows}
        mask = flat["response_mask"].bool()
        if "entropy" in flat:
            metrics[_METRICS["entropy"]] = flat["entropy"][mask].mean().item()
        if self.config.actor_rollout_ref.rollout.calculate_log_probs:
            gaps = (flat["old_log_probs"] - flat["rollout_log_probs"])[mask]
            metrics[_METRICS["rollout_gap"]] = gaps.abs().max().item()
        return batch

    def _compute_advantage(self, batch: Any, metrics: dict[str, Any]) -> Any:
        if self._settings.objective_override:
            return self._shared_by_rows(super()._compute_advantage(batch, metrics))
        masks = tq.kv_batch_get(batch.keys, PARTITION, select_fields=["response_mask"])
        columns: defaultdict[str, list[torch.Tensor]] = defaultdict(list)
        hints = any(row.layout.hinted for row in self.replay_buffer.rows.values())
        for key, mask in zip(batch.keys, masks["response_mask"].unbind(), strict=True):
            row = self.replay_buffer.rows.get(key, SequenceCredit())  # or else it is padding
            numbers = torch.repeat_interleave(torch.tensor(row.layout.sampled, dtype=torch.long))
            columns["reply_numbers"].append(mask.long().masked_scatter(mask.bool(), numbers))
            columns["loss_weights"].append(mask * float(row.weight))
            columns["advantages"].append(mask * float(row.advantage))
            if self._settings.observation_loss or hints:
                weights = torch.zeros(len(mask))
                weights[: row.layout.hinted] = row.hinted
                for span in row.layout.observed:
                    weights[span.start : span.stop] = row.observed
                columns["observation_weights"].append(weights)
                columns["loss_mask"].append(mask + (weights > 0))  # the tokens that are scored
        fields = as_fields({**columns, "returns": columns["advantages"]})
        return tq.kv_batch_put(batch.keys, PARTITION, fields)

    def _shared_by_rows(self, batch: Any) -> Any:
        """Scale advantages by rows' shares: GRPO averages over a rollout, verl over a row."""
        shares = {key: row.share for key, row in self.replay_buffer.rows.items()}
        by_row = self.config.actor_rollout_ref.actor.loss_agg_mode == "seq-mean-token-mean"
        if by_row and min(shares.values()) < 1:
            rows = tq.kv_batch_get(list(shares), PARTITION, select_fields=["advantages"])
            scaled = [
                row * share
                for row, share in zip(rows["advantages"].unbind(), shares.values(), strict=True)
            ]
            write_rows(list(shares), "advantages", scaled)
        return batch

    def _get_required_batch_multiple(self, dp_size: int) -> int:
        """Return the size that verl pads a batch to: each update as large as the largest."""
        size: int = self.config.actor_rollout_ref.actor.ppo_mini_batch_size
        return len(self.replay_buffer.updates) * size * self._settings.rollouts

    def _update_actor(self, batch: Any, metrics: dict[str, Any]) -> Any:
        updates = self.replay_buffer.updates
        lengths = {key: tag["seq_len"] for key, tag in zip(batch.keys, batch.tags, strict=True)}
        order = arranged(lengths, [each.rows for each in updates], self.actor_rollout_wg.world_size)
        places = {key: place for place, key in enumerate(batch.keys)}
        batch.reorder([places[key] for key in order])
        batch.extra_info["rollouts_in_means"] = json.dumps([each.rollouts for each in updates])
        return super()._update_actor(batch, metrics)

    def _compute_metrics(
        self, batch: Any, metrics: dict[str, Any], timing_raw: dict[str, float], **position: int
    ) -> None:
        """End the step here, in verl's last call that knows its metrics."""
        if batch.keys != [_SKIPPED]:
            super()._compute_metrics(batch, metrics, timing_raw, **position)
        own = self.replay_buffer.seconds
        update = sum(timing_raw.get(name, 0.0) for name in _UPDATE_TIMERS)
        sync = timing_raw["update_weights"]
        generate = timing_raw["step"] - sum(own.values()) - update - sync
        figures = {name: float(metrics[key]) for name, key in _METRICS.items() if key in metrics}
        if skipped := round(metrics.get("actor/non_finite_updates", 0)):
            figures["non_finite_updates"] = skipped
        seconds = {**own, "generate": generate, "update": update, "sync": sync}
        if self._end_step({**self.replay_buffer.metrics, **figures, "time": seconds}):
            self.total_training_steps = self.global_steps  # as when the tokens are spent

    def _build_replay_buffer(self) -> None:
        """Build none, since each stage brings its own buffer."""

    def _init_dataloader(self) -> None:
        """Load no data set, so that no epoch ends the run."""
        self.steps_per_epoch = sys.maxsize

    def _init_resource_pool_mgr(self) -> None:
        trainer = self.config.trainer
        self.role_worker_mapping = {Role.ActorRollout: ray.remote(StageWorker)}
        self.resource_pool_manager = _Pools(
            {"global_pool": [trainer.n_gpus_per_node] * trainer.nnodes},
            {Role.ActorRollout: "global_pool"},
        )


class _Pools(ResourcePoolManager):
    def _check_resource_available(self) -> None:
        """Check nothing. The launcher has, and knows that CPU ranks need no GPU."""
