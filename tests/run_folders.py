"""Make and read run folders in tests."""

import json
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

import gym_core
from gym_core.training.run import TrainingRun

ROOT = Path(__file__).parents[1]


AS_RELEASED = {"trainer.algorithm": "dapo"}
"""The changelog's step for a new run under `frontier` that is to train as the releases did."""


def rehearse(out="run", overrides=None, parent=None, **blocks):
    config = {
        "environments": ["sorting"],
        "curriculum": {"kind": "sliding_window"},
        "eval": {"problems": 20},
        "trainer": {"kind": "simulated", "steps": 12},
        **blocks,
    }
    return gym_core.train(config, out=out, overrides=overrides, quiet=True, parent=parent)


@contextmanager
def interrupted_after(last_step):
    """The run in the block gets a Ctrl-C during the step that follows."""
    end_step = TrainingRun.end_step

    def interrupted(run, metrics):
        if run.state.step == last_step:
            raise KeyboardInterrupt
        return end_step(run, metrics)

    with patch.object(TrainingRun, "end_step", interrupted), pytest.raises(KeyboardInterrupt):
        yield


def snapshot(folder):
    """Each file's bytes, and when it was written."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def events(folder="run", kind=None):
    """A run's metrics, without the timings."""
    return [
        {key: value for key, value in event.items() if key != "time"}
        for event in read_lines(Path(folder) / "metrics.jsonl")
        if kind in (None, event["event"])
    ]


def group(rewards, environment="sorting", level=0):
    """A group in which a reward of 1 is a right answer."""
    reply = gym_core.Reply("", 1)
    rollouts = [gym_core.Rollout((reply,), gym_core.Verdict.exact(r == 1), r) for r in rewards]
    return gym_core.Group(
        gym_core.Request((), task=gym_core.Task(environment, level)), tuple(rollouts)
    )


def after(request, reply):
    """The request for an episode's next turn."""
    (play := gym_core.Play(request)).take(reply)
    return play.request


def as_released(figures):
    """Without the mean scores and the costs, which the releases did not log."""
    costs = ("flops", "prompt_tokens", "generated_tokens", "trained_tokens")
    if isinstance(figures, dict):
        kept = (key for key in figures if not key.startswith(("score", *costs)))
        return {key: as_released(figures[key]) for key in kept}
    return list(map(as_released, figures)) if isinstance(figures, list) else figures
