"""Where a run stands. With the config and the trainer's files, this is all that resuming needs."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class RunState:
    step: int = 0
    stage: int = 0
    stage_step: int = 0
    position: int = 0
    """Which curriculum of the config's list is running."""
    round: int = 0
    """How many stages that curriculum has finished."""
    tokens: int = 0
    drawn: dict[str, int] = field(default_factory=dict)
    """How many tasks each environment has given: its next task's index."""
    curriculum: dict[str, Any] | None = None
    reward: Any = None
