"""95% confidence intervals. Closed forms, which spare the bare install a SciPy dependency."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def share_interval(right: float, total: int) -> tuple[float, float]:
    """Wilson's interval for a proportion."""
    weight = total + _Z**2
    centre = (right + _Z**2 / 2) / weight
    margin = _Z * sqrt(right * (total - right) / total + _Z**2 / 4) / weight
    return (centre - margin if right else 0.0), (centre + margin if right < total else 1.0)


def change_interval(gained: int, lost: int, total: int) -> tuple[float, float]:
    """Agresti and Min's interval for the change in a proportion measured twice on one set."""
    pairs = total + 2
    centre = (gained - lost) / pairs
    margin = _Z * sqrt(gained + lost + 1 - (gained - lost) ** 2 / pairs) / pairs
    return max(-1.0, centre - margin), min(1.0, centre + margin)
