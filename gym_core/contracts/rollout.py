"""The records of a rollout, from its request to its group, and the reward that values it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from math import isfinite
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from gym_core.contracts.settings import Settings as BaseSettings
from gym_core.contracts.task import Task
from gym_core.contracts.verdict import Verdict
from gym_core.errors import RunError

if TYPE_CHECKING:
    from gym_core.episodes.episode import Episode
    from gym_core.episodes.play import Agent

REWARD_FLOOR = 1e-4
"""Rewards that differ by no more count as the same."""
_MOST_ROLLOUTS = 1024


@dataclass(frozen=True)
class Allotment:
    """A group's size as a curriculum sets it, and the baseline that its rewards are held against.

    With no baseline, the trainer compares the group's rollouts with each other.
    """

    rollouts: int
    baseline: float | None = None
    failure_weight: float = 1.0
    """Multiplies the advantage of a rollout that is not right, or was cut off."""
    thinned: bool = False
    """A rollout with a small gradient may be left out by lot, if those kept count for more."""

    def __post_init__(self) -> None:
        fewest = 2 if self.baseline is None else 1
        if not (fewest <= self.rollouts <= _MOST_ROLLOUTS and isfinite(self.baseline or 0)):
            raise RunError(
                f"{self} needs 2 to {_MOST_ROLLOUTS} rollouts, or 1 and more with a finite baseline"
            )
        if not (isfinite(self.failure_weight) and self.failure_weight >= 0):
            raise RunError(f"{self} needs a finite failure_weight, of 0 or more")


class Hint(NamedTuple):
    """A whole right response, and the share of its tokens that a reply is begun with."""

    response: str
    share: float


@dataclass(frozen=True)
class Request:
    """Chat messages that await a reply. A real model reads neither `task` nor `problem`."""

    messages: tuple[Mapping[str, Any], ...]
    seed: int = 0
    """All sampling for this request comes from here, so a policy has no random state to save."""
    _: KW_ONLY
    tools: tuple[Mapping[str, Any], ...] = ()
    """The tools that the reply may call, in OpenAI's form."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the reply, enforced where the policy can."""
    opens_think: bool | None = None
    """The config's `chat.opens_think`."""
    max_tokens: int | None = None
    """For a reply that is not trained on. The trainer's limits then give way to the model's own."""
    top_k: int | None = None
    """Sample from this many of the likeliest tokens. It applies before `top_p`."""
    top_p: float = 1.0
    """Sample from the likeliest tokens that hold this much probability."""
    id: int | None = None
    """Its number among a session's draws. The later turns of an episode keep it."""
    task: Task | None = None
    problem: Any = None
    allotment: Allotment | None = None
    """Its group's size and baseline, where the curriculum sets them."""
    hint: Hint | None = None
    """Given only in training, and only to a trainer that `takes_hints`."""
    episode: "Episode | None" = None
    """The game of which this is a turn."""
    agent: "Agent | None" = None
    """The program that is given the prompt. Its own calls are what the policy answers."""
    extends: "Reply | None" = field(default=None, compare=False, repr=False)
    """The last turn, where the messages go on from its own. Its ids need no tokenising again."""

    def rollouts(self, usual: int) -> int:
        """How many rollouts its group has, where the trainer's own groups have `usual`."""
        return self.allotment.rollouts if self.allotment else usual


def prompt_of(request: Request) -> str:
    return str(request.messages[-1]["content"])


def task_of(request: Request) -> Task:
    if request.task is None:
        raise RunError("only a request that was drawn can be scored")
    return request.task


