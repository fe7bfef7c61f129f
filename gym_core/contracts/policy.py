"""The policy contract: chat messages in, replies out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import final

from gym_core.contracts.rollout import Reply, Request
from gym_core.episodes.batches import play_all
from gym_core.episodes.play import Play


@dataclass(frozen=True)
class Demonstration:
    """A request with the response to imitate."""

    request: Request
    response: str
    weight: float = 1.0
    """The weight of each of its tokens, in the batch's mean."""


class Policy(ABC):
    @abstractmethod
    def generate(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Reply]]:
        """`samples` replies to each request, in order. Temperature 0 is greedy."""

    @final
    def play(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Play]]:
        """`samples` finished rollouts of each request, whether they take one turn or many."""
        return play_all(self, requests, samples, temperature)

    def refusal(self, request: Request) -> str | None:
        """Why `generate` would not take this request, such as a prompt that does not fit."""
        return None

    @property
    def stream_batch(self) -> int:
        """How many requests `stream` hands to `generate` at once."""
        return 64

    def stream(
        self, requests: Iterable[Request], *, temperature: float = 0.0
    ) -> Iterator[tuple[int, Reply]]:
        """One reply to each request, with its place, as they finish. A refused one has an error."""
        waiting = enumerate(requests)
        while batch := list(islice(waiting, self.stream_batch)):
            taken = {}
            for place, request in batch:
                if reason := self.refusal(request):
                    yield place, Reply("", 0, error=reason)
                else:
                    taken[place] = request
            replies = self.generate(list(taken.values()), temperature=temperature)
            yield from zip(taken, (reply for (reply,) in replies), strict=True)
