"""verl's FSDP engine, with passes that keep to their budget when there is no flash-attn.

verl counts only a pass's real tokens, pads it to its longest row under a square mask, and holds
the logits of every position at once.
"""

import os
from bisect import bisect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from verl.utils import fsdp_utils, tensordict_utils
from verl.utils.device import get_device_id, get_device_name
from verl.workers.engine import EngineRegistry, utils
from verl.workers.engine.fsdp import transformer_impl

from gym_core_models.head import Head, Targets
from gym_core_models.network import reach, span
from gym_core_models.packing import pack_as_one
from gym_core_verl.arranging import padded_passes

_VENDOR = "gym_core"


class Engine(transformer_impl.FSDPEngineWithLMHead):
    @classmethod
    def register(cls) -> None:
        EngineRegistry.register("language_model", "fsdp2", ["cuda", "cpu"], _VENDOR)(cls)
        os.environ["VERL_ENGINE_VENDOR"] = _VENDOR
        transformer_impl.prepare_micro_batches = _micro_batches
        fsdp_utils.fsdp_merge_unmerge = _merge

    def _build_fsdp_module(self, module: Any) -> Any:
        """Keep an adapted head or embedding with the root, since FSDP cannot make it a unit."""
        select = fsdp_utils._select_fsdp2_wrap_targets
        adapted = {
            part
            for each in module.modules()
            if hasattr(each, "base_layer")
            for part in each.modules()
        }
        fsdp_utils._select_fsdp2_wrap_targets = lambda *arguments: [
            each for each in select(*arguments) if each not in adapted
        ]
        try:
            return super()._build_fsdp_module(module)
        finally:
            fsdp_utils._select_fsdp2_wrap_targets = select

    def initialize(self) -> None:
        super().initialize()
        self._head = None
        # In these cases only verl's own forward pass knows how to lay out the input.
        recurrent = self.use_remove_padding and self.pass_packed_cu_seqlens
        reshaped = recurrent or self.use_ulysses_sp or self.pad_to_length
        if not (reshaped or self.model_config.use_fused_kernels):
            self._head = Head(self.module)
            with self.eval_mode(), self._precision():
                self._head.inspect(torch.device(get_device_id()))
                self.module.reshard()

    def forward_step(self, micro_batch: Any, loss_function: Any, forward_only: bool) -> Any:
        if not self._head or tensordict_utils.get(micro_batch, "calculate_sum_pi_squared", False):
            return super().forward_step(micro_batch, loss_function, forward_only)
        batch = micro_batch.to(get_device_id())
        with self._precision():
            output = self._score(self._head, batch)
            loss, metrics = torch.ones(()), {}
            if loss_function:
                group = self.get_data_parallel_group()
                loss, metrics = loss_function(model_output=output, data=batch, dp_group=group)
        detached = utils.detach_tree(output)
        return loss, {"model_output": detached, "loss": loss.item(), "metrics": metrics}

    def _score(self, head: Head, batch: Any) -> dict[str, Tensor]:
        """Return each token's figures for the one after it, and 0 where no loss will read them."""
        rows = batch["input_ids"]
        offsets = rows.offsets()
        places = _before_targets(offsets, batch["loss_mask"].unbind())
        if self.use_remove_padding:
            inputs, targets = _end_to_end(rows, places)
        elif rows.is_cpu and offsets.diff().max() <= reach(config := self.module.config):
            inputs, targets, places = _as_trees(rows, places, span(config))
        else:
            inputs, targets = _padded(rows, places)
        entropy = bool(tensordict_utils.get(batch, "calculate_entropy", False))
        with head.scoring(targets, float(batch["temperature"]), entropy=entropy):
            scores = self.module(**inputs, use_cache=False)
        whole = scores.new_zeros(len(scores), len(rows.values())).index_copy(1, places, scores)
        return {
            name: torch.nested.nested_tensor_from_jagged(values, offsets)
            for name, values in zip(("log_probs", "entropy"), whole, strict=False)
        }

    def _precision(self) -> torch.autocast:
        half = self._autocast_dtype != torch.float32
        return torch.autocast(get_device_name(), self._autocast_dtype if half else None, half)


