"""Gradient updates, and the state behind them: the optimiser and the reference weights."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from gym_core import Group, RunError, TrainerSettings
from gym_core_local import objective
from gym_core_local.objective import Term
from gym_core_models.network import Network


class Learner:
    def __init__(self, network: Network, settings: TrainerSettings) -> None:
        self._network = network
        self._settings = settings
        self._reference: dict[str, Tensor] = {}
        self._optimizer = torch.optim.AdamW(
            network.weights.values(), weight_decay=settings.weight_decay, fused=True
        )

    def reset(self, *, anchor: bool) -> None:
        """Start a stage: forget Adam's moments, and take today's weights as the KL reference."""
        self._optimizer.state.clear()
        weights = self._network.weights if anchor else {}
        self._reference = {name: weight.detach().clone() for name, weight in weights.items()}

    def set_learning_rate(self, rate: float) -> None:
        self._optimizer.param_groups[0]["lr"] = rate

    def supervise(self, terms: Sequence[Term]) -> dict[str, float]:
        loss = 0.0
        for batch in self._micro_batches(terms):
            log_probs = self._network.log_probs([(term.prompt, term.response) for term in batch])
            parts = [-term.weight * new.sum() for term, new in zip(batch, log_probs, strict=True)]
            loss += _backward(parts)
        return {"loss": loss, "grad_norm": self._step()}

    def reinforce(self, groups: Sequence[Group]) -> dict[str, float]:
        """One update for each share of the groups, all measured against the sampling policy."""
        count = self._settings.updates_per_step
        shares = [objective.terms(groups[start::count], self._settings) for start in range(count)]
        updates = [list(self._micro_batches(terms)) for terms in shares if terms]
        if not updates:
            return {"loss": 0.0, "grad_norm": 0.0}
        # The first update starts from the sampling policy itself, so it needs no pass of its own.
        with torch.no_grad():
            later = [[self._log_probs(batch) for batch in batches] for batches in updates[1:]]
        results = [self._update(*pair) for pair in zip(updates, [None, *later], strict=True)]
        return {name: fmean(result[name] for result in results) for name in results[0]}

    def save(self, folder: Path) -> None:
        weights = self._network.weights
        moments = {
            f"{name}/{field}": value
            for name, weight in weights.items()
            for field, value in self._optimizer.state.get(weight, {}).items()
        }
        files = {"weights": weights, "optimizer": moments, "reference": self._reference}
        for name, tensors in files.items():
            plain = {key: tensor.detach().contiguous() for key, tensor in tensors.items()}
            save_file(plain, folder / f"{name}.safetensors")

    def load(self, folder: Path) -> None:
        def read(name: str) -> dict[str, Tensor]:
            # Copied, so that nothing maps a file of a checkpoint that will be pruned.
            tensors = load_file(folder / f"{name}.safetensors")
            return {
                key: value.to(self._network.device, copy=True) for key, value in tensors.items()
            }

        weights, saved = self._network.weights, read("weights")
        if {k: v.shape for k, v in saved.items()} != {k: v.shape for k, v in weights.items()}:
            raise RunError(f"the weights in {folder} do not fit the model")
        with torch.no_grad():
            for name, weight in weights.items():
                weight.copy_(saved.pop(name))
        for key, value in read("optimizer").items():
            name, _, field = key.rpartition("/")
            self._optimizer.state[weights[name]][field] = value
        self._reference = read("reference")

    def _update(
        self, batches: Sequence[Sequence[Term]], sampled: Sequence[Sequence[Tensor]] | None
    ) -> dict[str, float]:
        settings, loss, kl = self._settings, 0.0, 0.0
        for place, batch in enumerate(batches):
            with torch.no_grad():
                reference = self._log_probs(batch, self._reference) if settings.kl else []
            parts = []
            for row, (term, new) in enumerate(zip(batch, self._log_probs(batch), strict=True)):
                old = new.detach() if sampled is None else sampled[place][row]
                losses = objective.policy_loss(new, old, term.advantage, settings.clip)
                if settings.kl:
                    divergence = objective.kl_estimate(new, reference[row])
                    losses = losses + settings.kl * divergence
                    kl += term.weight * divergence.sum().item()
                parts.append(term.weight * losses.sum())
            loss += _backward(parts)
        return {"loss": loss, "grad_norm": self._step(), **({"kl": kl} if settings.kl else {})}

    def _log_probs(
        self, batch: Sequence[Term], weights: dict[str, Tensor] | None = None
    ) -> list[Tensor]:
        pairs = [(term.prompt, term.response) for term in batch]
        return self._network.log_probs(pairs, self._settings.temperature, weights)

    def _micro_batches(self, terms: Sequence[Term]) -> Iterator[Sequence[Term]]:
        ordered = sorted(terms, key=lambda term: len(term.prompt) + len(term.response))
        size = self._settings.micro_batch
        return (ordered[start : start + size] for start in range(0, len(ordered), size))

    def _step(self) -> float:
        weights = self._network.weights.values()
        norm = torch.nn.utils.clip_grad_norm_(weights, self._settings.max_grad_norm)
        if not norm.isfinite():
            raise RunError("the gradient is not finite; lower trainer.learning_rate")
        self._optimizer.step()
        self._optimizer.zero_grad()
        return float(norm)


def _backward(parts: Sequence[Tensor]) -> float:
    loss = torch.stack(list(parts)).sum()
    loss.backward()
    return loss.item()
