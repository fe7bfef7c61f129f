"""Boards that are kept for the benchmark.

A small lake has few boards, so separate random streams would not keep training apart from the
benchmark. Instead a hash splits all boards of the benchmark's shapes, whatever the agents' order.
"""

from hashlib import sha256

from gym_core_mapf.board import Board

BENCHMARK_SIZES = {3: range(3, 11), 4: range(4, 11), 5: range(5, 11)}
"""The benchmark's numbers of agents, each with its sizes of lake."""
_ONE_IN = 4


def in_benchmark(size: int, agents: int) -> bool:
    return size in BENCHMARK_SIZES.get(agents, ())


def is_reserved(board: Board) -> bool:
    if not in_benchmark(board.size, len(board.starts)):
        return False
    return sha256(board.layout.encode()).digest()[0] % _ONE_IN == 0
