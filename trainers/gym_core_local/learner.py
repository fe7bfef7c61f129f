"""Gradient updates, and the state behind them: the optimiser and the reference weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from gym_core import Group, RunError, TrainerSettings
from gym_core_local import objective
from gym_core_local.objective import Term
from gym_core_models.network import Network
from gym_core_models.packing import Pass
from gym_core_models.writing import writing


@dataclass(frozen=True)
class _Batch:
    """A pass, with the weight and the advantage of each of its targets."""

    layout: Pass
    weights: Tensor
    advantages: Tensor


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
        self._reference = {}
        self.anchor(anchor)

    def anchor(self, wanted: bool) -> None:
        """A branch may turn the KL term on or off within a stage."""
        if wanted != bool(self._reference):
            weights = self._network.weights if wanted else {}
            self._reference = {name: weight.detach().clone() for name, weight in weights.items()}

    def set_learning_rate(self, rate: float) -> None:
        self._optimizer.param_groups[0]["lr"] = rate

    def supervise(self, terms: Sequence[Term]) -> dict[str, float]:
        loss = 0.0
        for batch in self._micro_batches(terms):
            loss += _backward(batch, -self._network.target_log_probs(batch.layout))
        return _figures([{"loss": loss, "grad_norm": self._step()}])

    def reinforce(self, groups: Sequence[Group]) -> dict[str, float]:
        """One update for each share of the groups, all measured against the sampling policy."""
        count = self._settings.updates_per_step
        shares = [objective.terms(groups[start::count], self._settings) for start in range(count)]
        updates = [self._micro_batches(terms) for terms in shares if terms]
        if not updates:
            return {"loss": 0.0, "grad_norm": 0.0}
        # The first update starts from the sampling policy itself, so it needs no pass of its own.
        with torch.no_grad():
            later = [[self._log_probs(batch) for batch in batches] for batches in updates[1:]]
        results = [self._update(*pair) for pair in zip(updates, [None, *later], strict=True)]
        return _figures(results)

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
            with writing(folder):
                save_file(plain, folder / f"{name}.safetensors")

    def load(self, folder: Path) -> None:
        def read(name: str) -> dict[str, Tensor]:
            try:
                tensors = load_file(path := folder / f"{name}.safetensors")
            except SafetensorError as error:
                raise RunError(f"{path} is damaged: {error}") from None
            # Copied, so that nothing maps a file of a checkpoint that will be pruned.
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
        self, batches: Sequence[_Batch], sampled: Sequence[Tensor] | None
    ) -> dict[str, float]:
        settings, loss, kl = self._settings, 0.0, 0.0
        for place, batch in enumerate(batches):
            with torch.no_grad():
                reference = self._log_probs(batch, self._reference) if settings.kl else None
            new = self._log_probs(batch)
            old = new.detach() if sampled is None else sampled[place]
            losses = objective.policy_loss(new, old, batch.advantages, settings.clip)
            if reference is not None:
                divergence = objective.kl_estimate(new, reference)
                losses = losses + settings.kl * divergence
                kl += batch.weights.dot(divergence).item()
            loss += _backward(batch, losses)
        return {"loss": loss, "grad_norm": self._step(), **({"kl": kl} if settings.kl else {})}

    def _log_probs(self, batch: _Batch, weights: dict[str, Tensor] | None = None) -> Tensor:
        return self._network.target_log_probs(batch.layout, self._settings.temperature, weights)

    def _micro_batches(self, terms: Sequence[Term]) -> list[_Batch]:
        pairs, batches = [(term.prompt, term.response) for term in terms], []
        for layout in self._network.passes(pairs, self._settings.micro_batch):
            members = [terms[member] for member in layout.members]
            values = torch.tensor([(term.weight, term.advantage) for term in members])
            lengths = torch.tensor([len(term.response) for term in members])
            by_token = values.repeat_interleave(lengths, dim=0).to(self._network.device)
            batches.append(_Batch(layout, by_token[:, 0], by_token[:, 1]))
        return batches

    def _step(self) -> float:
        weights = self._network.weights.values()
        norm = torch.nn.utils.clip_grad_norm_(weights, self._settings.max_grad_norm)
        if norm.isfinite():
            self._optimizer.step()
        self._optimizer.zero_grad()
        return float(norm)


def _figures(updates: Sequence[dict[str, float]]) -> dict[str, float]:
    means = {name: sum(each[name] for each in updates) / len(updates) for name in updates[0]}
    skipped = sum(not isfinite(update["grad_norm"]) for update in updates)
    return {**means, "non_finite_updates": skipped} if skipped else means


def _backward(batch: _Batch, losses: Tensor) -> float:
    loss = (batch.weights * losses).sum()
    loss.backward()
    return loss.item()
