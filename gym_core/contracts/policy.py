"""The policy contract: chat messages in, replies out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self, final

from gym_core import seeds
from gym_core.contracts.episode import Episode
from gym_core.contracts.task import Task


@dataclass(frozen=True)
class Request:
    """Chat messages that await a reply. A real model reads neither `task` nor `problem`."""

    messages: tuple[Mapping[str, str], ...]
    seed: int = 0
    """All sampling for this request comes from here, so a policy has no random state to save."""
    task: Task | None = None
    problem: Any = None
    max_tokens: int | None = None
    """For a reply that is not trained on. The trainer's limits then give way to the model's own."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the reply, enforced where the policy can."""
    episode: Episode | None = None
    """The game of which this is a turn."""

    def at(self, episode: Episode, sample: int = 0) -> Self:
        """The request for a later state of the same game. It holds no earlier turn."""
        messages = (*self.messages[:-1], {"role": "user", "content": episode.prompt})
        seed = seeds.derive(self.seed, "turn", sample)
        return replace(self, messages=messages, seed=seed, episode=episode)

    def after(self, response: str, sample: int = 0) -> Self | None:
        """The turn that follows this request's response number `sample`, or None at the end."""
        episode = self.episode and self.episode.after(response)
        return None if episode is None or episode.over else self.at(episode, sample)


@dataclass(frozen=True)
class Reply:
    """One turn of the model's, with the token ids as sampled where the policy has them."""

    text: str
    tokens: int
    cut_off: bool = False
    prompt_ids: tuple[int, ...] = ()
    response_ids: tuple[int, ...] = ()
    error: str | None = None
    """Why the request failed. Such a reply is no answer, and is never graded."""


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

    @final
    def play(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[list[Reply]]]:
        """For each request and sample, the turns of an episode. All episodes move in one batch."""
        first = self.generate(requests, samples=samples, temperature=temperature)
        played = [[[reply] for reply in replies] for replies in first]
        going = [
            (following, turns)
            for request, episodes in zip(requests, played, strict=True)
            for sample, turns in enumerate(episodes)
            if (following := request.after(turns[0].text, sample))
        ]
        while going:
            replies = self.generate([request for request, _ in going], temperature=temperature)
            for (_, turns), (reply,) in zip(going, replies, strict=True):
                turns.append(reply)
            going = [(then, turns) for now, turns in going if (then := now.after(turns[-1].text))]
        return played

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
