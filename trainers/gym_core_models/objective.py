"""The loss of a pass's sampled tokens. `local` and verl both minimise this one function."""

from typing import NamedTuple

import torch
from torch import Tensor

from gym_core import Loss, RunError, TrainerSettings

# These are verl's.
_DUAL_CLIP = 3.0
_MAX_LOG_RATIO = 20.0
_MAX_SEQUENCE_LOG_RATIO = 10.0
_MAX_KL = 10.0


class Tokens(NamedTuple):
    """Flat tensors, with a place for each sampled token."""

    new: Tensor
    """The log-probability now."""
    old: Tensor
    """The trainer's, at the start of the step."""
    advantages: Tensor
    weights: Tensor
    replies: Tensor
    """A number that the tokens of one reply share."""
    entropy: Tensor | None = None
    reference: Tensor | None = None
    sampler: Tensor | None = None
    """The log-probability with which it was drawn."""


def loss(
    tokens: Tokens, settings: TrainerSettings, plugin: Loss | None = None
) -> tuple[Tensor, float]:
    """Return the weighted sums of the tokens' losses, and of their divergences."""
    ratios = _ratios(tokens, by_reply=settings.objective.ratio == "sequence")
    losses = _asked(plugin, tokens, ratios) if plugin else _clipped(tokens, ratios, settings)
    if settings.importance_cap:
        assert tokens.sampler is not None
        losses = losses * _ratio(tokens.old - tokens.sampler).clamp(max=settings.importance_cap)
    if settings.entropy_bonus:
        assert tokens.entropy is not None
        losses = losses - settings.entropy_bonus * tokens.entropy
    kl = 0.0
    if settings.kl:
        assert tokens.reference is not None
        divergence = kl_estimate(tokens.new, tokens.reference)
        losses = losses + settings.kl * divergence
        kl = (tokens.weights * divergence).sum().item()
    return (tokens.weights * losses).sum(), kl


def kl_estimate(new: Tensor, reference: Tensor) -> Tensor:
    """Estimate each token's divergence from the reference, as GRPO does."""
    gap = (reference - new).clamp(-_MAX_LOG_RATIO, _MAX_LOG_RATIO)
    return torch.clamp(gap.exp() - gap - 1, max=_MAX_KL)


def _ratio(gaps: Tensor) -> Tensor:
    return gaps.clamp(-_MAX_LOG_RATIO, _MAX_LOG_RATIO).exp()


def _ratios(tokens: Tokens, *, by_reply: bool) -> Tensor:
    gaps = tokens.new - tokens.old
    if not by_reply:
        return _ratio(gaps)
    # Its value is the reply's geometric mean, and its gradient is the token's own.
    _, places, counts = tokens.replies.unique(return_inverse=True, return_counts=True)
    means = gaps.new_zeros(len(counts)).index_add_(0, places, gaps.detach()) / counts
    shared: Tensor = gaps - gaps.detach() + means[places]
    return shared.clamp(max=_MAX_SEQUENCE_LOG_RATIO).exp()


def _clipped(tokens: Tokens, ratios: Tensor, settings: TrainerSettings) -> Tensor:
    (fall, rise), clipping = settings.clip, settings.objective.clipping
    if clipping == "weight":
        return -tokens.advantages * ratios.clamp(1 - fall, 1 + rise).detach() * tokens.new
    losing = ratios.clamp(1 - fall, _DUAL_CLIP if clipping == "dual" else None)
    return -tokens.advantages * ratios.clamp(max=1 + rise).where(tokens.advantages >= 0, losing)


def _asked(plugin: Loss, tokens: Tokens, ratios: Tensor) -> Tensor:
    losses = plugin.values(tokens.new, ratios, tokens.advantages)
    if not (isinstance(losses, Tensor) and losses.shape == ratios.shape and losses.requires_grad):
        raise RunError(
            f"the loss {type(plugin).__name__} must give a tensor with a value for each token, "
            "and a gradient"
        )
    return losses
