"""How well `probe` finds a known frontier: the skill of the simulated learner. No model is run.

python benchmarks/probe_accuracy.py
"""

from pathlib import Path
from statistics import fmean, median

from gym_core.config.plan import resolve_scope
from gym_core.config.source import open_source
from gym_core.evaluation.probe import probe
from gym_core.evaluation.subject import Subject

SKILLS, SEEDS, ROLLOUTS = (1.5, 4, 9.3, 20, 41), 60, 64


def found(skill: float, seed: int) -> tuple[float, float, int]:
    trainer = {"kind": "simulated", "skill": skill}
    config = {
        "seed": seed,
        "environments": "multiplication",
        "curriculum": "static",
        "trainer": trainer,
    }
    source = open_source(config, {})
    subject = Subject(source, resolve_scope(source.data), None)
    result = probe(subject, ROLLOUTS, Path(), lambda *_: None)["environments"]["multiplication"]
    low, high = result["interval"]
    return low, high, result["start"]


def main() -> None:
    print("| true frontier | intervals that cover it | median width | median start |")
    print("|---|---|---|---|")
    for skill in SKILLS:
        runs = [found(skill, seed) for seed in range(100, 100 + SEEDS)]
        covered = fmean(low <= skill <= high for low, high, _ in runs)
        width, start = median(high - low for low, high, _ in runs), median(run[2] for run in runs)
        print(f"| {skill} | {covered:.0%} | {width:.1f} | {start:g} |", flush=True)


if __name__ == "__main__":
    main()
