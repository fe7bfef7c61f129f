"""gym-core's objective, as the loss that verl's engine calls for each pass."""

from typing import Any

import torch
from torch import Tensor
from verl.utils.metric import AggregationType, Metric
from verl.workers.utils.padding import no_padding_2_padding

from gym_core import Loss, TrainerSettings
from gym_core_models import objective


def policy_loss(
    settings: TrainerSettings,
    plugin: Loss | None,
    model_output: Any,
    data: Any,
    dp_group: Any = None,
) -> tuple[Tensor, dict[str, Any]]:
    mask = data["response_mask"].to_padded_tensor(0).bool()

    def stored(field: str) -> Any:
        return data[field].to_padded_tensor(0)[mask] if field in data else None

    def computed(name: str) -> Any:
        return (
            no_padding_2_padding(model_output[name], data)[mask] if name in model_output else None
        )

    tokens = objective.Tokens(
        computed("log_probs"),
        stored("old_log_probs"),
        stored("advantages"),
        stored("loss_weights"),
        stored("reply_numbers") * len(mask) + mask.nonzero()[:, 0],
        computed("entropy"),
        stored("ref_log_prob"),
        stored("rollout_log_probs"),
    )
    loss, kl = objective.loss(tokens, settings, plugin)
    figures = {"kl_loss": kl} if settings.kl else {}
    if "observation_weights" in data:  # those of hints too
        weights = data["observation_weights"].to_padded_tensor(0)
        surprise = -(weights * no_padding_2_padding(model_output["log_probs"], data)).sum()
        loss = loss + surprise
        if settings.observation_loss:
            figures["observation_loss"] = surprise.item() / settings.observation_loss
    ranks = data["dp_size"]  # FSDP takes the mean of their gradients
    return loss * ranks, {
        name: Metric(value=torch.tensor(value * ranks), aggregation=AggregationType.SUM)
        for name, value in figures.items()
    }
