"""One rank's share of the training state: weights, optimiser and the KL reference.

It is saved as a torch distributed checkpoint, which loads on any number of ranks. verl's own
format loads only on as many as wrote it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import peft
import torch
from torch.distributed.checkpoint import state_dict_loader, state_dict_saver
from torch.distributed.checkpoint.api import CheckpointException
from torch.distributed.tensor import DTensor, distribute_tensor
from verl.utils.device import get_device_id, get_torch_device
from verl.utils.model import get_hf_auto_model_class

from gym_core_verl.safe_reader import SafeReader


class Shards:
    def __init__(self, engine: Any) -> None:
        self._engine = engine
        self._weights: dict[str, DTensor] = {
            name: weight
            for name, weight in engine.module.named_parameters()
            if weight.requires_grad
        }
        self._reference: dict[str, Any] = {}
        self._set_aside: dict[str, Any] = {}
        self._scheduled = torch.tensor(0)

    def reset(self, *, anchor: bool) -> None:
        """Start a stage: forget Adam's moments, and take today's weights as the KL reference."""
        self._engine.optimizer.state.clear()
        self._scheduled.zero_()
        self._reference = {}
        self.anchor(anchor)

    def anchor(self, wanted: bool) -> None:
        """Take or drop the KL reference, since a branch may switch that term within a stage."""
        if wanted != bool(self._reference):
            self._reference = self._copies() if wanted else {}

    def schedule(self, rate: float, steps: int) -> None:
        """Give the stage a learning-rate schedule of its own, at the point that it has reached."""
        engine = self._engine
        for group in engine.optimizer.param_groups:
            group["lr"] = group["initial_lr"] = rate
        engine.optimizer_config.total_training_steps = steps
        engine.lr_scheduler = engine._build_lr_scheduler(engine.optimizer)
        for _ in range(self._scheduled):
            engine.lr_scheduler.step()

    @contextmanager
    def as_reference(self) -> Iterator[None]:
        """Let the reference stand in for the weights, which wait in host memory."""
        self._swap(self._reference)
        try:
            yield
        finally:
            self._swap(self._reference)

    def use_initial(self, initial: bool) -> None:
        """Read the run's first weights again and let them stand in, or go back to today's."""
        if initial:
            model = self._pretrained() if torch.distributed.get_rank() == 0 else None
            for name, weight in self._weights.items():
                whole = model.get_parameter(name).detach() if model else torch.empty(weight.shape)
                shard = distribute_tensor(
                    whole.to(get_device_id()), weight.device_mesh, weight.placements
                )
                self._set_aside[name] = shard.to("cpu")
        self._swap(self._set_aside)
        if not initial:
            self._set_aside = {}

    def save(self, folder: str) -> None:
        self._scheduled.fill_(self._engine.lr_scheduler.last_epoch)
        try:
            state_dict_saver.save(self._state(), checkpoint_id=folder)
        except CheckpointException as error:  # it is no `Exception`, and would end the worker
            (first, _), *_ = error.failures.values()
            raise OSError(f"{type(first).__name__}: {first}") from None

    def load(self, folder: str) -> None:
        # Adam's moments are made where the weights are, so offloaded weights come back for this.
        with self._engine.train_mode():
            self._load(folder)

    def _load(self, folder: str) -> None:
        stored = (reader := SafeReader(folder)).read_metadata().state_dict_metadata
        optimizer = self._engine.optimizer
        for key, entry in stored.items():
            kind, _, rest = key.partition("/")
            if kind == "optimizer":
                name, _, field = rest.rpartition("/")
                weight = self._weights[name]
                scalar = not getattr(entry, "size", None)
                empty = torch.zeros(()) if scalar else torch.zeros_like(weight)
                optimizer.state[weight][field] = empty
        if any(key.startswith("reference/") for key in stored):
            self._reference = self._copies()
        self._engine.module.reshard()
        state_dict_loader.load(self._state(), storage_reader=reader)

    def export(self, folder: str) -> None:
        """Write a plain fp32 model from rank 0, with any adapter merged in."""
        first, trained = torch.distributed.get_rank() == 0, {}
        for name, weight in self._weights.items():
            whole = weight.detach().to(get_device_id()).full_tensor()  # type: ignore[attr-defined]
            if first:
                trained[name] = whole.cpu()
        if not first:
            return
        model = self._pretrained()
        with torch.no_grad():
            for name in list(trained):
                model.get_parameter(name).copy_(trained.pop(name))
        plain = model.merge_and_unload() if isinstance(model, peft.PeftModel) else model
        plain.save_pretrained(folder)

    def _pretrained(self) -> Any:
        """Return the config's model in host memory, with a new adapter if one is being trained."""
        config = self._engine.model_config
        loader = get_hf_auto_model_class(config.hf_config)
        model = loader.from_pretrained(config.local_path, dtype=torch.float32)
        adapters = getattr(self._engine.module, "peft_config", None)
        return peft.get_peft_model(model, adapters["default"]) if adapters else model

    def _state(self) -> dict[str, Any]:
        _settle()
        moments = self._engine.optimizer.state
        return {
            "scheduled": self._scheduled,
            **{f"weights/{name}": weight.detach() for name, weight in self._weights.items()},
            **{f"reference/{name}": weight for name, weight in self._reference.items()},
            **{
                f"optimizer/{name}/{field}": value
                for name, weight in self._weights.items()
                for field, value in moments.get(weight, {}).items()
            },
        }

    def _copies(self) -> dict[str, Any]:
        _settle()
        return {name: each.detach().to("cpu", copy=True) for name, each in self._weights.items()}

    @torch.no_grad()
    def _swap(self, others: dict[str, Any]) -> None:
        _settle()
        self._engine.module.reshard()  # or the next pass would use weights gathered before this
        for name, weight in self._weights.items():
            live, kept = weight.to_local(), others[name].to_local()
            held = live.to("cpu", copy=True)
            live.copy_(kept)
            kept.copy_(held)


def _settle() -> None:
    """Wait for the copies that verl offloads without waiting."""
    get_torch_device().synchronize()
