"""The recipe of the benchmark in "From Trainee to Trainer" (arXiv 2606.17682)."""

from collections.abc import Iterator

from gym_core_mapf.generation.reserve import BENCHMARK_SIZES
from gym_core_mapf.knobs import Knobs

_CELL = 50
_WAITING_IN_A_CELL = {0.25: 13, 0.5: 25, 0.75: 38}
_HOLE_RATIOS = (0.1, 0.2, 0.3, 0.4, 0.5)


def recipe() -> Iterator[Knobs]:
    """The knobs of each instance. Those that need a wait are spread evenly over the hole ratios."""
    for agents, sizes in BENCHMARK_SIZES.items():
        for size in sizes:
            for wait_ratio, waiting in _WAITING_IN_A_CELL.items():
                for place in range(_CELL):
                    hole_ratio = _HOLE_RATIOS[place * len(_HOLE_RATIOS) // _CELL]
                    waits = (place + 1) * waiting // _CELL > place * waiting // _CELL
                    if waits and (size, hole_ratio) == (3, 0.5):
                        hole_ratio = 0.4  # three agents on four cells never need a wait
                    yield Knobs(
                        size=size,
                        agents=agents,
                        hole_ratio=hole_ratio,
                        wait_ratio=wait_ratio,
                        needs_wait=waits,
                        reserved=True,
                    )
