"""The built-in rewards, which suit any environment."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, field_validator

from gym_core.contracts.rollout import Group, Reward, Rollout
from gym_core.contracts.settings import Settings
from gym_core.contracts.verdict import Verdict
from gym_core.endpoint import judge
from gym_core.endpoint.rubric import Rubric
from gym_core.endpoint.service import ServiceSettings
from gym_core.errors import InputError, OverLimit, under
from gym_core.parse import calls
from gym_core.plugins import loader
from gym_core.validation import explained

_PENALTIES = {"malformed": -1.0, "invalid": -0.5}


class Rlve(Reward):
    """The reward of RLVE (arXiv 2511.07317)."""

    def value(self, rollout: Rollout, state: Any) -> float:
        return _PENALTIES.get(rollout.verdict.status, rollout.verdict.score)


class Correct(Reward):
    def value(self, rollout: Rollout, state: Any) -> float:
        return float(rollout.correct)


class Readable(Reward):
    def value(self, rollout: Rollout, state: Any) -> float:
        return float(rollout.verdict.status != "malformed")


class PerTokens(Settings):
    tokens: int = Field(1000, ge=1, le=2**24, description="So many cost 1.")


class Brevity(Reward):
    Settings = PerTokens
    settings: PerTokens

    def value(self, rollout: Rollout, state: Any) -> float:
        return -rollout.tokens / self.settings.tokens


class JudgedBy(Settings):
    judge: ServiceSettings = Field(description="The judge's endpoint.")
    rubric: Rubric = Field(description="A text to rate by, or a list of criteria.")

    @field_validator("rubric")
    @classmethod
    def _given(cls, rubric: Rubric) -> Rubric:
        if not rubric:
            raise ValueError("is empty")
        return rubric

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key[0] == "judge" and ServiceSettings.may_change(key[1:])


class Judge(Reward):
    """A judge's score for the reply or, after several turns, for the whole transcript."""

    Settings = JudgedBy
    settings: JudgedBy
    waits = True

    def __init__(self, settings: JudgedBy) -> None:
        super().__init__(settings)
        self._judge = judge.Judge(settings.judge)

    def value(self, rollout: Rollout, state: Any) -> float:
        return verdict.score if (verdict := self.verdict(rollout)) else 0.0

    def verdict(self, rollout: Rollout) -> Verdict | None:
        """Return None if there is nothing to judge. The judge is not asked the same twice."""
        said = [calls.said(turn.text) for turn in rollout.turns]
        if not (rollout.request and any(said)):
            return None
        turns = zip(rollout.observations, said, strict=False)
        transcript = [{"seen": seen, "said": text} for seen, text in turns]
        if rollout.request.agent and rollout.answer:
            transcript.append({"output": rollout.answer})
        try:
            asked, rubric = rollout.request.messages, self.settings.rubric
            return self._judge.verdict(asked, transcript or said[0], rubric)
        except OverLimit:
            return None


class _Share(Settings):
    weight: float = 1.0
    id: str | None = Field(None, min_length=1)


class Parts(Settings):
    parts: list[str | dict[str, Any]] = Field(
        min_length=1, max_length=64, description="Rewards, each with any `weight` and `id`."
    )

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key[2:3] == ("judge",) and JudgedBy.may_change(key[2:])


class Sum(Reward):
    """A weighted sum of other rewards. Its state holds each part's state, by id."""

    Settings = Parts

    def __init__(self, settings: Parts) -> None:
        super().__init__(settings)
        self.blocks: list[dict[str, Any]] = []
        self.rewards: dict[str, Reward] = {}
        for place, written in enumerate(settings.parts):
            block = {"kind": written} if isinstance(written, str) else dict(written)
            own = {key: block.pop(key) for key in _Share.model_fields if key in block}
            with under("parts", place), explained():
                share = _Share.model_validate(own)
                plugin, its_settings, resolved = loader.configured("reward", block)
                if (id := share.id or resolved["kind"]) in self.rewards:
                    raise InputError(f"the id {id!r} is taken; give this part its own `id`")
                self.rewards[id] = plugin(its_settings)
            self.blocks.append({**resolved, "id": id, "weight": share.weight})
        self.waits = any(each.waits for each in self.rewards.values())

    def parts(self, rollout: Rollout, state: Any) -> dict[str, float]:
        states = state or {}
        return {id: float(each.value(rollout, states.get(id))) for id, each in self.rewards.items()}

    def total(self, parts: Mapping[str, float]) -> float:
        return sum(block["weight"] * parts[block["id"]] for block in self.blocks)

    def value(self, rollout: Rollout, state: Any) -> float:
        return self.total(self.parts(rollout, state))

    def update(self, state: Any, groups: Sequence[Group]) -> Any:
        return {id: each.update((state or {}).get(id), groups) for id, each in self.rewards.items()}
