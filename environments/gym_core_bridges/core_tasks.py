"""The tasks of reasoning-core. Each is an attribute of this module, made on first use."""

import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from gym_core import Verdict
from gym_core_bridges.bridge import Bridge, Made, require, subclass
from gym_core_bridges.isolation import seeded
from gym_core_bridges.table import CORE_EXTRA, shipped

_DRAWS = 1000  # as upstream, whose generators give None for a draw that they reject


class CoreTask(Bridge):
    """A task of reasoning-core. Only a full score is correct; a lower one is partial credit."""

    # Their verifiers pass the entry's own text to sympy, so it must not come from a problem line.
    remade_only = ("inverse_math", "sequential_induction")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        require(self.id, "reasoning-core", shipped().reasoning_core.version, CORE_EXTRA)

    def warm_up(self) -> None:
        _scorer(self.upstream)

    def make(self, level: int, seed: int) -> Made:
        # Not `generate_example`, which takes over the alarm that ends a stuck worker, and runs git.
        with _repeatable(seed):
            task = _task_class(self.upstream)()
            task.config.set_level(level)
            task.on_config_level_change()
            task.prepare()
            draws = (task.generate_entry() for _ in range(_DRAWS))
            entry = next(each for each in draws if each is not None)
            prompt = task.render_prompt(entry.metadata)
        state = {"answer": entry.answer, "metadata": json.loads(json.dumps(dict(entry.metadata)))}
        return Made(str(prompt), str(entry.answer), state)

    def judge(self, level: int, state: Any, answer: str) -> Verdict:
        from reasoning_core.template import Entry

        score = float(_scorer(self.upstream).score_answer(answer, Entry.from_dict(state)))
        if score >= 1:
            return Verdict.correct()
        return Verdict.wrong("value", f"reasoning-core scores it {score:.3g}", max(score, 0.0))


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """Derive from `seed` the seeds that some tasks would take from the system."""
    import numpy
    from faker import Faker

    seeds, reseed, new_numpy = random.Random(seed), random.Random.seed, numpy.random.default_rng

    def given(chosen: Any) -> Any:
        return seeds.getrandbits(32) if chosen is None else chosen

    Faker.seed(seed)
    seed_global = random.seed
    with (
        patch.object(random.Random, "seed", lambda own, a=None: reseed(own, given(a))),
        patch.object(random, "seed", lambda a=None: seed_global(given(a))),
        patch.object(numpy.random, "default_rng", lambda seed=None: new_numpy(given(seed))),
    ):
        yield


@cache
def _task_class(name: str) -> Any:
    """Import a task by the table: upstream's registry parses thousands of files into a cache."""
    # Upstream would download a tokenizer, only to count a prompt's tokens.
    vars(import_module("reasoning_core.template"))["_load_tokenizer"] = lambda: SimpleNamespace(
        encode=str.split
    )
    module, _, title = shipped().reasoning_core.environments[name].target.partition(":")
    return getattr(import_module(f"reasoning_core.tasks.{module}"), title)


@cache
def _scorer(name: str) -> Any:
    with seeded(0), _repeatable(0):  # some modules draw their word lists as they are imported
        return _task_class(name)()


@cache
def __getattr__(name: str) -> type[CoreTask]:
    return subclass(CoreTask, shipped().reasoning_core, name)