@dataclass(frozen=True)
class Reply:
    """One turn of the model's, with the token ids as sampled where the policy has them."""

    text: str
    tokens: int
    cut_off: bool = False
    _: KW_ONLY
    template_known: bool = False
    """The text starts with any mark of reasoning that the chat template left open."""
    error: str | None = None
    """Why the request failed. Such a reply is no answer, and is never graded."""
    too_long: bool = False
    """The `error` is that the prompt, with room for the response, does not fit the model."""
    prompt_ids: tuple[int, ...] = ()
    response_ids: tuple[int, ...] = ()
    forced: range = range(0)
    """The places in `response_ids` that were not sampled: a hint, or the end of its thinking."""
    log_probs: tuple[float, ...] = field(default=(), compare=False, repr=False)
    """The sampler's own, for each of `response_ids`, where the objective needs them."""
    prompt_tokens: int = field(default=0, compare=False, repr=False)
    """Those that were read for it. What the last turn of its episode held is not read again."""
    surprisal: float | None = field(default=None, compare=False, repr=False)
    """Minus the log of the chance with which it was sampled. Its mean is the policy's entropy."""
    hint: str = field(default="", repr=False)
    """The start of `text` that was given to the model, and is no part of `tokens`."""


Refusal = Callable[[Request], str | None]
"""Why a policy would not take a request, such as a prompt that does not fit."""


@dataclass(frozen=True)
class Rollout:
    turns: tuple[Reply, ...]
    verdict: Verdict
    reward: float = 0.0
    observations: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """In an episode, what the model saw before each turn."""
    rewards: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    """Where the reward is a sum, each part's own value."""
    request: Request | None = field(default=None, compare=False, repr=False)
    answer: str | None = field(default=None, compare=False, repr=False)
    """The response that was graded, unless an episode gave the verdict."""
    reasons: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Why each judge in the reward scored it as it did, by the part's id."""

    @property
    def tokens(self) -> int:
        return sum(turn.tokens for turn in self.turns)

    @property
    def surprisal(self) -> float | None:
        known = [turn.surprisal for turn in self.turns if turn.surprisal is not None]
        return sum(known) if known else None

    @property
    def cut_off(self) -> bool:
        return self.turns[-1].cut_off

    @property
    def correct(self) -> bool:
        return self.verdict.status == "correct"


@dataclass(frozen=True)
class Group:
    request: Request = field(repr=False)
    rollouts: tuple[Rollout, ...]
    floor: float = field(default=REWARD_FLOOR, compare=False, repr=False)

    @property
    def task(self) -> Task:
        return task_of(self.request)

    @property
    def failed(self) -> bool:
        """Whether a verifier or a request failed. Then it reaches no gradient or curriculum."""
        return any(rollout.verdict.status == "error" for rollout in self.rollouts)

    @property
    def prompt_tokens(self) -> int:
        """The tokens that were read: the first prompt once, and each rollout's later ones."""
        first = max((rollout.turns[0].prompt_tokens for rollout in self.rollouts), default=0)
        return first + sum(turn.prompt_tokens for r in self.rollouts for turn in r.turns[1:])

    @property
    def baseline(self) -> float | None:
        """The baseline that the curriculum allotted, if it gave one."""
        return self.request.allotment.baseline if self.request.allotment else None

    @property
    def informative(self) -> bool:
        """Whether its rewards differ by more than the floor, from each other or the baseline."""
        rewards = [rollout.reward for rollout in self.rollouts] or [0.0]
        if self.baseline is not None:
            rewards.append(self.baseline)
        return not self.failed and max(rewards) - min(rewards) > self.floor


class Reward(ABC):
    """Decides what a rollout is worth. The run holds the state, as JSON that starts as None."""

    Settings: ClassVar[type[BaseSettings]] = BaseSettings
    waits: bool = False
    """`value` asks a service. Many then run at once, and a `RunError` is the rollout's `error`."""

    def __init__(self, settings: BaseSettings) -> None:
        self.settings: Any = settings

    @abstractmethod
    def value(self, rollout: Rollout, state: Any) -> float:
        """What the rollout is worth. It is pure, and never sees the status `error`."""

    def update(self, state: Any, groups: Sequence[Group]) -> Any:
        """The state for the next step."""
        return state
