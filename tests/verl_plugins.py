"""A user's plugin file: environments that hang, a reward, a curriculum, a tool and a loss."""

import json
import os
import time
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from gym_core import (
    Curriculum,
    Dynamics,
    Environment,
    Illegal,
    Params,
    Reinforce,
    Request,
    Reward,
    Simulator,
    Task,
    Tool,
    Verdict,
    parse,
    tool,
)


@dataclass(frozen=True)
class Pile:
    size: int
    label: int


class Taking(Dynamics[Pile, int]):
    """Take 1 or 2 until none is left. The tiny model's words are enough for it."""

    def start(self, problem):
        return problem.size

    def goal(self, problem):
        return f"Empty pile {problem.label}"

    def observe(self, state):
        return str(state)

    def actions(self, state):
        return ["1", "2"][:state]

    def step(self, state, action):
        if action not in self.actions(state):
            raise Illegal("take one or two")
        return state - parse.integer(action)

    def solved(self, state):
        return state == 0

    def turns(self, problem):
        return 4

    def expert(self, state):
        return str(1 if state % 2 else 2)


class Nim(Environment[Params, Pile]):
    dynamics = Taking()

    def params(self, difficulty):
        return Params()

    def generate(self, params, rng):
        return Pile(rng.randint(3, 7), rng.randrange(20))


class _Stalling(Taking):
    def step(self, state, action):
        if state in (5, 7) and action == "2":
            time.sleep(3600)
        return super().step(state, action)


class StallingNim(Nim):
    dynamics = _Stalling()


class _Piling(Simulator):
    def reset(self, problem):
        self._rules, self._problem, self._left = Taking(), problem, problem.size
        return str(self._left)

    def goal(self):
        return self._rules.goal(self._problem)

    def turns(self):
        return 4

    def step(self, action):
        self._left = self._rules.step(self._left, action)
        self.done = not self._left
        return str(self._left)

    def verdict(self):
        return Verdict.exact(self.done)

    def actions(self):
        return self._rules.actions(self._left)

    def expert(self):
        return self._rules.expert(self._left)


class LiveNim(Nim):
    simulator = _Piling


class Echo(Environment[Params, Pile]):
    """Its verifier hangs on some wrong answers, and fails while the file `broken` is there."""

    def params(self, difficulty):
        return Params()

    def generate(self, params, rng):
        return Pile(rng.randint(1, 2), rng.randrange(100))

    def prompt(self, problem):
        return f"Say {problem.size} for {problem.label}"

    def verify(self, problem, answer):
        if Path("broken").exists():
            raise KeyError("broken")
        if answer == "1" and problem.size == 2:
            time.sleep(3600)
        return Verdict.exact(answer == str(problem.size))

    def solve(self, problem):
        return str(problem.size)


class Rising(Reward):
    """Right answers earn more at each step, and short ones a little."""

    def value(self, rollout, state):
        return rollout.correct * (1 + (state or 0)) - (rollout.tokens > 5) * 0.25

    def update(self, state, groups):
        return (state or 0) + 1


class TwoRounds(Curriculum):
    """The second round's level follows from the policy's answers after the first."""

    def next_stage(self, context):
        if context.round == 1 and "level" not in self.state:
            groups = context.evaluate([Task("sorting", 0)] * 16)
            texts = [group.rollouts[0].turns[0].text for group in groups]
            with context.initial_policy() as initial:
                asked = [Request(({"role": "user", "content": f"? {n} 7"},), n) for n in range(20)]
                first = [reply.text for (reply,) in initial.generate(asked, temperature=1)]
            now = [reply.text for (reply,) in context.policy.generate(asked, temperature=1)]
            assert first != now
            texts += first + now
            (context.folder / "answers.json").write_text(json.dumps(texts))
            self.state["level"] = 1
            if Path("to_break").exists():
                Path("to_break").rename("broken")
        return Reinforce([2, context.steps][context.round]) if context.round < 2 else None

    def sample(self, rng):
        return Task("sorting", rng.randint(0, self.state.get("level", 0)))


if find_spec("verl") and "RANK" in os.environ:
    from verl.trainer.ppo import core_algos

    core_algos.register_policy_loss("from_my_file")(core_algos.compute_policy_loss_vanilla)

    _calls = count()

    @core_algos.register_policy_loss("nan_at_first")
    def _nan_at_first(**arguments):
        loss, metrics = core_algos.compute_policy_loss_vanilla(**arguments)
        return loss * (1 if next(_calls) else float("nan")), metrics


class Double(Tool):
    @tool
    def double(self, number: int) -> int:
        return 2 * number
