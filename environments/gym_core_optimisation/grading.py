"""An answer's worth beside the optimum."""

from fractions import Fraction

from gym_core import Verdict

CACHED = 64
"""How many problems keep their optimum, so that a group's rollouts share one solve."""


def credit(value: Fraction | int, best: Fraction | int, baseline: Fraction | float) -> float:
    """Half the fifth power of the way to `best` from `baseline`, which a simple rule reaches."""
    gap, span = value - best, baseline - best
    return 0.5 * float(1 - gap / span) ** 5 if gap * gap < span * span else 0.0


def graded(value: Fraction | int, best: Fraction | int, baseline: Fraction | float) -> Verdict:
    """The verdict on a feasible answer whose objective is `value`."""
    metrics = {"objective": float(value), "optimum": float(best)}
    if value == best:
        return Verdict("correct", 1.0, metrics=metrics)
    message = "the objective is {objective:.15g}, and the best is {optimum:.15g}".format(**metrics)
    return Verdict("suboptimal", credit(value, best, baseline), ("objective",), message, metrics)
