"""Two finished runs of one seed side by side: held-out results, and the curve of training accuracy.

python benchmarks/compare_runs.py runs/baseline runs/other
"""

import argparse
import json
from pathlib import Path
from statistics import fmean
from typing import Any

from gym_core.intervals import change_interval

_BIN = 10


def lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def curve(run: Path) -> list[str]:
    """Each ten RL steps' mean accuracy, with the top level at their end."""
    steps = [event for event in lines(run / "metrics.jsonl") if event.get("kind") == "reinforce"]
    cells = []
    for start in range(0, len(steps), _BIN):
        part = steps[start : start + _BIN]
        tops = "".join(f" ({window['high']})" for window in part[-1]["envs"].values())
        cells.append(f"{100 * fmean(step['accuracy'] for step in part):.0f}{tops}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description="Two runs of one seed, side by side.")
    parser.add_argument("runs", type=Path, nargs=2)
    runs = parser.parse_args().runs
    for run in runs:
        evals = json.loads((run / "summary.json").read_text())["evals"]
        low, high = evals[-1]["interval"]
        held_out = " | ".join(f"{100 * each['accuracy']:.1f}" for each in evals)
        print(f"| {run.name} | {held_out} [{100 * low:.1f}, {100 * high:.1f}] |")
        print(f"| {run.name}, training | {' | '.join(curve(run))} |")
    first, second = (lines(max(run.glob("evals/*.jsonl"))) for run in runs)
    if [line["prompt"] for line in first] != [line["prompt"] for line in second]:
        parser.error("the runs were evaluated on different problems")
    pairs = zip(first, second, strict=True)
    moves = [(new["status"] == "correct") - (old["status"] == "correct") for old, new in pairs]
    low, high = change_interval(moves.count(1), moves.count(-1), len(moves))
    print(f"second less first: {100 * fmean(moves):+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]")


if __name__ == "__main__":
    main()
