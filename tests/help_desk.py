"""Simulators whose openings differ at every start."""

import time
from dataclasses import dataclass

from gym_core import (
    Environment,
    Params,
    ServiceSettings,
    Settings,
    SimulatedUser,
    Simulator,
    Verdict,
)


@dataclass(frozen=True)
class Order:
    number: int


class WithUser(Settings):
    user: ServiceSettings


class _Desk(Simulator):
    def reset(self, problem):
        self.order = str(problem.number)
        self.user = SimulatedUser(self.settings.user, f"You want a refund of order {self.order}")
        return self.user.reply()

    def goal(self):
        return "Confirm the customer's order."

    def step(self, action):
        said = self.user.reply(action)
        self.done = self.user.done
        return said

    def verdict(self):
        return Verdict.exact(self.done)

    def expert(self):
        return f"Refunded {self.order}." if self.user.messages[2:] else "Which order?"


class HelpDesk(Environment[Params, Order]):
    Settings = WithUser
    simulator = _Desk
    max_difficulty = 0

    def params(self, difficulty):
        return Params()

    def generate(self, params, rng):
        return Order(rng.randrange(1000, 1030))


class _Ticking(Simulator):
    def reset(self, problem):
        return str(time.time_ns())

    def goal(self):
        return "Wait."

    def step(self, action):
        time.sleep(600 * (action == "hang"))
        return "Tick."

    def verdict(self):
        return Verdict.exact(False)


class Clock(HelpDesk):
    Settings = Settings
    simulator = _Ticking
