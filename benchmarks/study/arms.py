"""The methods that the studies compare, with the settings that each may try."""

from collections.abc import Sequence
from typing import Any

from sweeps import Arm, Changes

RATE, ALGORITHM = "trainer.learning_rate", "trainer.algorithm"


def each(key: str, *values: Any) -> list[Changes]:
    return [{key: value} for value in values]


def groups(step: int, *sizes: int) -> list[Changes]:
    """A step keeps its number of rollouts."""
    return [{"trainer.prompts": step // size, "trainer.rollouts": size} for size in sizes]


def default(stage: str, rates: Sequence[float], prompts: Sequence[int] = ()) -> Arm:
    """Only the rate and the size of a step are tuned, and a step holds 8 rollouts a prompt."""
    search = [each(RATE, *rates), each("trainer.prompts", *prompts)]
    return Arm("`frontier`", {stage: "frontier"}, search)


def recipe(stage: str, rates: Sequence[float]) -> Arm:
    """DAPO's refills spend compute on no update, so it may do without them."""
    start = {stage: "sliding_window", **groups(128, 16)[0], "trainer.overlong": False}
    search = [each(RATE, *rates), each(ALGORITHM, "dapo"), each("trainer.prompts", 4)]
    return Arm("RLVE's recipe", {**start, ALGORITHM: "grpo"}, search)


def window(stage: str, name: str, algorithm: str, rates: Sequence[float]) -> Arm:
    """It starts from the best settings of earlier trials. RAFT led in those, and may try more."""
    start = {stage: "sliding_window", f"{stage}.threshold": 0.6, ALGORITHM: algorithm}
    sizes = groups(128, 2, 8)
    if algorithm == "batch_baseline":
        start, sizes = {**start, **groups(128, 1)[0]}, each("trainer.prompts", 32, 64)
    else:
        start |= groups(128, 4)[0]
    thresholds = (0.45, 0.75) if algorithm == "raft" else (0.45,)
    search = [each(RATE, *rates), sizes, each(f"{stage}.threshold", *thresholds)]
    return Arm(f"window, {name}", start, search)


def any_window(stage: str) -> Arm:
    """For a pretrained model, which stops ending its replies unless overlong ones are penalised."""
    start = {stage: "sliding_window", f"{stage}.threshold": 0.6, **groups(64, 4)[0]}
    start |= {ALGORITHM: "grpo", "trainer.overlong": True}
    search = [
        each(ALGORITHM, "grpo", "raft"),
        each(RATE, 1e-5, 3e-5),
        each(f"{stage}.threshold", 0.4),
        groups(64, 2),
    ]
    return Arm("tuned window", start, search)


def scaler(stage: str, rates: Sequence[float]) -> Arm:
    """It is published with GRPO, and may take RAFT."""
    start = {stage: "scaler", ALGORITHM: "raft", **groups(128, 4)[0]}
    others: list[Changes] = [{ALGORITHM: "grpo", RATE: rates[0]}]
    search = [each(RATE, *rates), groups(128, 2), each(f"{stage}.target", 0.7), others]
    return Arm("SCALER's controller", start, search)


def levels_alone(stage: str, rates: Sequence[float]) -> Arm:
    """A control, which tells what the default's update adds to its choice of levels."""
    start = {stage: "frontier", ALGORITHM: "raft", **groups(128, 4)[0]}
    return Arm("`frontier`'s levels, RAFT", start, [each(RATE, *rates)])
