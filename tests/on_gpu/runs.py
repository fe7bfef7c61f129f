"""Whole runs on the device, in which a tiny model must get better on held-out problems."""

import gym_core
import learning
from run_folders import ROOT, events


def every_weight(machine):
    return _sorting(machine, "full")


def lora(machine):
    return _sorting(machine, "lora", lora=True, kl=0.01, learning_rate=2e-3)


def _sorting(machine, name, **trainer):
    """Train, resume from a checkpoint, and score the exported model on the CPU."""
    config = {**learning.SORTING, "model": machine.model("sorter", learning.unsure_sorter)}
    last = 30 if machine.gpus else 20
    _train(machine, name, config, steps=4, gradient_checkpointing=True, **trainer)
    summary = _train(machine, name, config, steps=last, **trainer)
    steps = [event["step"] for event in events(machine.folder / name, "step")]
    assert steps == list(range(1, last + 1)), f"it took the steps {steps}"
    again = {**config, "model": str(summary["model"])}
    exported = _train(machine, f"{name}-again", again, steps=1, gpus=0, precision="fp32")
    accuracy = exported["evals"][0]["accuracy"]
    figures = f"{_gain(summary)}, over a resume; its export gets {accuracy:.0%} on the CPU"
    assert abs(accuracy - summary["evals"][-1]["accuracy"]) < 0.1, figures
    return figures


def episodes(machine):
    config = {"plugins": str(ROOT / "tests/verl_plugins.py"), "environments": "nim"}
    config |= {"model": machine.model("player", learning.unsure_player), "curriculum": "static"}
    config["eval"] = {"every": 0, "problems": 70, "levels": 0, "temperature": 1}
    trainer = {"algorithm": "grpo", "prompts": 8, "learning_rate": 6e-4}
    return _gain(_train(machine, "episodes", config, steps=20 if machine.gpus else 12, **trainer))


def _train(machine, name, config, **trainer):
    own = {"kind": "local", "gpus": machine.gpus, "precision": machine.half}
    config = {**config, "trainer": {**learning.TRAINER, **own, **trainer}}
    return gym_core.train(config, out=machine.folder / name, quiet=True)


def _gain(summary):
    before, after = (summary["evals"][place]["accuracy"] for place in (0, -1))
    figures = f"held-out accuracy {before:.0%} to {after:.0%}"
    assert after - before > learning.GAIN, figures
    return figures
