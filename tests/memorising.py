"""A learner that is right only on what it was trained on, so any held-out success is a leak."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import gym_core
from gym_core import Dataset, Environment, Params, Reply, Row, Settings, StepTrainer, Verdict


@dataclass(frozen=True)
class Number:
    value: int


class Span(Params):
    first: int
    count: int = 40


class File(Settings):
    path: str = ""


class _Echo:
    def prompt(self, problem):
        return f"Say {problem.value}."

    def verify(self, problem, answer):
        return Verdict.exact(answer == str(problem.value))

    def solve(self, problem):
        return str(problem.value)


class Few(_Echo, Environment[Span, Number]):
    """Each level has 40 problems."""

    max_difficulty = 1

    def params(self, difficulty):
        return Span(first=1000 * (difficulty + 1))

    def generate(self, params, rng):
        return Number(params.first + rng.randrange(params.count))


class Listed(_Echo, Dataset[Number]):
    Settings = File

    def read(self):
        for line in Path(self.settings.path).read_text().split():
            yield Row(line, Number(int(line)))


class Memory(gym_core.Policy):
    def __init__(self, seen=()):
        self.seen = set(seen)

    def generate(self, requests, *, samples=1, temperature=0.0):
        asked = [re.search(r"\d+", each.messages[-1]["content"])[0] for each in requests]
        said = [f"<answer>{n if n in self.seen else 'what'}</answer>" for n in asked]
        self.seen |= {n for n, each in zip(asked, requests, strict=True) if each.id is not None}
        return [[Reply(text, 1)] * samples for text in said]


class Memoriser(StepTrainer):
    simulated = True

    def __init__(self, settings, setup):
        super().__init__(settings, setup)
        self._memory = Memory()
        if setup.model and Path(setup.model).is_dir():
            self.load(Path(setup.model))

    def generate(self, requests, **sampling):
        return self._memory.generate(requests, **sampling)

    def update(self, groups):
        return {}

    def supervise(self, batch):
        self._memory.seen |= {str(each.request.problem.value) for each in batch}
        return {"loss": 0.0}

    def save(self, folder):
        (folder / "seen.json").write_text(json.dumps(sorted(self._memory.seen)))

    def load(self, folder):
        self._memory = Memory(json.loads((folder / "seen.json").read_text()))

    def export(self, folder):
        folder.mkdir()
        self.save(folder)


@gym_core.hookimpl
def gym_core_plugins():
    return [
        gym_core.PluginSpec("few", "environment", "memorising:Few", "", bounded=True),
        gym_core.PluginSpec("listed", "environment", "memorising:Listed", "", bounded=True),
        gym_core.PluginSpec("memoriser", "trainer", "memorising:Memoriser", ""),
    ]


def numbers(name, values):
    Path(name).write_text("\n".join(map(str, values)))
    return {"name": "listed", "id": name, "settings": {"path": name}}


def config(seed=0, steps=2, problems=4, benchmark=False, imitation=False, **more):
    """The benchmark shares rows with the data set, and problems with the generator."""
    sets = [numbers("test", [*range(50, 70), *range(1000, 1005)])] * benchmark
    warm = [{"kind": "imitation", "steps": 1, "batch": 8, "levels": 0}] * imitation
    return {
        "seed": seed,
        "plugins": __file__,
        "environments": [numbers("rows", range(60)), "few"],
        "curriculum": [*warm, {"kind": "static", "levels": 0}],
        "eval": {"every": 1, "problems": problems, "levels": 0, "benchmarks": sets},
        "trainer": {"kind": "memoriser", "algorithm": "grpo", "steps": steps, "prompts": 12},
        **more,
    }
