"""One plugin of each kind, as the docs of the last release show them. Leave this file as it is."""

import json
from dataclasses import dataclass
from random import Random

from gym_core import (
    Curriculum,
    Dynamics,
    Environment,
    Illegal,
    Params,
    Play,
    Reply,
    Reward,
    StepTrainer,
    Task,
    Trainer,
    Verdict,
    parse,
)


class Span(Params):
    most: int


@dataclass(frozen=True)
class Trip:
    start: int
    goal: int


class _Walking(Dynamics):
    def start(self, problem):
        return problem

    def goal(self, problem):
        return f"Reach {problem.goal}, by -1 or 1."

    def observe(self, state):
        return f"At {state.start}"

    def actions(self, state):
        return ["-1", "1"]

    def step(self, state, action):
        if action not in ("-1", "1"):
            raise Illegal("too far")
        return Trip(state.start + int(action), state.goal)

    def solved(self, state):
        return state.start == state.goal

    def turns(self, problem):
        return 4


class Walk(Environment[Span, Trip]):
    dynamics = _Walking()

    def params(self, difficulty):
        return Span(most=difficulty + 1)

    def generate(self, params, rng):
        start = rng.randrange(1000)
        return Trip(start, start + rng.randint(1, params.most))


class Gap(Environment[Span, Trip]):
    params, generate = Walk.params, Walk.generate

    def prompt(self, problem):
        return f"From {problem.start} to {problem.goal}?"

    def verify(self, problem, answer):
        right = parse.integer(answer) == problem.goal - problem.start
        return Verdict.correct() if right else Verdict.wrong("value", "no", 0.25)


class Tally(Curriculum):
    def __init__(self, settings, environments):
        super().__init__(settings, environments)
        self.state = {"right": 0, "level": 0}

    def sample(self, rng):
        return Task(rng.choice(self.ids), self.state["level"])

    def observe(self, group):
        self.state["right"] += sum(rollout.correct for rollout in group.rollouts)

    def end_step(self):
        self.state["level"] = self.state["right"] // 6

    def describe(self):
        return {id: {"low": 0, "high": self.state["level"]} for id in self.ids}


class Rising(Reward):
    def value(self, rollout, state):
        return rollout.verdict.score + (state or 0) - len(rollout.turns) / 8

    def update(self, state, groups):
        return (state or 0) + len(groups)


class _Guessing:
    simulated = True

    def generate(self, requests, *, samples=1, temperature=0.0):
        rngs = [Random(request.seed) for request in requests]
        return [
            [Reply(f"<answer>{rng.choice([1, 1, 1, 2, -1])}</answer>", 3) for _ in range(samples)]
            for rng in rngs
        ]

    def save(self, folder):
        (folder / "nothing.json").write_text(json.dumps({}))

    def load(self, folder):
        pass


class Stepper(_Guessing, StepTrainer):
    def update(self, groups):
        return {"loss": float(len(groups))}

    def supervise(self, batch):
        return {"loss": 0.0}


class OwnLoop(_Guessing, Trainer):
    """It plays its own episodes."""

    def reinforce(self, stage, run):
        while True:
            drawn = run.draw(self.settings.prompts)
            run.record([run.score(each, [self._play(each, n) for n in range(2)]) for each in drawn])
            if self.finish_step(run, {}):
                return

    def imitate(self, stage, run):
        raise NotImplementedError

    def _play(self, request, sample):
        play = Play(request, sample)
        while play.request:
            play.take(self.generate([play.request], samples=2)[0][0 if play.turns else sample])
        return play
