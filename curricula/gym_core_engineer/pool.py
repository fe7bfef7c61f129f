"""A round's fixed pool of instances, and the order in which its epochs visit them."""

from collections.abc import Sequence
from functools import lru_cache
from math import floor
from random import Random


def row_of(shares: Sequence[float], instances: int) -> list[int]:
    """Each instance's row. Counts follow the shares exactly, by the largest remainders."""
    exact = [share * instances / sum(shares) for share in shares]
    counts = [floor(each) for each in exact]
    by_remainder = sorted(range(len(exact)), key=lambda row: counts[row] - exact[row])
    for row in by_remainder[: instances - sum(counts)]:
        counts[row] += 1
    return [row for row, count in enumerate(counts) for _ in range(count)]


def visit(seed: str, drawn: int, instances: int) -> int:
    """Which instance a round's draw number 0, 1, 2 and so on takes."""
    epoch, place = divmod(drawn, instances)
    return _order(f"{seed}:{epoch}", instances)[place]


@lru_cache(maxsize=1)
def _order(seed: str, instances: int) -> list[int]:
    return Random(seed).sample(range(instances), instances)
