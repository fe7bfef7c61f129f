"""The policy contract: chat messages in, replies out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gym_core.contracts.task import Task


@dataclass(frozen=True)
class Request:
    """Chat messages that await a reply. A real model reads neither `task` nor `problem`."""

    messages: tuple[Mapping[str, str], ...]
    seed: int = 0
    """All sampling for this request comes from here, so a policy has no random state to save."""
    task: Task | None = None
    problem: Any = None


@dataclass(frozen=True)
class Reply:
    """One turn of the model's, with the token ids as sampled where the policy has them."""

    text: str
    tokens: int
    cut_off: bool = False
    prompt_ids: tuple[int, ...] = ()
    response_ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Demonstration:
    """A request with the response to imitate."""

    request: Request
    response: str


class Policy(ABC):
    @abstractmethod
    def generate(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Reply]]:
        """`samples` replies to each request, in order. Temperature 0 is greedy."""
