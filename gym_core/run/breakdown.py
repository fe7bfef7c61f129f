"""Valid and optimal rates, by the value of each of some params."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from gym_core.contracts.verdict import Verdict
from gym_core.intervals import share_interval


class Breakdown:
    def __init__(self, params: Sequence[str]) -> None:
        self._params = params
        self._all: Counter[str] = Counter()
        self._by: dict[str, dict[Any, Counter[str]]] = {p: defaultdict(Counter) for p in params}

    def add(self, params: Mapping[str, Any], verdict: Verdict) -> None:
        """Count a verdict, unless the verifier failed."""
        if verdict.status != "error":
            for counts in [self._all, *(self._by[name][params[name]] for name in self._params)]:
                counts.update(problems=1, valid=verdict.valid, right=verdict.status == "correct")

    def whole(self) -> dict[str, Any]:
        return _rates(self._all)

    def rows(self) -> list[dict[str, Any]]:
        """A row for each value of each param, and last the whole, whose `param` is None."""
        cells: list[tuple[str | None, Any, Counter[str]]] = [
            (name, value, by[value]) for name, by in self._by.items() for value in sorted(by)
        ]
        return [
            {"param": name, "value": value, **_rates(counts)}
            for name, value, counts in [*cells, (None, None, self._all)]
        ]


def _rates(counts: Counter[str]) -> dict[str, Any]:
    right, valid, total = counts["right"], counts["valid"], counts["problems"]
    return {
        "accuracy": right / total if total else None,
        "interval": list(share_interval(right, total)) if total else None,
        "valid_rate": valid / total if total else None,
        "valid_interval": list(share_interval(valid, total)) if total else None,
        "problems": total,
    }
