"""The tasks of reasoning-gym. Each is an attribute of this module, made on first use."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from gym_core import Verdict
from gym_core_bridges.bridge import Bridge, Made, require, subclass
from gym_core_bridges.table import EXTRA, shipped

# These have many right answers, so they leave `answer` empty and keep one in the metadata.
_EXAMPLES: dict[str, Callable[[Mapping[str, Any]], str]] = {
    "graph_color": lambda data: json.dumps(data["possible_answer"]),
    "propositional_logic": lambda data: data["example_answer"],
    "rubiks_cube": lambda data: data["example_correct_answer"] or _undone(data["scramble_moves"]),
}


class ReasoningTask(Bridge):
    """A task of reasoning-gym. Only a full score is correct; a lower one is partial credit."""

    # Their verifiers pass the entry's own text to eval, so it must not come from a problem line.
    remade_only = ("bitwise_arithmetic", "number_sorting")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        require(self.id, "reasoning-gym", shipped().reasoning_gym.version, EXTRA)

    def warm_up(self) -> None:
        ladder(self.upstream)

    def make(self, level: int, seed: int) -> Made:
        # A new dataset each time: some draw in their constructor, or keep data on their class.
        entry = _dataset(self.upstream, level, seed)[0]
        example = _EXAMPLES.get(self.upstream)
        reference = example(entry["metadata"]) if example else entry["answer"]
        return Made(str(entry["question"]), None if reference is None else str(reference), entry)

    def judge(self, level: int, state: Any, answer: str) -> Verdict:
        score = float(_scorer(self.upstream, level).score_answer(answer, state))
        if score >= 1:
            return Verdict.correct()
        if isinstance(right := state.get("answer"), str) and right in answer:
            # Upstream pays by length for an answer that contains the right one, and so for a hedge.
            return Verdict.wrong("value", "it holds more than the answer")
        return Verdict.wrong("value", f"reasoning-gym scores it {score:.3g}", max(score, 0.0))


def _undone(scramble: str) -> str:
    """Reverse a scramble of quarter turns, since upstream solves only the smallest cube."""
    return " ".join(m[:-1] if m.endswith("'") else f"{m}'" for m in reversed(scramble.split()))


@cache
def ladder(name: str) -> list[Any]:
    """Return the distinct configs of its curriculum that a task accepts, or else its default."""
    from reasoning_gym import factory

    configs = []
    if factory.has_curriculum(name):
        curriculum = factory.create_curriculum(name)
        for level in range(max(len(each.levels) for each in curriculum.attributes.values())):
            curriculum.set_global_level(level)
            config = curriculum.generate_configuration()
            if config not in configs and _accepted(config):
                configs.append(config)
    return configs or [factory.DATASETS[name][1]()]


def _accepted(config: Any) -> bool:
    try:
        if hasattr(config, "validate"):
            config.validate()
    except (AssertionError, ValueError):
        return False
    return True


def _dataset(name: str, level: int, seed: int) -> Any:
    from reasoning_gym import factory

    config = ladder(name)[: level + 1][-1]
    return factory.DATASETS[name][0](config=replace(config, seed=seed, size=1))


@cache
def _scorer(name: str, level: int) -> Any:
    return _dataset(name, level, 0)


@cache
def __getattr__(name: str) -> type[ReasoningTask]:
    return subclass(ReasoningTask, shipped().reasoning_gym, name)
