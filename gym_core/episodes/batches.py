"""Play many rollouts, in batches that no slow step holds up."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from gym_core.contracts.rollout import Refusal, Reply, Request
from gym_core.contracts.task import sample_seed
from gym_core.episodes.play import Play

if TYPE_CHECKING:
    from gym_core.contracts.policy import Policy

SIDE_BY_SIDE = 1024
"""Episodes whose steps may be under way at once."""
_PATIENCE_SECONDS, _OPENING_PATIENCE_SECONDS = 1.0, 30.0
Ask = Callable[[Sequence[Request], int], Iterable[tuple[int, Sequence[Reply]]]]
"""Gives that many replies to each request, with the request's place, in any order."""


class Slot(NamedTuple):
    place: int
    """That of its request."""
    sample: int
    play: Play


Asked = list[tuple[Request, list[Slot]]]


def play_all(
    policy: "Policy", requests: Sequence[Request], samples: int, temperature: float
) -> list[list[Play]]:
    def ask(asked: Sequence[Request], count: int) -> Iterable[tuple[int, list[Reply]]]:
        return enumerate(policy.generate(asked, samples=count, temperature=temperature))

    ended = {slot[:2]: slot.play for slot in play(requests, samples, ask, policy.refusal)}
    return [[ended[place, n] for n in range(samples)] for place in range(len(requests))]


def play(requests: Sequence[Request], samples: int, ask: Ask, refusal: Refusal) -> Iterator[Slot]:
    """Yield each rollout as it ends. All move in one batch, but for any whose step is slow."""
    batch = _Batch(requests, samples)
    try:
        asked = batch.begin()
        while asked or batch.stepping:
            going: Asked = []
            for slot in batch.moved(asked, samples, ask):
                slot.play.fit(refusal)  # in this thread, since a tokenizer keeps to one
                if not (request := slot.play.request):
                    batch.make_room(slot)
                    yield slot
                elif slot.play.turns or request.agent:  # its seed is its own by now
                    going.append((request, [slot]))
                else:
                    own = replace(request, seed=sample_seed(request.seed, slot.sample))
                    going.append((own, [slot]))
            asked, samples = going, 1
    finally:
        batch.close()


class _Batch:
    def __init__(self, requests: Sequence[Request], samples: int) -> None:
        self._requests = requests
        self._groups = [
            [Slot(place, sample, Play(request, sample)) for sample in range(samples)]
            for place, request in enumerate(requests)
        ]
        self._threads = ThreadPoolExecutor(SIDE_BY_SIDE, "gym-core")
        self._queued: dict[object, deque[Slot]] = {}
        """For each agent, the rollouts whose programs wait for others to end."""
        self.stepping: dict[Future[None], Slot] = {}

    def begin(self) -> Asked:
        """Start the rollouts. Return the groups whose members all have the same first prompt."""
        opening: dict[Play, Future[None]] = {}
        for request, slots in zip(self._requests, self._groups, strict=True):
            if request.agent:
                self._queued.setdefault(request.agent, deque()).extend(slots)
            elif request.episode and request.episode.may_open_otherwise and slots[0].play.waits:
                opening |= {slot.play: self._threads.submit(slot.play.begin) for slot in slots}
        for agent in {request.agent for request in self._requests if request.agent}:
            for _ in range(min(agent.concurrency, len(self._queued[agent]))):
                self._start(self._queued[agent].popleft())
        late = _unfinished(opening.values(), _OPENING_PATIENCE_SECONDS)
        asked: Asked = []
        for request, slots in zip(self._requests, self._groups, strict=True):
            if request.agent:
                continue
            ready = late.isdisjoint(opening.get(slot.play) for slot in slots)
            if ready and (shared := _shared([slot.play.request for slot in slots])):
                asked.append((shared, slots))
                continue
            for slot in slots:
                self.stepping[opening.get(slot.play) or self._threads.submit(slot.play.begin)] = (
                    slot
                )
        return asked

    def moved(self, asked: Asked, samples: int, ask: Ask) -> Iterator[Slot]:
        """Get the replies, and yield each rollout that has taken its step."""
        slow = set(self.stepping) if asked else set()
        for row, replies in ask([request for request, _ in asked], samples) if asked else ():
            for slot, reply in zip(asked[row][1], replies, strict=True):
                if slot.play.waits:
                    self.stepping[self._threads.submit(slot.play.take, reply)] = slot
                else:
                    slot.play.take(reply)
                    yield slot
        if self.stepping and not asked:
            wait(self.stepping, return_when=FIRST_COMPLETED)
        _unfinished(self.stepping.keys() - slow, _PATIENCE_SECONDS)
        for step in [step for step in self.stepping if step.done()]:
            step.result()
            yield self.stepping.pop(step)

    def make_room(self, ended: Slot) -> None:
        if queued := self._queued.get(self._requests[ended.place].agent):
            self._start(queued.popleft())

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for request, slots in zip(self._requests, self._groups, strict=True):
            for slot in slots if request.agent else ():
                slot.play.close()

    def _start(self, slot: Slot) -> None:
        self.stepping[self._threads.submit(slot.play.begin)] = slot


def _shared(requests: Sequence[Request | None]) -> Request | None:
    """Return the first request, if every other one reads as it does."""
    first = requests[0]
    alike = first and all(
        each is first or (each and (each.messages, each.tools) == (first.messages, first.tools))
        for each in requests
    )
    return first if alike else None


def _unfinished(steps: Collection[Future[None]], patience: float) -> set[Future[None]]:
    """Wait while steps keep finishing, so that batches seldom split. Return those that are left."""
    pending = set(steps)
    while pending and (progress := wait(pending, patience)).done:
        pending = progress.not_done
    return pending
