"""Early experience against imitation, on `webshop`.

    OMP_NUM_THREADS=1 python benchmarks/study/shop_study.py [METHOD …]

Every method has the same demonstrations and updates. Its rate is tuned on two seeds, and then it
runs on ten or twenty others. Finished runs under runs/ are read, not repeated.
"""

import argparse
import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from time import process_time
from typing import Any

import shop_reader
from shop_writer import scripted_writer

import gym_core
from gym_core.records.rates import mean_of

ROOT = Path("runs/shop")
TUNING_SEEDS, SEEDS, PROBLEMS = (100, 101), range(10), 256
MORE_SEEDS = dict.fromkeys(("imitation", "iwm_mixed"), range(20))
SHARED = {"demonstrations": 64, "steps": 300, "batch": 16, "levels": shop_reader.LEVEL}
_SUMMED_UP = {"kind": "iwm", "validation": 0, "proposals": "admissible", "alternatives": 5}
_SUMMED_UP |= {"summaries": "environment"}
METHODS: dict[str, dict[str, Any]] = {
    "imitation": {"kind": "imitation"},
    "iwm": _SUMMED_UP,
    "iwm_mixed": {**_SUMMED_UP, "share": 0.5},
    "copy_mixed": {**_SUMMED_UP, "share": 0.5, "target": "copy"},
    "reflection": {"kind": "self_reflection", "proposals": "admissible"},
}
RL = {"kind": "static", "levels": shop_reader.LEVEL, "steps": 30}
AS_STARTS = ("imitation", "iwm", "iwm_mixed")
FIRST_RATE, FIRST_RL_RATE = 4e-3, 2e-4
Scores = dict[str, float]


def config(seed: int, model: Path, curriculum: Mapping[str, Any]) -> dict[str, Any]:
    shop = {"name": "webshop", "settings": {"partial_credit": False}}
    unseen = {"name": "webshop", "id": "out", "settings": {"distribution": "out"}}
    return {
        "seed": seed,
        "model": str(model),
        "chat": {"system": ""},
        "environments": [shop],
        "curriculum": dict(curriculum),
        "eval": {
            "every": 0,
            "problems": PROBLEMS,
            "levels": shop_reader.LEVEL,
            "environments": [shop, *[unseen] * (seed not in TUNING_SEEDS)],
        },
        "limits": {"workers": 1},
        "trainer": {
            "kind": "local",
            "gpus": 0,
            "algorithm": "grpo",
            "warmup_steps": 10,
            "decay": "linear",
            "max_response_tokens": 24,
            "micro_batch": 64,
            "generation_batch": 256,
            "save_every": 0,
        },
    }


def finished(name: str, whole: Mapping[str, Any]) -> Scores:
    """Train once, and return the success on each distribution, with the CPU time."""
    if not (stored := ROOT / name / "success.json").exists():
        shutil.rmtree(stored.parent, ignore_errors=True)
        start = process_time()
        levels = gym_core.train(whole, out=stored.parent, quiet=True)["evals"][-1]["levels"]
        cells = {id: each[str(shop_reader.LEVEL)] for id, each in levels.items()}
        scores = {id: 100 * each["correct"] / each["rollouts"] for id, each in cells.items()}
        stored.write_text(json.dumps({**scores, "seconds": round(process_time() - start)}))
        print(name, stored.read_text(), flush=True)
    return dict(json.loads(stored.read_text()))


def supervised(method: str, writer: str, rate: float, seed: int) -> Scores:
    curriculum = {**SHARED, **METHODS[method], "learning_rate": rate}
    if method == "reflection":
        curriculum["endpoint"] = {"url": writer, "model": "scripted"}
    return finished(f"{method}-{rate:g}-{seed}", config(seed, ROOT / "reader", curriculum))


def reinforced(start: str, rate: float, seed: int) -> Scores:
    """Go on from a supervised run of the same seed."""
    whole = config(seed, ROOT / f"{start}-{seed}" / "model", RL)
    whole["trainer"] |= {"learning_rate": rate, "warmup_steps": 0, "prompts": 8, "rollouts": 8}
    return finished(f"{start}-rl-{rate:g}-{seed}", whole)


def tuned(run: Callable[[float, int], Scores], first: float) -> float:
    """Double or halve the rate until neither does better on the tuning seeds."""

    def score(rate: float) -> float:
        return fmean(run(rate, seed)["webshop"] for seed in TUNING_SEEDS)

    while (best := max((first, first / 2, first * 2), key=score)) != first:
        first = best
    return best


def table(results: Mapping[str, tuple[float, Sequence[Scores]]]) -> None:
    print("| method | rate | CPU s | in, % | lead | out, % | lead |\n" + "|---" * 7 + "|")
    _, rivals = results["imitation"]
    for method, (rate, runs) in results.items():
        cells = [method, f"{rate:g}", f"{fmean(run['seconds'] for run in runs):.0f}"]
        for id in ("webshop", "out"):
            lead = mean_of([a[id] - b[id] for a, b in zip(runs, rivals, strict=False)])
            interval = "{:+.1f} [{:+.1f}, {:+.1f}]".format(lead.mean, *lead.interval)
            cells += [f"{fmean(run[id] for run in runs):.1f}", interval * (runs is not rivals)]
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Early experience against imitation.")
    parser.add_argument("methods", nargs="*", default=list(METHODS))
    parser.add_argument("--rl", nargs="*", default=AS_STARTS, help="The methods to go on from.")
    given = parser.parse_args()
    if not (ROOT / "reader").exists():
        shop_reader.pretrain(ROOT / "reading")
        (ROOT / "reading").rename(ROOT / "reader")
    results, after_rl = {}, {}
    with scripted_writer() as writer:
        for method in dict.fromkeys(["imitation", *given.methods]):
            rate = tuned(run := partial(supervised, method, writer), FIRST_RATE)
            results[method] = rate, [run(rate, seed) for seed in MORE_SEEDS.get(method, SEEDS)]
    table(results)
    for method in (each for each in given.rl if each in results):
        rate = tuned(run := partial(reinforced, f"{method}-{results[method][0]:g}"), FIRST_RL_RATE)
        after_rl[method] = rate, [run(rate, seed) for seed in SEEDS]
    if after_rl:
        table(after_rl)


if __name__ == "__main__":
    main()
