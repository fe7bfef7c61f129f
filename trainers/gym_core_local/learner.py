"""Gradient updates, and the state behind them: the optimiser and the reference weights."""

from collections.abc import Sequence
from math import isfinite
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from gym_core import Group, RunError, Setup, TrainerSettings
from gym_core_local.terms import Batch, Term, batches, hints, merged, observations
from gym_core_models import credit, objective
from gym_core_models.network import Network
from gym_core_models.writing import writing


class Learner:
    def __init__(self, network: Network, settings: TrainerSettings, setup: Setup) -> None:
        self._network, self._settings, self._setup = network, settings, setup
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
        """Take or drop the KL reference, since a branch may switch that term within a stage."""
        if wanted != bool(self._reference):
            weights = self._network.weights if wanted else {}
            self._reference = {name: weight.detach().clone() for name, weight in weights.items()}

    def set_learning_rate(self, rate: float) -> None:
        self._optimizer.param_groups[0]["lr"] = rate

    def supervise(self, terms: Sequence[Term]) -> dict[str, float]:
        loss, passes = 0.0, self._micro_batches(terms)
        for batch in passes:
            loss += _backward((batch.weights * -self._network.scores(batch.layout)[0]).sum())
        return _figures([{"loss": loss, "grad_norm": self._step()}]) | _tokens([passes])

    def reinforce(self, groups: Sequence[Group]) -> dict[str, float]:
        """Update on each share of the groups in turn, measured against the sampling policy."""
        shares = credit.updates(groups, self._settings, self._setup.advantage)
        updates = [
            self._micro_batches(
                merged(groups, each)
                + hints(groups, each)
                + observations(groups, each, self._settings)
            )
            for each in shares
        ]
        if not updates:
            return {"loss": 0.0, "grad_norm": 0.0}
        # The first update starts from the sampling policy itself, so it needs no pass of its own.
        with torch.no_grad():
            later = [[self._log_probs(batch) for batch in batches] for batches in updates[1:]]
        results = [self._update(*pair) for pair in zip(updates, [None, *later], strict=True)]
        return _figures(results) | _tokens(updates)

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
        self, batches: Sequence[Batch], before: Sequence[Tensor] | None
    ) -> dict[str, float]:
        settings, loss, kl, entropy, observed = self._settings, 0.0, 0.0, 0.0, 0.0
        for place, batch in enumerate(batches):
            with torch.no_grad():
                reference = self._log_probs(batch, self._reference) if settings.kl else None
            scores = self._network.scores(batch.layout, settings.temperature, entropy=True)
            new, entropies = scores[:, batch.sampled]
            old = new.detach() if before is None else before[place]
            tokens = objective.Tokens(
                new,
                old,
                batch.advantages,
                batch.weights,
                batch.replies,
                entropies,
                reference,
                batch.sampler,
            )
            part, divergence = objective.loss(tokens, settings, self._setup.loss)
            if batch.observed is not None:
                surprise = -batch.observed.dot(scores[0])
                part, observed = part + surprise, observed + surprise.item()
            entropy += batch.copies.dot(entropies.detach()).item()
            loss, kl = loss + _backward(part), kl + divergence
        entropy /= sum(batch.copies.sum().item() for batch in batches)
        figures = {"loss": loss, "grad_norm": self._step(), "entropy": entropy}
        if settings.observation_loss:
            figures["observation_loss"] = observed / settings.observation_loss
        return {**figures, "kl": kl} if settings.kl else figures

    def _log_probs(self, batch: Batch, weights: dict[str, Tensor] | None = None) -> Tensor:
        scores = self._network.scores(batch.layout, self._settings.temperature, weights)
        return scores[0, batch.sampled]

    def _micro_batches(self, terms: Sequence[Term]) -> list[Batch]:
        return batches(terms, self._network, self._settings.micro_batch)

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


def _tokens(updates: Sequence[Sequence[Batch]]) -> dict[str, float]:
    return {"trained_tokens": sum(batch.layout.tokens for each in updates for batch in each)}


def _backward(loss: Tensor) -> float:
    loss.backward()
    return loss.item()
