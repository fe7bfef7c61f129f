"""Play rollouts, of one turn or many, in batches that no slow step holds up."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from gym_core.contracts.rollout import Refusal, Reply, Request
from gym_core.contracts.task import derive_seed
from gym_core.contracts.verdict import Verdict, verdict_of_error
from gym_core.episodes.episode import Episode
from gym_core.episodes.transcript import whole_past
from gym_core.errors import InputError, RunError
from gym_core.parse import reasoning

if TYPE_CHECKING:
    from gym_core.contracts.policy import Policy

PROMPT_LIMIT = "prompt_limit"
"""The failure of an episode that ended because its next prompt did not fit."""
FAILED_REQUEST = "request"
"""The failure of a rollout to which the policy gave no reply. Its status is `error`."""
SIDE_BY_SIDE = 1024
"""Episodes whose steps may be under way at once."""
_PATIENCE_SECONDS = 1.0
Ask = Callable[[Sequence[Request], int], Iterable[tuple[int, Sequence[Reply]]]]
"""Gives that many replies to each request, with the request's place, in any order."""


class Play:
    """One rollout as it is played.

    While `request` is not None, `take` the model's reply to it. `sample` tells the rollouts of one
    request apart, so that their later turns have other seeds.
    """

    def __init__(self, request: Request, sample: int = 0) -> None:
        self.request: Request | None = request
        self.turns: list[Reply] = []
        self.observations: list[str] = []
        self.verdict: Verdict | None = None
        """Set for a finished episode or a failed request. A lone answer is verified later."""
        self._sample = sample

    def take(self, reply: Reply | str, refusal: Refusal | None = None) -> None:
        """Add a turn. An episode ends early if `refusal` says that its next prompt does not fit."""
        if isinstance(reply, str):
            reply = Reply(reply, 0)
        elif not isinstance(reply, Reply):
            raise InputError(f"a reply is text or a gym_core.Reply, not {type(reply).__name__}")
        request, self.request = self.request, None
        if request is None:
            raise InputError("this rollout is over, and takes no more replies")
        if not (reply.template_known or reply.error):
            text = reasoning.marked(reply.text, request.opens_think, cut_off=reply.cut_off)
            reply = reply if text is reply.text else replace(reply, text=text)
        self.turns.append(reply)
        if request.episode:
            self.observations.append(request.episode.observation)
        if reply.error:
            self.verdict = Verdict("error", failures=(FAILED_REQUEST,), message=reply.error)
            if request.episode:
                with suppress(RunError):
                    request.episode.close()
        elif request.episode:
            episode = request.episode.after(reply.text)
            if episode.over:
                self._end(episode)
            else:
                self.request, self._sample = next_turn(request, episode, self._sample), 0
                if reply.prompt_ids and len(episode.past) == episode.turns:
                    self.request = replace(self.request, extends=reply)
                self._fit(refusal)

    def stop(self, refused: str | None = None) -> None:
        """End an episode that has turns left, with the reason if its next prompt does not fit."""
        if self.request and self.request.episode:
            self._end(self.request.episode)
            if refused and self.verdict and self.verdict.status not in ("error", "correct"):
                self.verdict = replace(self.verdict, failures=(PROMPT_LIMIT,), message=refused)
        self.request = None

    def _fit(self, refusal: Refusal | None) -> None:
        if self.request and refusal and (reason := refusal(self.request)):
            self.stop(reason)

    def _end(self, episode: Episode) -> None:
        try:
            self.verdict = episode.verdict()
        except Exception as error:
            self.verdict = verdict_of_error(error)


Played = Sequence[str | Reply | Play]
"""A request's rollouts."""
Slot = tuple[int, int, Play]
"""A rollout, after its request's place and its number."""


def next_turn(request: Request, episode: Episode, sample: int = 0) -> Request:
    """Return the request for a later state of the same game."""
    earlier = whole_past(request.episode) if request.episode else ()
    own = 1 + sum(len(turn.messages) for turn in earlier)
    messages = (*request.messages[:-own], *episode.messages)
    seed = derive_seed(request.seed, "turn", sample)
    after = object.__new__(Request)  # `replace` would take a tenth of a turn's time
    vars(after).update(vars(request), messages=messages, seed=seed, episode=episode, extends=None)
    return after


def play_all(
    policy: "Policy", requests: Sequence[Request], samples: int, temperature: float
) -> list[list[Play]]:
    def ask(asked: Sequence[Request], count: int) -> Iterable[tuple[int, list[Reply]]]:
        return enumerate(policy.generate(asked, samples=count, temperature=temperature))

    ended = {slot[:2]: slot[2] for slot in play(requests, samples, ask, policy.refusal)}
    return [[ended[place, n] for n in range(samples)] for place in range(len(requests))]


def play(requests: Sequence[Request], samples: int, ask: Ask, refusal: Refusal) -> Iterator[Slot]:
    """Yield each rollout as it ends. All move in one batch, but for any whose step is slow."""
    asked = [
        (request, [(place, sample, Play(request, sample)) for sample in range(samples)])
        for place, request in enumerate(requests)
    ]
    threads = ThreadPoolExecutor(SIDE_BY_SIDE, "gym-core")
    stepping: dict[Future[None], Slot] = {}

    def moved() -> Iterator[Slot]:
        slow = set(stepping)
        for row, replies in ask([request for request, _ in asked], samples) if asked else ():
            request, slots = asked[row]
            for slot, reply in zip(slots, replies, strict=True):
                if request.episode and request.episode.game.remote:
                    stepping[threads.submit(slot[2].take, reply)] = slot
                else:
                    slot[2].take(reply)
                    yield slot
        for step in _finished(stepping, slow, at_least_one=not asked):
            step.result()
            yield stepping.pop(step)

    try:
        while asked or stepping:
            going = []
            for slot in moved():
                slot[2]._fit(refusal)  # in this thread, since a tokenizer keeps to one
                if slot[2].request:
                    going.append((slot[2].request, [slot]))
                else:
                    yield slot
            asked, samples = going, 1
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _finished(
    steps: Collection[Future[None]], slow: set[Future[None]], *, at_least_one: bool
) -> list[Future[None]]:
    """Return the finished steps. Wait while more keep finishing, so that batches seldom split."""
    if steps and at_least_one:
        wait(steps, return_when=FIRST_COMPLETED)
    pending = set(steps) - slow
    while pending and (progress := wait(pending, _PATIENCE_SECONDS)).done:
        pending = progress.not_done
    return [step for step in steps if step.done()]
