"""Whole runs on the simulated learner, with an engineer whose replies the test writes."""

import json
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from gym_core import Policy, Reply
from gym_core_engineer import consultation
from run_folders import events, rehearse

MAPF = {"name": "mapf", "params": {"agents": 2}}
ROUNDS = {"kind": "engineer", "rounds": 2, "instances": 8, "epochs": 1, "validation": 2}
SIZES = {"values": [3, 4, 5], "knobs": {"hole_ratio": [0, 0.9], "wait_ratio": None}}
FIRST = [
    {"size": size, "data_ratio": share, "hole_ratio": 0.17, "wait_ratio": 0.43}
    for size, share in [(3, 0.25), (4, 0.25), (5, 0.5)]
]


class Script(Policy):
    def __init__(self, replies):
        self.replies, self.requests = list(replies), []

    def generate(self, requests, *, samples=1, temperature=0.0):
        self.requests += requests
        reply = self.replies[min(len(self.requests), len(self.replies)) - 1]
        return [[reply if isinstance(reply, Reply) else Reply(reply, 1)]]


def proposal(shares=(0.2, 0.3, 0.5), explanation="Because.", **knobs):
    row = {"hole_ratio": 0.2, "wait_ratio": 0.5, **knobs}
    config = {str(size): {"data_ratio": share, **row} for size, share in enumerate(shares, 3)}
    return json.dumps({"explanation": explanation, "config": config})


def design(*replies, out="run", environment=MAPF, blocks=None, **settings):
    """Gives the rounds' events, and the prompts that the engineer saw."""
    usual = {**SIZES, "initial": FIRST} if environment == MAPF else {}
    script = Script(replies)
    whole = {
        "environments": [environment],
        "curriculum": {**ROUNDS, **usual, **settings},
        "eval": {"every": 0, "problems": 2, "levels": 0},
        "trainer": {"kind": "simulated", "algorithm": "grpo", "rollouts": 2},
        "sample_groups": 1000,
        **(blocks or {}),
    }
    with patch.object(consultation, "_engineer", lambda *args: nullcontext(script)):
        rehearse(Path(out), **whole)
    return events(out, "round"), [request.messages[-1]["content"] for request in script.requests]
