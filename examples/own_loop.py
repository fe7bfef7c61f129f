"""Drive a curriculum from your own code: python examples/own_loop.py"""

import re

import gym_core

CONFIG = {"environments": ["sorting"], "curriculum": "sliding_window"}


def reply(request: gym_core.Request) -> str:
    """Your model goes here. This stand-in can sort five numbers, and no more."""
    numbers = [int(each) for each in re.findall(r"\d+", request.messages[-1]["content"])]
    return f"<answer>{sorted(numbers[:5]) + numbers[5:]}</answer>"


with gym_core.session(CONFIG) as session:
    for _ in range(12):
        requests = session.draw(16)
        groups = [session.score(each, [reply(each) for _ in range(4)]) for each in requests]
        session.record(groups)  # then update your model on each rollout's `reward`
        figures = session.end_step()
        print(f"step {figures['step']}: {figures['accuracy']:.0%} at {figures['envs']['sorting']}")
