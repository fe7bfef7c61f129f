"""A learner with one number, its skill, for each environment. Its responses are really graded."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import log
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from gym_core import (
    Demonstration,
    Group,
    Inspection,
    Reply,
    Request,
    RunError,
    Setup,
    StepTrainer,
    Task,
    TrainerSettings,
    Unsolved,
)
from gym_core_simulated import responses
from gym_core_simulated.levels import level_of

_VERL_ONLY = ("rollout", "cpu_ranks", "address", "overrides", "carry_steps")
_GIVING_UP = "I give up."
_NAMED = 5
_MODEL_SIZED_RATE = 1e-3
_MAX_EXPONENT = 200  # past this the power overflows, and the chance is nil anyway


def _list_verls(schema: dict[str, Any]) -> None:
    schema["properties"] |= {key: {"description": "For verl; ignored here."} for key in _VERL_ONLY}


class SimulatedSettings(TrainerSettings):
    model_config = ConfigDict(json_schema_extra=_list_verls)

    skill: float = Field(2.0, description="The level at which half of the rollouts succeed.")
    learning_rate: float = Field(
        0.25, ge=0, description="Levels of skill gained in a step whose groups are all informative."
    )

    @model_validator(mode="wrap")
    @classmethod
    def _without_verls(cls, data: Any, validate: Callable[[Any], Self]) -> Self:
        """Drop verl's keys, so that a config for a cluster is tried by changing one word."""
        if isinstance(data, Mapping):
            data = {key: value for key, value in data.items() if key not in _VERL_ONLY}
        return validate(data)


class Simulated(StepTrainer):
    Settings = SimulatedSettings
    settings: SimulatedSettings
    simulated = takes_hints = True
    parameters = 10**9  # made up, so that a budget of FLOPs can be tried

    def __init__(self, settings: SimulatedSettings, setup: Setup) -> None:
        super().__init__(settings, setup)
        self._skills = dict.fromkeys(setup.environments, settings.skill)
        self._unsolved: set[str] = set()
        if 0 < settings.learning_rate < _MODEL_SIZED_RATE:
            logging.getLogger(__name__).warning(
                "the simulated learner's learning_rate is in levels a step, so at %g it will "
                "barely learn; try --set trainer.learning_rate=0.25",
                settings.learning_rate,
            )

    def generate(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Reply]]:
        results = self.spread(lambda request: self._replies_or_guesses(request, samples), requests)
        unsolved = {
            id: reason
            for request, (_, reason) in zip(requests, results, strict=True)
            if reason and (id := _task_of(request).environment) not in self._unsolved
        }
        if unsolved:
            self._unsolved.update(unsolved)
            logging.getLogger(__name__).warning(
                "the simulated learner fails every problem that has no reference, as in %s%s: %s",
                ", ".join(list(unsolved)[:_NAMED]),
                f" and {len(unsolved) - _NAMED} more" if len(unsolved) > _NAMED else "",
                next(iter(unsolved.values())),
            )
        pairs = zip(requests, results, strict=True)
        return [_as_asked(request, replies) for request, (replies, _) in pairs]

    @classmethod
    def takes_allotments(cls, settings: SimulatedSettings) -> bool:
        return True

    @classmethod
    def inspect(cls, settings: SimulatedSettings, setup: Setup) -> Inspection:
        return Inspection(refusal=partial(_refusal, settings.max_prompt_tokens))

    def refusal(self, request: Request) -> str | None:
        hint, limit = request.hint, self.settings.max_response_tokens
        if hint and responses.tokens(hint.response) > limit:
            return "its hint is of a response that would be cut off"
        return _refusal(self.settings.max_prompt_tokens, request)

    def update(self, groups: Sequence[Group]) -> dict[str, float]:
        gain = self.settings.learning_rate / self.settings.prompts
        tokens = 0
        for group, informative in zip(groups, self.settings.informative(groups), strict=True):
            share = len(group.rollouts) / self.settings.rollouts
            self._skills[group.task.environment] += gain * share * informative
            tokens += informative * (group.prompt_tokens + sum(r.tokens for r in group.rollouts))
        return {"skill": fmean(self._skills.values()), "trained_tokens": tokens}

    def supervise(self, batch: Sequence[Demonstration]) -> dict[str, float]:
        loss = fmean(-log(self._chance(_task_of(each.request))) for each in batch)
        texts = (f"{_prompt(each.request)} {each.response}" for each in batch)
        return {"loss": loss, "trained_tokens": sum(map(responses.tokens, texts))}

    def save(self, folder: Path) -> None:
        (folder / "skills.json").write_text(json.dumps(self._skills), encoding="utf-8")

    def load(self, folder: Path) -> None:
        saved = json.loads((folder / "skills.json").read_bytes())
        self._skills = {id: saved.get(id, skill) for id, skill in self._skills.items()}

    def _chance(self, task: Task) -> float:
        level = level_of(task, self.setup.environments[task.environment])
        exponent = min((level - self._skills[task.environment]) / 3, _MAX_EXPONENT)
        return float(1 / (1 + 19**exponent))

    def _replies_or_guesses(self, request: Request, samples: int) -> tuple[list[Reply], str | None]:
        """Return the replies, and the reason if the learner had no right response to give."""
        try:
            return self._replies(request, samples), None
        except (Unsolved, RunError) as error:
            guess = responses.reply(responses.GUESS, self.settings.max_response_tokens)
            return [guess] * samples, str(error)

    def _replies(self, request: Request, samples: int) -> list[Reply]:
        task, rng = _task_of(request), Random(request.seed)
        environment, chance = self.setup.environments[task.environment], self._chance(task)
        chance **= 1 - request.hint.share if request.hint else 1
        successes = [rng.random() < chance for _ in range(samples)]
        limit = self.settings.max_response_tokens
        if environment.in_steps and request.episode:
            # An episode's fate is drawn at its first turn, and a failure gives up for good.
            episode = request.episode
            if episode.tools and episode.steps and episode.steps[0][0] == _GIVING_UP:
                return [responses.reply(_GIVING_UP, limit)] * samples
            texts = [responses.next_action(episode), _GIVING_UP]
            return [responses.reply(texts[not (s or episode.turns)], limit) for s in successes]
        right = responses.reference(environment, request.problem)
        # One wrong response for the whole group: otherwise partial credit would make a level
        # that the learner never solves look informative.
        wrong = (
            "" if all(successes) else responses.spoiled(environment, request.problem, right, rng)
        )
        replies = {True: responses.reply(right, limit), False: responses.reply(wrong, limit)}
        return [replies[success] for success in successes]


def _as_asked(request: Request, replies: Sequence[Reply]) -> list[Reply]:
    """Note what each reply read. Its tokens are estimated, at four characters each."""
    read, (response, share) = len(_prompt(request)) // 4 + 1, request.hint or ("", 0)
    hint = response[: int(share * len(response))]
    return [replace(each, prompt_tokens=read, hint=hint) for each in replies]


def _prompt(request: Request) -> str:
    return " ".join(message["content"] for message in request.messages)


def _refusal(limit: int, request: Request) -> str | None:
    text = _prompt(request)
    if request.max_tokens or len(text) <= limit or (tokens := responses.tokens(text)) <= limit:
        return None
    return (
        f"a prompt has about {tokens} tokens, and prompts are never truncated; raise "
        f"trainer.max_prompt_tokens from {limit}"
    )


def _task_of(request: Request) -> Task:
    if request.task is None:
        raise RunError("the simulated learner can only answer a request that carries its task")
    return request.task
