"""The reward for the rows of `gym-core export`, in the forms that verl and TRL call.

verl may run this file by its path, outside `sys.modules`, where a dataclass cannot be defined.
"""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

from gym_core.contracts.environment import Environment
from gym_core.contracts.rollout import Reply, Reward, Rollout
from gym_core.contracts.verdict import Verdict
from gym_core.errors import InputError, RunError
from gym_core.parse import reasoning
from gym_core.plugins import loader
from gym_core.workers import pool

__all__ = ["compute_score", "trl_reward"]

Truth = tuple[str, str, Any, Mapping[str, Any]]
"""A row's environment, its settings as JSON text, its problem, and its `grading`."""
_SHOWN_CHARS = 2000
_STRIPPED_ANALYSIS = re.compile(r"analysis(?![\s:,.a-z])")  # gpt-oss's header, run into its text
_SUSPICIOUS = 64
_unmarked = count(1)
_loading = Lock()  # verl calls from many threads at once, and a plugin file is imported only once


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: str,
    extra_info: Any = None,
    *,
    plugins: str | Sequence[str] = (),
    opens_think: bool | None = None,
    **unused: Any,
) -> dict[str, Any]:
    """Reward a row, as verl's `custom_reward_function`. A failed verifier raises `RunError`.

    `plugins` are `.py` files of environments. `opens_think` says that the chat template ends in
    `<think>`, so that a response which never closes it is all reasoning. Where such marks are
    special tokens, verl needs one of `gym_core_verl.reward_managers` to leave them in.
    """
    verdict, value = _grade(_truth(ground_truth), solution_str, plugins, opens_think)
    return {"score": value, "acc": float(verdict.status == "correct"), "status": verdict.status}


def trl_reward(
    completions: Sequence[str | Sequence[Mapping[str, Any]]],
    *,
    plugins: str | Sequence[str] = (),
    opens_think: bool | None = None,
    tokenizer: Any = None,
    **columns: Any,
) -> list[float]:
    """Reward rows of either format, as one of TRL's `reward_funcs`. See `compute_score`.

    Given the `tokenizer`, it reads the sampled ids, and so sees special tokens and cut-offs.
    """
    cut_off = [False] * len(completions)
    if tokenizer is not None:
        decode = partial(tokenizer.decode, clean_up_tokenization_spaces=False)
        completions = [decode(ids) for ids in columns["completion_ids"]]
        ends = {*tokenizer.all_special_ids, *tokenizer.added_tokens_decoder}
        cut_off = [ends.isdisjoint(ids[-1:]) for ids in columns["completion_ids"]]
    if "reward_model" in columns:
        truths = [_truth(each["ground_truth"]) for each in columns["reward_model"]]
    elif columns.keys() >= {"env", "settings", "problem"}:
        gradings = columns.get("grading") or [None] * len(completions)
        rows = zip(columns["env"], columns["settings"], columns["problem"], gradings, strict=True)
        truths = [
            (env, settings, json.loads(problem), json.loads(grading or "{}"))
            for env, settings, problem, grading in rows
        ]
    else:
        raise InputError("the data set needs its column reward_model, or env, settings and problem")

    def value(row: tuple[Truth, Any, bool]) -> float:
        truth, completion, cut = row
        if isinstance(completion, str):
            return _grade(truth, completion, plugins, opens_think, cut_off=cut)[1]
        message = completion[-1]
        # Where TRL has parsed the reasoning out, the content is what came after it.
        opened = opens_think if message.keys() <= {"role", "content"} else False
        return _grade(truth, message["content"], plugins, opened)[1]

    waits = any(_environment_of(truth, plugins).waits_to_verify for truth in truths)
    jobs = zip(truths, completions, cut_off, strict=True)
    return list(pool.each(value, jobs, pool.WAITING_AT_ONCE if waits else None))


def _truth(text: str) -> Truth:
    try:
        truth = json.loads(text)
        settings = json.dumps(truth["settings"])
        return truth["env"], settings, truth["problem"], truth.get("grading", {})
    except (ValueError, TypeError, KeyError):
        raise InputError(f"this ground_truth is not from gym-core export: {text!r:.200}") from None


def _grade(
    truth: Truth,
    response: str,
    files: str | Sequence[str],
    opens_think: bool | None,
    *,
    cut_off: bool = False,
) -> tuple[Verdict, float]:
    (name, _, problem, grading), environment = truth, _environment_of(truth, files)
    with _loading:
        reward = _reward(json.dumps(grading.get("reward", {"kind": "rlve"})))
    opens_think = grading.get("opens_think") if opens_think is None else opens_think
    response = _with_marks(response, opens_think, cut_off)
    verdict = environment.score(environment.load(problem), response)
    if verdict.status == "error":
        raise RunError(
            f"the verifier of {name} failed: {verdict.message}. The problem was "
            f"{json.dumps(problem)[:_SHOWN_CHARS]}, and the response ended "
            f"{json.dumps(response[-_SHOWN_CHARS:])}"
        )
    return verdict, float(reward.value(Rollout((Reply(response, 0),), verdict), None))


def _with_marks(response: str, opens_think: bool | None, cut_off: bool) -> str:
    """Put back the marks of reasoning that can be, and warn where they seem to be lost."""
    global _unmarked
    if reasoning.has_marks(response):
        _unmarked = count(1)
    elif _STRIPPED_ANALYSIS.match(response):
        return "<think>" + "</think>".join(response.rsplit("assistantfinal", 1))
    elif (opens_think or response.startswith("thought\n")) and next(_unmarked) == _SUSPICIOUS:
        logging.getLogger(__name__).warning(
            "%d responses in a row have reasoning with no end. Either all are cut off, or the "
            "trainer strips its marks as special tokens: then give trl_reward the `tokenizer`, or "
            "verl a manager from gym_core_verl.reward_managers",
            _SUSPICIOUS,
        )
    return reasoning.marked(response, opens_think, cut_off=cut_off)


def _environment_of(truth: Truth, files: str | Sequence[str]) -> Environment[Any, Any]:
    with _loading:
        return _environment(*truth[:2], *([files] if isinstance(files, str) else files))


@lru_cache(maxsize=4096)
def _environment(name: str, settings: str, *files: str) -> Environment[Any, Any]:
    for file in files:
        loader.add_file(Path(file))
    return loader.build_environment(name, json.loads(settings), {})


@cache
def _reward(block: str) -> Reward:
    plugin, settings, _ = loader.configured("reward", json.loads(block))
    reward: Reward = plugin(settings)
    return reward
