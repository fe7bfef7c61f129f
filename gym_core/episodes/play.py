"""One rollout as it is played: a lone answer, an episode, or the calls of an agent's program."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Protocol

from gym_core.contracts.rollout import Refusal, Reply, Request
from gym_core.contracts.task import derive_seed
from gym_core.contracts.verdict import Verdict, verdict_of_error
from gym_core.episodes.episode import Episode
from gym_core.episodes.transcript import whole_past
from gym_core.errors import InputError, RunError
from gym_core.parse import answers, calls, reasoning

PROMPT_LIMIT = "prompt_limit"
"""The failure of an episode that ended because its next prompt did not fit."""
FAILED_REQUEST = "request"
"""The failure of a rollout to which the policy gave no reply. Its status is `error`."""


class Program(Protocol):
    """An agent's program, running for one rollout."""

    def next(self, reply: Reply | None) -> Request | str | Verdict:
        """Answer its last call. Return its next one, its output, or the verdict on its failure."""

    def close(self) -> None: ...


class Agent(Protocol):
    @property
    def concurrency(self) -> int: ...
    def start(self, request: Request, sample: int) -> Program: ...


class Play:
    """One rollout as it is played.

    While `request` is not None, `take` the model's reply to it. `sample` tells the rollouts of one
    request apart, so that their later turns have other seeds.
    """

    def __init__(self, request: Request, sample: int = 0) -> None:
        self.turns: list[Reply] = []
        self.observations: list[str] = []
        self.verdict: Verdict | None = None
        """Set for a finished episode or a failed request. An `answer` is verified later."""
        self.answer: str | None = None
        """The response to grade: a lone reply, the last one after tools, or a program's output."""
        episode = request.episode
        self.waits = bool(request.agent or (episode and episode.game.remote))
        """Whether `begin` and `take` wait for another process."""
        self._request: Request | None = request
        self._sample = sample
        self._begun = not (request.agent or (episode and episode.may_open_otherwise))
        self._program: Program | None = None

    @property
    def request(self) -> Request | None:
        if not self._begun:
            self.begin()
        return self._request

    def begin(self) -> None:
        """Start the rollout's own simulator or program, which decides its first prompt."""
        request, begun, self._begun = self._request, self._begun, True
        if begun or not request:
            return
        try:
            if request.agent:
                self._program = request.agent.start(request, self._sample)
                self._follow(None)
            elif request.episode:
                episode = request.episode.restarted()
                messages = (*request.messages[:-1], *episode.messages)
                self._request = replace(
                    request, messages=messages, tools=episode.tools, episode=episode
                )
        except Exception as error:
            self._end(Verdict("error", message=verdict_of_error(error).message))

    def take(self, reply: Reply | str, refusal: Refusal | None = None) -> None:
        """Add a turn. An episode ends early if `refusal` says that its next prompt does not fit."""
        if isinstance(reply, str):
            reply = Reply(reply, 0)
        elif not isinstance(reply, Reply):
            raise InputError(f"a reply is text or a gym_core.Reply, not {type(reply).__name__}")
        if (request := self._request) is None:
            raise InputError("this rollout is over, and takes no more replies")
        if request.agent and not self._program:
            raise InputError("an agent's program asks first; answer each `request` of a Play")
        if not (reply.template_known or reply.error):
            text = reasoning.marked(reply.text, request.opens_think, cut_off=reply.cut_off)
            reply = reply if text is reply.text else replace(reply, text=text)
        self._begun, episode = True, request.episode
        self.turns.append(reply)
        if episode or request.agent:
            self.observations.append(episode.observation if episode else _news(request))
        if reply.error:
            self._end(Verdict("error", failures=(FAILED_REQUEST,), message=reply.error))
        elif request.agent:
            self._follow(reply)
        elif not episode or (episode.game.ends_in_answer and _is_answer(reply.text)):
            self._end(reply.text)
        elif (episode := episode.after(reply.text)).over:
            self._end(_verdict_of(episode))
        else:
            whole = reply.prompt_ids and len(episode.past) == episode.turns
            self._request = next_turn(request, episode, self._sample, reply if whole else None)
            self._sample = 0
        if refusal:
            self.fit(refusal)

    def fit(self, refusal: Refusal) -> None:
        """Stop the rollout if its next prompt does not fit."""
        if self._request and (reason := refusal(self._request)):
            self.stop(reason)

    def stop(self, refused: str | None = None) -> None:
        """End an episode that has turns left, with the reason if its next prompt does not fit."""
        if not (request := self._request):
            return
        if refused and not self.turns:
            self._end(Verdict("error", message=refused))
            return
        unanswered = Verdict("malformed", failures=("parse",), message="it gave no answer")
        verdict = _verdict_of(request.episode) if request.episode else unanswered
        if refused and verdict.status not in ("error", "correct"):
            failures = (*["parse"] * (verdict.status == "malformed"), PROMPT_LIMIT)
            verdict = replace(verdict, failures=failures, message=refused)
        self._end(verdict)

    def close(self) -> None:
        """Let go of the simulator or the program now. A finished rollout has done so."""
        program, self._program = self._program, None
        if program:
            program.close()
        if self._request and self._request.episode:
            with suppress(RunError):
                self._request.episode.close()

    def _follow(self, reply: Reply | None) -> None:
        assert self._program
        if isinstance(result := self._program.next(reply), Request):
            self._request = result
        else:
            self._end(result)

    def _end(self, result: Verdict | str) -> None:
        self.close()
        self._request, self._begun = None, True
        if isinstance(result, str):
            self.answer = result
        else:
            self.verdict = result
        if not self.turns:  # every rollout has a last reply, which its readers count on
            self.turns, self.observations = [Reply("", 0, template_known=True)], [""]


Played = Sequence[str | Reply | Play]
"""A request's rollouts."""


def is_equipped(request: Request) -> bool:
    """Whether it is a one-turn question that is answered with tools, or by an agent's program."""
    return bool(request.agent or (request.episode and request.episode.game.ends_in_answer))


def next_turn(
    request: Request, episode: Episode, sample: int = 0, extends: Reply | None = None
) -> Request:
    """Return the request for a later state of the same game."""
    earlier = whole_past(request.episode) if request.episode else ()
    own = 1 + sum(len(turn.messages) for turn in earlier)
    messages = (*request.messages[:-own], *episode.messages)
    seed = derive_seed(request.seed, "turn", sample)
    after = object.__new__(Request)  # `replace` would take a tenth of a turn's time
    changes = {"messages": messages, "seed": seed, "episode": episode, "extends": extends}
    vars(after).update(vars(request), **changes)
    return after


def _is_answer(response: str) -> bool:
    return len(response) > answers.MAX_RESPONSE_CHARS or not calls.has_calls(calls.said(response))


def _verdict_of(episode: Episode) -> Verdict:
    try:
        return episode.verdict()
    except Exception as error:
        return verdict_of_error(error)


def _news(request: Request) -> str:
    """Return what a program's call holds after the model's last reply in it."""
    later = takewhile(lambda message: message["role"] != "assistant", reversed(request.messages))
    return "\n".join(reversed([message["content"] for message in later]))
