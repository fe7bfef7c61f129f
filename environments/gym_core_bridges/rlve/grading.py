"""Run an RLVE verifier, and turn its reward into a verdict."""

from typing import Any

from gym_core import Verdict

_EPSILON = 1e-6  # upstream's own tolerance
_WRONG_FORMAT, _INVALID = -1.0, -0.5


def grade(environment_class: Any, config: Any, answer: str) -> Verdict:
    environment = environment_class()
    environment.set_config(config)
    # The answer is extracted already: `processor` would cut it at "Assistant:" and look for tags.
    environment.processor = environment._process
    # Not `verifier`, which turns every exception into a reward of -1.
    reward = float(environment.scorer(answer))
    if not -1 <= reward <= 1:
        raise ValueError(f"the reward {reward} is out of range")
    metrics, message = {"rlve_reward": reward}, f"RLVE's reward is {reward:.3g}"
    if reward >= environment.passing_reward_threshold - _EPSILON:
        if _is_only_close(environment, answer, reward):
            message = "it is close to the right value, and not equal to it"
            return Verdict("wrong", min(reward, 1 - _EPSILON), ("value",), message, metrics)
        return Verdict("correct", 1.0, metrics=metrics)
    if reward < _WRONG_FORMAT + _EPSILON:
        return Verdict("malformed", 0.0, ("parse",), message, metrics)
    if reward <= _INVALID:
        return Verdict("invalid", 0.0, ("rules",), message, metrics)
    return Verdict("wrong", max(reward, 0.0), ("value",), message, metrics)


def _is_only_close(environment: Any, answer: str, reward: float) -> bool:
    """Whether upstream's tolerance lets through a large count or cost that is a little off."""
    parameter = environment.parameter
    strategy = getattr(environment, "rewards", {}).get("rewarding_strategy")
    if strategy == "(min/max)^beta" and type(given := environment._process(answer)) is int:
        return bool(given != parameter["reference_answer"])
    exact = environment.passing_reward_threshold == 1 and type(parameter.get("gold_answer")) is int
    return exact and reward < 1


def reference_in(config: Any) -> str | None:
    reference = config["parameter"].get("reference_answer")
    return None if reference is None else str(reference)
