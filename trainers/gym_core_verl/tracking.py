"""One set of verl's own loggers for the whole run.

Each of verl's loops opens its own and counts steps from 1. A second stage would then start the
files afresh, and the first one's logger would end the W&B run that both share.
"""

from typing import Any

from omegaconf import OmegaConf
from verl.trainer import sft_trainer_ray
from verl.trainer.ppo.v1 import trainer_base
from verl.utils.tracking import Tracking


class Loggers:
    def __init__(self, config: Any) -> None:
        trainer, resolved = config.trainer, OmegaConf.to_container(config, resolve=True)
        names = trainer.project_name, trainer.experiment_name
        self._tracking = Tracking(*names, trainer.logger, resolved)
        self.earlier_steps = 0
        """Those of the stages before this one."""
        sft_trainer_ray.Tracking = trainer_base.Tracking = lambda **_: self

    def log(self, data: Any, step: int, backend: Any = None) -> None:
        self._tracking.log(data, self.earlier_steps + step, backend)

    def close(self) -> None:
        sft_trainer_ray.Tracking = trainer_base.Tracking = Tracking
        self._tracking.finish()
