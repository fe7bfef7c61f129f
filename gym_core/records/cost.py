"""What a step costs, and what a run has spent, as its events add up."""

from collections.abc import Iterable, Mapping
from typing import Any

from gym_core.config.trainer_settings import COSTS


def flops(parameters: int, read: int, generated: int, trained: int) -> float:
    """Count two operations a weight for a token's forward pass, and four more for its backward."""
    return float(parameters * (2 * (read + generated) + 6 * trained))


def amount(cost: float, measure: str) -> str:
    digits = {"flops": ".3g", "seconds": ",.1f"}.get(measure, ",.0f")
    return f"{cost:{digits}} {COSTS[measure]}"


class Spent:
    def __init__(self, events: Iterable[Mapping[str, Any]] = ()) -> None:
        self.totals: dict[str, float] = dict.fromkeys(COSTS, 0)
        """By measure. One that any step did not log is left out, since its sum is unknown."""
        for event in events:
            self.add(event)

    def add(self, event: Mapping[str, Any]) -> None:
        self.totals["tokens"] = event.get("tokens", self.totals["tokens"])
        if event.get("event") != "step":
            return
        own = {**event, "seconds": sum(event["time"].values())} if "time" in event else event
        for name in self.totals.keys() - {"tokens"}:
            if name in own:
                self.totals[name] += own[name]
            else:
                del self.totals[name]

    def share_of(self, budgets: Mapping[str, float]) -> float:
        """Return how much is used of the budget that is nearest to its end."""
        return max((self.totals.get(name, 0) / each for name, each in budgets.items()), default=0)
