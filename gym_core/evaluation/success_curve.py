"""What a few rollouts say about where a model's success falls to a half.

Success is taken to fall along a logistic curve in the level, from a ceiling. Its middle, width
and ceiling are unknown; the posterior over them is kept on a grid.
"""

from bisect import bisect_left
from itertools import accumulate
from math import exp, log

_WIDTHS = (0.3, 0.6, 1.0, 1.7, 3.0, 6.0, 12.0)
_CEILINGS = (0.99, 0.85)
_FLOOR = 0.005  # a lucky guess
_BELOW = 3.0  # how far past either end of the ladder the frontier may lie


class SuccessCurve:
    def __init__(self, highest: int) -> None:
        # Even steps in the logarithm: a level matters less, the higher it is.
        self._middles = [-_BELOW]
        while self._middles[-1] < highest + _BELOW:
            self._middles.append(self._middles[-1] + _step(self._middles[-1]))
        self._curves = [(m, w, c) for m in self._middles for w in _WIDTHS for c in _CEILINGS]
        self._log_weights = [0.0] * len(self._curves)

    def add(self, level: int, right: int, total: int) -> None:
        for place, (middle, width, ceiling) in enumerate(self._curves):
            # Shifted so that the curve passes a half at `middle`, whatever its ceiling.
            odds = (2 * ceiling - 1) * exp(min((level - middle) / width, 50))
            chance = max(_FLOOR, ceiling / (1 + odds))
            self._log_weights[place] += right * log(chance) + (total - right) * log(1 - chance)

    def quantiles(self, *shares: float) -> list[float]:
        """Of the frontier: the level at which half of the rollouts are right."""
        peak = max(self._log_weights)
        mass = list(accumulate(exp(weight - peak) for weight in self._log_weights))
        return [self._curves[bisect_left(mass, share * mass[-1])][0] for share in shares]

    def interval(self) -> tuple[float, float]:
        """95%, out to the edges of the grid's cells."""
        low, high = self.quantiles(0.025, 0.975)
        return low - _step(low) / 2, high + _step(high) / 2


def _step(level: float) -> float:
    return 0.2 + max(0.0, level) / 100
