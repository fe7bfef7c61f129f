"""Numbers, tables and sums as prompts and references show them."""

from collections.abc import Iterable

from gym_core_families.numbered import spaced


def table(rows: Iterable[Iterable[int]], label: str) -> str:
    return "\n".join(f"{label} {index}: {spaced(row)}" for index, row in enumerate(rows))


def weighted_sum(terms: Iterable[tuple[int, str]]) -> str:
    """`3x^2 - x + 1`, from each coefficient and what it multiplies."""
    text = " ".join(
        f"{'-' if factor < 0 else '+'} {'' if abs(factor) == 1 and name else abs(factor)}{name}"
        for factor, name in terms
        if factor
    )
    return f"-{text[2:]}" if text.startswith("-") else text[2:] or "0"
