"""Random histories of every command that trains, with a learner that shows any leak."""

import json
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

import gym_core
from gym_core import InputError, OutsideRun
from memorising import Memory, config
from run_folders import interrupted_after, read_lines

pytestmark = pytest.mark.slow


class History:
    def __init__(self, rng, cli):
        self.rng, self.cli, self.runs, self.states = rng, cli, {}, []

    def choices(self):
        return {
            "seed": self.rng.randrange(3),
            "problems": self.rng.choice([2, 4, 12, 50]),
            "benchmark": self.rng.random() < 0.5,
        }

    def new(self, parent=None, **given):
        name, chosen = f"run{len(list(Path().glob('run*')))}", {**self.choices(), **given}
        gym_core.train(config(**chosen), out=name, parent=parent, quiet=True)
        self.runs[name] = chosen

    def earlier(self):
        return self.rng.choice(sorted(self.runs.items()))

    def train(self):
        self.new(steps=2, imitation=self.rng.random() < 0.5)

    def resume(self):
        name, chosen = self.earlier()
        chosen["steps"] += 2
        last = read_lines(f"{name}/metrics.jsonl")[-1]["step"]
        with interrupted_after(last + 1):
            gym_core.train(config(**chosen), out=name, quiet=True)
        self.results |= results()
        gym_core.train(config(**chosen), out=name, quiet=True)

    def branch(self):
        name, chosen = self.earlier()
        self.new(name, steps=chosen["steps"] + 1, imitation=chosen["imitation"])

    def train_its_model(self):
        self.new(steps=1, imitation=False, model=f"{self.earlier()[0]}/model")

    def evaluate(self):
        Path("c.yaml").write_text(json.dumps(config(**self.choices())))
        assert self.cli("eval", f"{self.earlier()[0]}@last", "--config=c.yaml").code in (0, 2)

    def sweep(self):
        chosen = {**self.choices(), "imitation": True}
        Path("c.yaml").write_text(json.dumps(config(**chosen)))
        vary, out = "--vary=trainer.prompts=4,8", f"--out=sweep{chosen['problems']}"
        self.cli("sweep", "c.yaml", vary, f"--seeds={chosen['seed']}", out, "--jobs=2")
        assert list(Path(out.removeprefix("--out=")).glob("runs/*/summary.json"))

    def export(self):
        chosen = config(**self.choices())
        Path("c.yaml").write_text(json.dumps(chosen))
        seed = f"--seed={self.rng.randrange(3)}"
        assert self.cli("export", "--config=c.yaml", seed, "--out=o.jsonl", "--overwrite").code == 0
        exported = {str(json.loads(row["problem"])["value"]) for row in read_lines("o.jsonl")}
        with OutsideRun(chosen, f"exported{self.rng.random()}") as run:
            run.finish(Memory(exported))

    def outside(self):
        state, seen = self.rng.choice([(None, ()), *self.states * 3])
        with OutsideRun(config(**self.choices()), "outside", state) as run:
            run.evaluate(memory := Memory(seen))
            for _ in range(2):
                requests = run.draw(12)
                run.record(run.score_all(requests, memory.play(requests, samples=2)))
                run.end_step()
                run.evaluate(memory)
                self.states.append((run.state(), set(memory.seen)))
            run.finish(memory)


def results():
    """Every line of every log and evaluation, wherever it now is."""
    files = (
        path for path in Path().rglob("*.jsonl") if path.name not in ("o.jsonl", "held_out.jsonl")
    )
    return {(path.name, line) for path in files for line in path.read_text().splitlines()}


def scored():
    files = [*Path().rglob("step-*.jsonl"), *Path().rglob("responses.jsonl")]
    return [line for file in files for line in read_lines(file)]


@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 12))]
)
def test_no_history_scores_a_trained_problem_or_loses_a_result(seed, cli):
    history = History(rng := Random(seed), cli)
    history.train()
    usual = ["train", "resume", "branch", "branch", "train_its_model", "evaluate", "export"]
    commands = [*usual, *["outside"] * 4, *["sweep"] * (seed % 3 == 0)]
    for command in rng.sample(commands, len(commands)):
        history.results = results()
        with suppress(InputError):  # as when nothing is left to hold out
            getattr(history, command)()
        assert history.results <= results(), command
        assert not [line for line in scored() if line["status"] == "correct"], command
    assert len(history.runs) > 3
    assert len(history.states) > 3
    trained = [line for file in Path().rglob("rollouts.jsonl") for line in read_lines(file)]
    assert any(line["status"] == "correct" for line in trained)  # so a leak would have shown
