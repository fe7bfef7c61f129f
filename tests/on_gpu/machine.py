"""The device that the checks run on, and the models that they share."""

from dataclasses import dataclass
from pathlib import Path

import torch

from gym_core import Request, Setup, TrainerSettings
from gym_core_local.trainer import Local


@dataclass(frozen=True)
class Machine:
    gpus: int
    folder: Path

    @property
    def device(self):
        return torch.device("cuda" if self.gpus else "cpu")

    @property
    def half(self):
        """The precision that a GPU would choose."""
        return "auto" if self.gpus else "bf16"

    def model(self, name, make):
        """Return the folder that `make(folder)` gave for the first check that asked."""
        if not (note := self.folder / f"{name}.path").exists():
            note.write_text(make(self.folder / name))
        return note.read_text()

    def trainer(self, model, **settings):
        trainer = Local(TrainerSettings(gpus=self.gpus, **settings), Setup(model, {}, 0, {}))
        assert trainer.network.device.type == self.device.type, f"it chose {trainer.device}"
        return trainer


def request(numbers, **more):
    """Each number below 20 is one token of a tiny model's."""
    return Request(({"role": "user", "content": " ".join(map(str, numbers))},), **more)