def _merge(module: Any, do_merge: bool) -> None:
    """Merge the adapter for the rollout. verl's own merge misses an adapted head."""
    module.reshard()
    fsdp_utils._merge_or_unmerge_lora_(module, do_merge)


def _before_targets(offsets: Tensor, masks: Sequence[Tensor]) -> Tensor:
    """Find the tokens that predict a target. A mask ends with its row, and has no gaps."""
    ends = zip(offsets[1:].tolist(), masks, strict=True)
    places = torch.cat([end - len(mask) + mask.nonzero()[:, 0] - 1 for end, mask in ends])
    return places if len(places) else offsets[:1]  # a pass of padding must still reach the head


def _end_to_end(rows: Any, places: Tensor) -> tuple[dict[str, Tensor], Targets]:
    """Lay rows end to end for flash-attn, which tells them apart by their positions."""
    ids, offsets = rows.values(), rows.offsets()
    positions = torch.arange(len(ids)).to(ids) - offsets[:-1].repeat_interleave(offsets.diff())
    inputs = {"input_ids": ids[None], "position_ids": positions[None]}
    return inputs, Targets(places, torch.arange(len(places)).to(ids), ids[places + 1])


def _padded(rows: Any, places: Tensor) -> tuple[dict[str, Tensor], Targets]:
    """Pad rows on the right. That needs no mask, so torch can use its own flash kernel."""
    ids, offsets = rows.values(), rows.offsets()
    padded = torch.nn.utils.rnn.pad_sequence(rows.unbind(), batch_first=True)
    row = torch.searchsorted(offsets, places, right=True) - 1
    read = row * padded.shape[1] + places - offsets[row]
    return {"input_ids": padded}, Targets(read, torch.arange(len(read)).to(ids), ids[places + 1])


def _as_trees(rows: Any, places: Tensor, span: int) -> tuple[dict[str, Tensor], Targets, Tensor]:
    """Lay rows out as trees, so that a CPU reads once the prompts that they share."""
    ids, starts = rows.values().tolist(), rows.offsets().tolist()
    # A run is one turn's tokens. A row's last token is no place, so none reaches into the next row.
    runs = [
        run
        for run in places.tensor_split((places.diff() > 1).nonzero()[:, 0].cpu() + 1)
        if len(run)
    ]
    pairs = []
    for run in runs:
        first, last = int(run[0]) + 1, int(run[-1]) + 2
        pairs.append(
            (tuple(ids[starts[bisect(starts, first) - 1] : first]), tuple(ids[first:last]))
        )
    layout = pack_as_one(pairs, span)
    inputs = {"input_ids": layout.ids, "position_ids": layout.positions}
    inputs["attention_mask"] = layout.mask(rows.device)
    targets = Targets(layout.read, layout.sources, layout.targets)
    return inputs, targets, torch.cat([runs[member] for member in layout.members])


def _micro_batches(data: Any, dp_group: Any, **options: Any) -> Any:
    if tensordict_utils.get(data, "use_remove_padding", False):
        return utils.prepare_micro_batches(data, dp_group, **options)
    lengths, budget = data["input_ids"].offsets().diff().tolist(), data["max_token_len_per_gpu"]
    # The ranks gather weights together, so each makes as many passes as the busiest.
    count = torch.tensor(len(padded_passes(lengths, budget)), device=get_device_id())
    torch.distributed.all_reduce(count, torch.distributed.ReduceOp.MAX, dp_group)
    passes = padded_passes(lengths, budget, int(count))
    return [tensordict_utils.index_select_tensor_dict(data, rows) for rows in passes], passes
