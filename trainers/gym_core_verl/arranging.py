"""Which of a batch's rows go to which update, rank and pass."""

from collections.abc import Mapping, Sequence
from itertools import islice


def arranged(lengths: Mapping[str, int], updates: Sequence[Sequence[str]], ranks: int) -> list[str]:
    """Order the rows as verl cuts them: a run for each rank, and in it a part for each update.

    The rows of `lengths` that are in no update are padding, and bring all updates to one size.
    """
    real = {key for rows in updates for key in rows}
    padding = (key for key in lengths if key not in real)
    size = len(lengths) // len(updates)
    runs: list[list[str]] = [[] for _ in range(ranks)]
    for rows in updates:
        filled = sorted([*rows, *islice(padding, size - len(rows))], key=lengths.__getitem__)
        for place, key in enumerate(filled):
            # Dealt back and forth, so that the ranks get about as many tokens each.
            lap, rank = divmod(place, ranks)
            runs[ranks - 1 - rank if lap % 2 else rank].append(key)
    return [key for run in runs for key in run]


def padded_passes(lengths: Sequence[int], budget: int, at_least: int = 1) -> list[list[int]]:
    """Gather rows of like length, in passes that are within the budget once padded."""
    passes: list[list[int]] = []
    for row in sorted(range(len(lengths)), key=lambda row: -lengths[row]):
        if not passes or (len(passes[-1]) + 1) * lengths[passes[-1][0]] > budget:
            passes.append([])
        passes[-1].append(row)
    while len(passes) < at_least:
        place = max(range(len(passes)), key=lambda place: len(passes[place]))
        rows, half = passes[place], len(passes[place]) // 2
        passes[place : place + 1] = rows[:half], rows[half:]
    return passes
