"""Grids, tables and sums as prompts and references show them."""

from collections.abc import Iterable, Sequence

from gym_core_families.numbered import spaced


def fold(cells: Sequence[int], width: int) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(cells[start : start + width]) for start in range(0, len(cells), width))


def grid_text(rows: Iterable[Iterable[object]]) -> str:
    return "\n".join(map(spaced, rows))


def table(rows: Iterable[Iterable[int]], label: str) -> str:
    return "\n".join(f"{label} {index}: {spaced(row)}" for index, row in enumerate(rows))


def weighted_sum(terms: Iterable[tuple[int, str]]) -> str:
    """Write a sum such as `3x^2 - x + 1`, from each coefficient and what it multiplies."""
    text = " ".join(
        f"{'-' if factor < 0 else '+'} {'' if abs(factor) == 1 and name else abs(factor)}{name}"
        for factor, name in terms
        if factor
    )
    return f"-{text[2:]}" if text.startswith("-") else text[2:] or "0"


def polynomial(coefficients: Sequence[int]) -> str:
    """Write a polynomial in x, whose coefficients run from the highest power down."""
    powers = ["", "x", *(f"x^{power}" for power in range(2, len(coefficients)))]
    return weighted_sum(zip(coefficients, reversed(powers[: len(coefficients)]), strict=True))
