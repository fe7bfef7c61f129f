import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from run_folders import rehearse

FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ^NOTFOUND"]


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI_RUN") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(chromium):
    """Whatever a test does, the page must ask for nothing, and log no error."""
    pages, faults = [], []

    def opened(file, width=1200, **options):
        url = Path(file).resolve().as_uri()
        pages.append(page := chromium.new_page(viewport={"width": width, "height": 800}, **options))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.goto(url)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def made_run():
    """Write a run folder whose evaluations are given: tokens to the set of problems solved."""

    def write(name, seed, evals, kind="static", problems=20, finished=True, asks="p", **changes):
        path = Path("runs", f"{name}-{seed}")
        (path / "evals").mkdir(parents=True)
        config = {
            "format": 1,
            "seed": seed,
            "model": "some/model",
            "environments": [{"name": "sorting", "id": "sorting", "settings": {}, "params": {}}],
            "curriculum": [{"kind": kind, "steps": None, **changes.pop("curriculum", {})}],
            "eval": {"every": 1, "problems": problems, "levels": [0, 1], **changes.pop("eval", {})},
            "trainer": {"kind": "local", "steps": 9, **changes.pop("trainer", {})},
            **changes,
        }
        (path / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        events = []
        for step, (tokens, solved) in enumerate(evals.items()):
            solved = range(solved) if isinstance(solved, int) else solved
            figures = {"accuracy": len(solved) / problems, "problems": problems, "tokens": tokens}
            half = problems // 2
            right = [sum(n // half == level for n in solved) for level in (0, 1)]
            cells = {level: {"correct": right[level], "rollouts": half} for level in (0, 1)}
            figures["levels"] = {"sorting": cells}
            events.append({"event": "eval", "step": step, "stage": 0, **figures})
            results = [
                {
                    "id": "sorting",
                    "difficulty": 2 * n // problems,
                    "seed": n,
                    "prompt": f"{asks} {seed} {n}",
                    "status": "correct" if n in solved else "wrong",
                }
                for n in range(problems)
            ]
            (path / f"evals/step-{step:06d}.jsonl").write_text(_lines(results))
        (path / "metrics.jsonl").write_text(_lines(events))
        if finished:
            (path / "summary.json").write_text("{}")
        return path

    return write


def _lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


ARTIST = """
import os
import time
from dataclasses import dataclass

from gym_core import Environment, Params, PluginSpec, Settings, Verdict, hookimpl


class Manner(Settings):
    svg: str = ""


@dataclass(frozen=True)
class Number:
    value: int


class Artist(Environment[Params, Number]):
    Settings = Manner

    def params(self, difficulty):
        return Params()

    def generate(self, params, rng):
        return Number(rng.randrange(10**9))

    def prompt(self, problem):
        return f"Say {problem.value}."

    def verify(self, problem, answer):
        return Verdict.exact(answer == str(problem.value))

    def solve(self, problem):
        return str(problem.value)

    def svg(self, problem, answer):
        match self.settings.svg:
            case "hang":
                time.sleep(30)
            case "crash":
                os._exit(3)
            case "raise":
                raise ValueError("no ink")
            case "huge":
                return "x" * 300_000
        return self.settings.svg


@hookimpl
def gym_core_plugins():
    target = f"{__name__}:Artist"
    yield PluginSpec("artist", "environment", target, "Draws.", bounded=True)
    yield PluginSpec("apart", "environment", target, "Draws in a worker.")
"""


@pytest.fixture
def artist_run():
    """A run of a plugin whose `svg` gives this text, or misbehaves as it says."""

    def train(svg, name="artist"):
        Path("artist.py").write_text(ARTIST)
        entry = {"name": name, "settings": {"svg": svg}}
        rehearse(plugins=["artist.py"], environments=[entry], overrides={"trainer.steps": 2})
        return Path("run/report.html").read_text()

    return train
