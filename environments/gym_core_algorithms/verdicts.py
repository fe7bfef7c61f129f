"""Verdicts that several of these environments give."""

from gym_core import Verdict


def against_optimum(measure: str, found: int, best: int) -> Verdict:
    """The verdict on a solution, from its `measure` and that of the best."""
    metrics = {measure: found, f"optimal_{measure}": best}
    if found == best:
        return Verdict("correct", 1.0, metrics=metrics)
    smaller, larger = sorted((found, best))
    score = (smaller / larger) ** 10 if smaller > 0 else 0.0  # a flow can be negative
    message = f"its {measure} is {found}, and the best is {best}"
    return Verdict("suboptimal", score, (measure,), message, metrics)
