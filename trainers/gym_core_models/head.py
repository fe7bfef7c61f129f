"""Targets' log-probabilities, without ever holding the logits of a whole pass."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

CHUNK = 2**25
"""How many logits are held at once."""
_CPU_SLICE = 2**22


@dataclass(frozen=True)
class Targets:
    read: Tensor
    """The tokens that need logits, as places in the flattened input."""
    sources: Tensor
    """For each target, the place in `read` of the token before it."""
    ids: Tensor


class Head:
    """It works by hooks, since FSDP gathers weights only around a module's own call."""

    def __init__(self, model: Any) -> None:
        self._model, self._layer = model, model.get_output_embeddings()
        self._size: int = self._layer.weight.shape[0]
        config = model.config.get_text_config()
        self._cap: float | None = getattr(config, "final_logit_softcapping", None)
        self._scale: float = getattr(config, "logit_scale", None) or 1.0
        self._scale /= getattr(config, "logits_scaling", None) or 1.0
        self._known = False

    @torch.no_grad()
    def inspect(self, device: torch.device) -> None:
        """Allow chunks if the model does to its head's output just what its config says."""

        def ramp(_: Any, inputs: Any, output: Tensor) -> Tensor:
            return torch.linspace(-64, 64, self._size).to(output).expand_as(output).clone()

        with self._layer.register_forward_hook(ramp):
            ids = torch.zeros((1, 2), dtype=torch.long, device=device)
            logits = self._model(input_ids=ids, use_cache=False).logits[0, -1]
        expected = self._finish(ramp(None, None, logits)) if len(logits) == self._size else None
        self._known = expected is not None and torch.allclose(logits, expected, rtol=0.01)

    @contextmanager
    def scoring(self, targets: Targets, temperature: float, *, entropy: bool) -> Iterator[None]:
        """Have the model return a row of log-probabilities, and one of entropies, in the block."""
        score = partial(_score, temperature=temperature, entropy=entropy)
        rows, scores = max(1, CHUNK // self._size), []

        def narrow(_: Any, inputs: tuple[Tensor, ...]) -> Tensor:
            return inputs[0].flatten(0, 1).index_select(0, targets.read)[None]

        def set_aside(_: Any, inputs: Any, output: Tensor) -> Tensor:
            scores.append(output)
            return output.new_zeros(1, 1, self._size)  # for the model to scale or cap

        def result(_: Any, inputs: Any, output: Any) -> Tensor:
            if not scores:
                return score(output.logits[0], targets.sources, targets.ids)
            # FSDP hooks the head's output and the model's. On one tensor, the two would gather in
            # another order than on a rank whose pass needed no chunks.
            return scores.pop().clone()

        with ExitStack() as stack:
            stack.enter_context(self._layer.register_forward_pre_hook(narrow))
            stack.enter_context(self._model.register_forward_hook(result, prepend=True))
            if self._known and len(targets.read) > rows:
                chunked = partial(self._in_chunks, targets, score, rows)
                stack.enter_context(wrapped(self._layer, chunked))
                stack.enter_context(self._layer.register_forward_hook(set_aside))
            yield

    def _in_chunks(
        self,
        targets: Targets,
        score: Callable[..., Tensor],
        rows: int,
        project: Callable[[Tensor], Tensor],
        hidden: Tensor,
    ) -> Tensor:
        """Score a chunk at a time. The backward pass makes each chunk's logits again."""

        def one(states: Tensor, sources: Tensor, ids: Tensor) -> Tensor:
            return score(self._finish(project(states)), sources, ids)

        sources, order = targets.sources.sort(stable=True)
        ids, chunks = targets.ids[order], hidden[0].split(rows)
        starts = torch.arange(len(chunks) + 1, device=sources.device) * rows
        spans = pairwise(torch.searchsorted(sources, starts).tolist())
        parts = [
            checkpoint(one, states, sources[a:b] % rows, ids[a:b], use_reentrant=False)
            for states, (a, b) in zip(chunks, spans, strict=True)
        ]
        return torch.cat(parts, dim=1)[:, order.argsort()]

    def _finish(self, logits: Tensor) -> Tensor:
        logits = logits if self._scale == 1 else logits * self._scale
        return (logits / self._cap).tanh() * self._cap if self._cap else logits


@contextmanager
def wrapped(module: Any, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Have the module run `wrapper(its own forward, *arguments)` between its hooks."""
    own = module.forward
    module.forward = partial(wrapper, own)
    try:
        yield
    finally:
        del module.forward
        if module.forward != own:  # it was the instance's, and not the class's
            module.forward = own


def _score(
    logits: Tensor, sources: Tensor, ids: Tensor, *, temperature: float, entropy: bool
) -> Tensor:
    scores: Tensor = _Scores.apply(logits, sources, ids, temperature, entropy)  # type: ignore[no-untyped-call]
    return scores


def _log_softmax(logits: Tensor, temperature: float) -> Tensor:
    scaled = logits if temperature == 1 else logits.float() / temperature
    return scaled.log_softmax(dim=1, dtype=torch.float32)


def _entropies(table: Tensor) -> Tensor:
    """Return the entropy of each row of log-probabilities.

    A GPU pays for each operation, so it takes a whole chunk at once. A CPU pays for each fresh
    page, so it takes slices that are small enough for the allocator to reuse.
    """
    size = _CPU_SLICE if table.device.type == "cpu" else CHUNK
    parts = table.split(max(1, size // table.shape[1]))
    return -torch.cat([part.exp().mul_(part).sum(dim=1) for part in parts])


class _Scores(torch.autograd.Function):
    """A row of `log_softmax(logits / temperature)[sources, targets]`, and one of the entropies.

    Autograd's own gradient takes three more tables of the logits' size. This reuses the one saved.
    """

    @staticmethod
    def forward(
        ctx: Any,
        logits: Tensor,
        sources: Tensor,
        targets: Tensor,
        temperature: float,
        entropy: bool,
    ) -> Tensor:
        table = _log_softmax(logits, temperature)
        rows = [table[sources, targets]]
        if entropy:
            ctx.entropies = _entropies(table)
            rows.append(ctx.entropies[sources])
        ctx.save_for_backward(table, sources, targets)
        ctx.temperature = temperature
        return torch.stack(rows)

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, None, None, None, None]:
        table, sources, targets = ctx.saved_tensors
        incoming = incoming / ctx.temperature
        # index_add_ sums repeats in a fixed order on a CPU, which index_put_ does not.
        totals = incoming.new_zeros(len(incoming), len(table)).index_add_(1, sources, incoming)
        factors = -totals[0, :, None]
        if totals[1:].any():  # the slope of the entropy H is -p (log p + H)
            factors = (table + ctx.entropies[:, None]).mul_(-totals[1, :, None]).add_(factors)
        gradient = table.exp_().mul_(factors)
        gradient.view(-1).index_add_(0, sources * table.shape[1] + targets, incoming[0])
        return gradient, None, None, None, None
