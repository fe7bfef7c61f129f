"""Time and peak memory of four commands, at a usual size and at ten times it.

    python benchmarks/growth.py

The times include starting up, so their ratios are under 10. `export` and `train` have 500
environments, made from the native one-shot ones that need no worker.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

ENVIRONMENTS = 500
PROMPTS, ROLLOUTS = 125, 8
GYM = (sys.executable, "-m", "gym_core")


def _output(*arguments: str) -> list[str]:
    return subprocess.check_output([*GYM, *arguments, "--json"], text=True).splitlines()


def _one_shot_names() -> list[str]:
    """Without the two that run in workers, whose memory is not the command's own."""
    listed = json.loads(_output("list")[0])
    names = [each["name"] for each in listed if each.get("interactive") is False]
    return [name for name in names if name not in ("integral", "derivative")]


def _measure(arguments: list[str]) -> tuple[float, float]:
    """CPU seconds and peak MB."""
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([*GYM, *arguments, "--json"], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"gym-core {' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    names = _one_shot_names()
    ids = enumerate(islice(cycle(names), ENVIRONMENTS))
    config = {
        "environments": [{"name": name, "id": f"{name}_{number}"} for number, name in ids],
        "curriculum": "sliding_window",
        "eval": {"every": 100, "problems": 2, "levels": 0},
        "trainer": {"kind": "simulated", "algorithm": "grpo", "prompts": PROMPTS},
    }
    Path("many.yaml").write_text(json.dumps(config))
    _output("export", *names, "-n", "25", "--references", "--out", "solved.jsonl")
    rows = map(json.loads, Path("solved.jsonl").read_text().splitlines())
    graded = [
        json.dumps({"env": row["env"], "problem": row["problem"], "response": row["reference"]})
        for row in rows
    ]

    def score(size: int) -> list[str]:
        with Path("responses.jsonl").open("w") as file:
            file.writelines(line + "\n" for line in islice(cycle(graded), size))
        return ["score", "responses.jsonl"]

    def export(suffix: str) -> Callable[[int], list[str]]:
        words = ["export", "--config", "many.yaml", "-d", "2", "--overwrite"]
        return lambda size: [*words, "-n", str(size // ENVIRONMENTS), "--out", f"data.{suffix}"]

    def train(size: int) -> list[str]:
        steps = size // (PROMPTS * ROLLOUTS)
        return ["train", "many.yaml", "--set", f"trainer.steps={steps}", "--out", f"run-{size}"]

    print("| command | sizes | CPU seconds | ratio | peak MB | ratio |\n|---|---|---|---|---|---|")
    for title, unit, usual, arguments in (
        ("`score`", "responses", 100_000, score),
        ("`sample`", "problems", 12_500, lambda size: ["sample", "sorting", "-n", str(size)]),
        ("`export`, JSONL", "rows", 12_500, export("jsonl")),
        ("`export`, Parquet", "rows", 12_500, export("parquet")),
        ("`train`, simulated", "rollouts", 100_000, train),
    ):
        if sys.argv[1:] and not any(word in title for word in sys.argv[1:]):
            continue
        (time, peak), (tenfold, top) = (_measure(arguments(size)) for size in (usual, 10 * usual))
        print(
            f"| {title} | {usual:,} and {10 * usual:,} {unit} | {time:.1f} and {tenfold:.1f} "
            f"| {tenfold / time:.1f} | {peak:.0f} and {top:.0f} | {top / peak:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
