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
    evaluation_due: bool = False
    """The run stopped between a step and its evaluation."""
    caps: dict[str, int] = field(default_factory=dict)
    """For some environments, the last level whose prompts fit."""
    prompt_limit: int = 0
    """The `max_prompt_tokens` under which those caps were set."""
    left_out: list[int] | None = None
    """The seeds of the held-out requests that did not fit at the start."""
    unmade: list[int] = field(default_factory=list)
    """The seeds of the tasks, outside RL, on which a generator failed."""
    errors: dict[str, int] = field(default_factory=dict)
    """For each environment, how many groups have had an error."""
    errors_in_a_row: dict[str, int] = field(default_factory=dict)
    non_finite_steps: int = 0
    """How many steps in a row have had a gradient that was not finite."""
    recent: list[list[int]] = field(default_factory=list)
    """For each of the last steps, its groups with an error, and all of its groups."""
