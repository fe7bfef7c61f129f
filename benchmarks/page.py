"""The page of a run of 500 environments and 10,000 steps: its size, and how soon it can be used.

The run is simulated. Its first steps are real logs, which are then repeated with rising levels
and long responses. It needs `chromium` and the `dev` extra.
"""

import json
import shutil
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

from playwright.sync_api import sync_playwright

import gym_core
from gym_core.records.reader import METRICS, ROLLOUTS, StoredRun, lines
from gym_core.reporting.report import Page

ENVIRONMENTS, STEPS, GROUPS = 500, 10_000, 128
TEXT = "so first we compare the two numbers, then check that <this> order holds."


def write_run(folder: Path) -> None:
    names = ["sorting", "multiplication", "mapf", "sudoku"]
    entries = [{"name": names[n % 4], "id": f"{names[n % 4]}-{n}"} for n in range(ENVIRONMENTS)]
    trainer = {"kind": "simulated", "steps": 2}
    config = {"environments": entries, "curriculum": "frontier", "trainer": trainer}
    gym_core.train({**config, "eval": {"problems": 16, "levels": [0, 1]}}, out=folder, quiet=True)
    run, rng = StoredRun(folder), Random(0)
    first, step, *_, last = run.events()
    samples = list(lines(run.results(0)))
    run.results(2).rename(run.results(STEPS))
    with (folder / METRICS).open("w") as metrics, (folder / ROLLOUTS).open("w") as rollouts:
        print(json.dumps(first), file=metrics)
        for number in range(1, STEPS + 1):
            levels = {
                entry["id"]: {
                    str(number // 300 + rng.randrange(8)): {
                        "correct": rng.randrange(9),
                        "rollouts": 8,
                    }
                }
                for entry in rng.sample(entries, GROUPS)
            }
            event = step | {"step": number, "levels": levels, "tokens": 10**6 * number}
            print(json.dumps(event), file=metrics)
            line = {**rng.choice(samples), "step": number}
            for _ in range(8):
                response = " ".join(rng.choices(TEXT.split(), k=300)) + line["response"]
                print(json.dumps(line | {"response": response}), file=rollouts)
        print(json.dumps(last | {"step": STEPS}), file=metrics)


def seconds_until_used(file: Path) -> float:
    """From opening the file until a searched environment has opened, and rollouts are filtered."""
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--host-resolver-rules=MAP * ^NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, start = browser.new_page(), perf_counter()
        page.goto(file.resolve().as_uri())
        page.fill("#environments input", "sudoku-499")
        page.click("[data-id=sudoku-499] button")
        page.wait_for_selector(".opened .chart")
        page.select_option("[name=status]", "correct")
        return perf_counter() - start


def main() -> None:
    with TemporaryDirectory() as scratch:
        write_run(folder := Path(sys.argv[1] if sys.argv[1:] else scratch, "run"))
        page, seconds = Page(StoredRun.open(folder), {}), []
        for _ in range(2):
            start = process_time()
            text = page.text({}, finished=True)
            seconds.append(process_time() - start)
        (file := folder / "report.html").write_text(text, encoding="utf-8")
        logs = sum((folder / name).stat().st_size for name in (METRICS, ROLLOUTS))
        used = sorted(seconds_until_used(file) for _ in range(3))
        print(f"logs {logs / 1e6:.0f} MB, page {file.stat().st_size / 1e6:.1f} MB")
        print(f"CPU to write it {seconds[0]:.1f} s, and again {seconds[1]:.1f} s")
        print(f"used after {used[1]:.1f} s ({used[0]:.1f} to {used[2]:.1f})")


if __name__ == "__main__":
    main()
