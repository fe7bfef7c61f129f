"""A user's plugin file: a reward with state, a curriculum that asks the policy, and a verl loss."""

import json
import os
from importlib.util import find_spec

from gym_core import Curriculum, Reinforce, Request, Reward, Task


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
        return Reinforce([2, context.steps][context.round]) if context.round < 2 else None

    def sample(self, rng):
        return Task("sorting", rng.randint(0, self.state.get("level", 0)))


if find_spec("verl") and "RANK" in os.environ:
    from verl.trainer.ppo import core_algos

    core_algos.register_policy_loss("from_my_file")(core_algos.compute_policy_loss_vanilla)
