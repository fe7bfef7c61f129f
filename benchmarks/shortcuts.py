"""How well the best cheap rule does in each built-in environment.

    python benchmarks/shortcuts.py [ENV]... [--levels 0 5 10] [-n 200] [--rules]

Generators draw again while one of their own rules wins, so those rules say little by themselves.
Each is therefore also tried on the same problem with its parts renumbered or reordered, which is
that rule with other ties and another order. The worse of the two is shown.

A cell is the share of problems on which the best rule is right, and then the best mean score. An
environment with fewer levels is measured at its last.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from random import Random
from time import process_time
from typing import Any

from gym_core import Environment
from gym_core.plugins import loader, registry

Data = dict[str, Any]


def _mixed(items: list[Any], rng: Random) -> list[Any]:
    return rng.sample(items, len(items))


def _graph(data: Data, rng: Random) -> Data:
    new = _mixed(list(range(data["vertices"])), rng)
    edges = [[new[a], new[b], *rest] for a, b, *rest in _mixed(data["edges"], rng)]
    return {"edges": edges, **{end: new[data[end]] for end in ("source", "target") if end in data}}


def _tuples(count: str, key: str) -> Callable[[Data, Random], Data]:
    def renumbered(data: Data, rng: Random) -> Data:
        new = _mixed(list(range(data[count])), rng)
        return {key: [[new[each] for each in items] for items in _mixed(data[key], rng)]}

    return renumbered


def _lists(*keys: str) -> Callable[[Data, Random], Data]:
    def reordered(data: Data, rng: Random) -> Data:
        order = _mixed(list(range(len(data[keys[0]]))), rng)
        return {key: [data[key][place] for place in order] for key in keys}

    return reordered


def _table(key: str) -> Callable[[Data, Random], Data]:
    def reordered(data: Data, rng: Random) -> Data:
        order = _mixed(list(range(len(data[key]))), rng)
        return {key: [[data[key][a][b] for b in order] for a in order]} | (
            {"planted": [order.index(city) for city in data["planted"]]}
            | {"radii": [data["radii"][city] for city in order]}
            if "radii" in data
            else {}
        )

    return reordered


def _formula(data: Data, rng: Random) -> Data:
    new = [
        0,
        *(name * rng.choice((1, -1)) for name in _mixed([*range(1, data["variables"] + 1)], rng)),
    ]
    clauses = _mixed(data["clauses"], rng)
    return {"clauses": [[new[n] if n > 0 else -new[-n] for n in clause] for clause in clauses]}


def _turned(*keys: str) -> Callable[[Data, Random], Data]:
    def turned(data: Data, rng: Random) -> Data:
        grids = {key: [list(line) for line in zip(*data[key][::-1], strict=True)] for key in keys}
        return {
            key: [*map("".join, grid)] if key == "rows" else grid for key, grid in grids.items()
        }

    return turned


_GRAPHS = "clique graph_colouring hamiltonian_path max_flow shortest_path spanning_tree"
DISGUISES: dict[str, Callable[[Data, Random], Data]] = {
    **dict.fromkeys([*_GRAPHS.split(), "topological_order"], _graph),
    "assignment": _table("costs"),
    "betweenness": _tuples("items", "clues"),
    "bin_packing": _lists("sizes"),
    "coin_game": lambda data, rng: {"coins": data["coins"][::-1]},
    "convex_hull": _lists("points"),
    "exact_cover": _tuples("elements", "sets"),
    "histogram_rectangle": lambda data, rng: {"heights": data["heights"][::-1]},
    "interval_scheduling": _lists("bookings"),
    "job_order": _lists("durations", "weights"),
    "knapsack": _lists("weights", "values"),
    "lights_out": _turned("lights"),
    "longest_common_subsequence": lambda data, rng: dict(
        zip(data, [*data.values()][::-1], strict=True)
    ),
    "sat": _formula,
    "sliding_puzzle": _turned("start", "goal"),
    "sokoban": _turned("rows"),
    "travelling_salesman": _table("distances"),
}


def _own_paths(board: Any) -> Iterator[tuple[str, str]]:
    """MAPF declares no rule, since it keeps its paper's ladder whatever this one gets."""
    lines = []
    for agent, (start, goal) in enumerate(zip(board.starts, board.goals, strict=True)):
        paths, order = {start: [start]}, [start]
        for row, column in order:
            for cell in (
                (row + 1, column),
                (row - 1, column),
                (row, column + 1),
                (row, column - 1),
            ):
                if board.holds(cell) and cell not in board.holes and cell not in paths:
                    paths[cell] = [*paths[row, column], cell]
                    order.append(cell)
        lines.append(f"Agent {agent}: {paths[goal]}")
    yield "each agent's own shortest path", "\n".join(lines)


def measure(name: str, level: int, count: int) -> tuple[dict[str, tuple[float, float]], float]:
    """Each rule's share of right answers and its mean score; and the seconds to make a problem."""
    environment: Environment[Any, Any] = loader.load(registry.find("environment", name))(id=name)
    rules = _own_paths if name == "mapf" else environment.cheap_answers
    right, earned, seconds = Counter[str](), Counter[str](), 0.0
    for index in range(count):
        seconds -= process_time()
        forms = {"": environment.problem(environment.task(level, split="shortcuts", index=index))}
        seconds += process_time()
        if name in DISGUISES:
            data = environment.dump(forms[""])
            bare = {key: value for key, value in data.items() if key not in ("planted", "solution")}
            forms[", renumbered"] = environment.load(bare | DISGUISES[name](data, Random(index)))
        for suffix, problem in forms.items():
            for rule, answer in rules(problem):
                verdict = environment.score(problem, f"<answer>{answer}</answer>")
                assert verdict.status != "error", verdict.message
                right[rule + suffix] += verdict.correct
                earned[rule + suffix] += verdict.score  # type: ignore[assignment]
    return {rule: (right[rule] / count, earned[rule] / count) for rule in right}, seconds / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--levels", type=int, nargs="+", default=[0, 5, 10])
    parser.add_argument("-n", type=int, default=200)
    parser.add_argument("--rules", action="store_true", help="name each level's best, with times")
    options = parser.parse_args()
    titles = " | ".join(f"level {level}" for level in options.levels)
    print(f"| environment | {titles} |\n|---|{'---:|' * len(options.levels)}")
    for name in options.names or registry.match("*"):
        cells, top = [], registry.find("environment", name).max_difficulty or 1000
        for level in options.levels:
            rules, seconds = measure(name, min(level, top), options.n)
            right, score = map(max, zip(*rules.values(), strict=True))
            best = max(rules, key=lambda rule: rules[rule][1])
            cells.append(
                f"{right:.0%}, {score:.2f}" + f" ({best}; {seconds * 1000:.1f} ms)" * options.rules
            )
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
