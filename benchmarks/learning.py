"""Train a config on several seeds, and print each one's held-out results as a Markdown table.

    python benchmarks/learning.py quickstart 0 1 2
    python benchmarks/learning.py mapf_cpu 0 1 2 --valid

Finished runs under runs/ are read rather than repeated.
"""

import argparse
import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import gym_core


def with_interval(value: float, interval: list[float], sign: str = "") -> str:
    low, high = (f"{100 * end:{sign}.1f}" for end in interval)
    return f"{100 * value:{sign}.1f} [{low}, {high}]"


def row(config: str, seed: int, valid: bool) -> list[str]:
    summary = gym_core.train(config, overrides={"seed": seed})
    with Path(summary["run"], "metrics.jsonl").open() as file:
        events: list[dict[str, Any]] = [json.loads(line) for line in file]
    tops = [
        (event["step"], sum(window["high"] for window in event["envs"].values()))
        for event in events
        if "envs" in event
    ]
    rises = [step for (step, top), (_, then) in pairwise(tops) if then > top]
    last = summary["evals"][-1]
    rate, interval = ("valid_rate", "valid_interval") if valid else ("accuracy", "interval")
    change = "valid_change" if valid else "change"
    return [
        str(seed),
        *(with_interval(each[rate], each[interval]) for each in summary["evals"]),
        with_interval(last[change], last[f"{change}_interval"], "+"),
        ", ".join(map(str, rises)) or "never",
        f"{sum(sum(event['time'].values()) for event in events) / 60:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Held-out results of a config on several seeds.")
    parser.add_argument("config")
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--valid", action="store_true", help="the valid rate, not accuracy")
    arguments = parser.parse_args()
    rows = [row(arguments.config, seed, arguments.valid) for seed in arguments.seeds]
    stages = [f"after stage {stage}, %" for stage in range(len(rows[0]) - 5)]
    header = [
        "seed",
        "before, %",
        *stages,
        "last stage's gain",
        "window rose after step",
        "minutes",
    ]
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
