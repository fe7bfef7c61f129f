"""A game in progress, as an immutable value.

Pure dynamics are copied for every action. Any other simulator is handed on from state to state, so
acting on one state twice takes a copy of the simulator, or a checked replay.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any, NamedTuple, Self

from gym_core.contracts.verdict import Verdict, verdict_of_error
from gym_core.episodes import driving, transcript
from gym_core.episodes.driving import Handle, Opening, Outcome
from gym_core.episodes.transcript import Message, Turn
from gym_core.errors import DeadEnd, Diverged, OutOfBudget, OverLimit, Overrun, RunError, Unsolved
from gym_core.parse import answers, calls

MAX_ACTION_CHARS, MAX_VERBATIM_CHARS = 500, 100_000


class Game(NamedTuple):
    """All that stays the same through an episode."""

    open: Callable[..., Handle]
    """Makes a new simulator. With `alone`, one in a worker shares that with no other."""
    problem: Any
    opening: Opening
    verbatim: bool
    pure: bool = False
    remote: bool = False
    listing: int = 0
    """How many admissible actions to ask for with each observation."""
    history: int | None = 0
    """How many earlier turns a prompt holds; None for all."""
    identity: str = ""
    """The problem's data, where its first prompt does not tell it from others."""
    ends_in_answer: bool = False
    """It is a question with tools, so a reply with no call ends it, and is graded as an answer."""
    whole_replies: bool = False


class _Standing(list[Handle]):
    """The simulators that stand at a state. None of them is pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Standing, ()


@dataclass  # it is never changed, and is not frozen only because that doubles a move's cost
class Episode:
    game: Game = field(compare=False, repr=False)
    limit: int
    outcome: Outcome
    seen: str
    """The last observation, which an illegal action leaves as it is."""
    handles: list[Handle] = field(default_factory=_Standing, compare=False, repr=False)
    turns: int = 0
    illegal: int = 0
    past: tuple[Turn, ...] = ()
    """The earlier turns that a prompt holds. The last one's messages are added by the next."""
    steps: tuple[tuple[str, Outcome], ...] = ()
    """Every action and its outcome, for a replay. Pure dynamics need none."""
    ended: Verdict | None = None
    """Set where a response, rather than the game, ended it."""

    @classmethod
    def start(cls, open: Callable[..., Handle], problem: Any, **rules: Any) -> Self:
        opening = _run(handle := open(), driving.reset, problem, rules.get("listing", 0))
        game, first = Game(open, problem, opening, **rules), opening.outcome
        handles = [handle] if game.pure else _Standing([handle])
        return cls(game, opening.turns, first, first.text, handles)

    @property
    def may_open_otherwise(self) -> bool:
        """Whether it is at its start, and another simulator might show something else there."""
        return not (self.turns or self.game.pure or self.game.ends_in_answer)

    def restarted(self) -> Self:
        """Return the start of the same game, in a simulator of its own."""
        rules = self.game._asdict()
        del rules["opening"]
        return replace(self.start(**rules), limit=self.limit)

    @property
    def tools(self) -> tuple[Message, ...]:
        return self.game.opening.tools

    @property
    def in_answer_tags(self) -> bool:
        """Whether an action is a reply's answer. Otherwise it is the whole reply."""
        return not (self.tools or self.game.whole_replies)

    @property
    def refusal(self) -> str | None:
        """Why the last action was not taken."""
        return self.outcome.refusal

    @property
    def solved(self) -> bool:
        return self.outcome.solved

    @property
    def stuck(self) -> bool:
        return self.outcome.done and not self.solved

    @property
    def over(self) -> bool:
        return self.outcome.done or self.turns >= self.limit or bool(self.ended)

    @property
    def state(self) -> Any:
        """The state of pure dynamics, or else all that the agent has seen."""
        if self.game.pure:
            return self.handles[0].state  # type: ignore[attr-defined]
        return self.game.problem, [outcome for _, outcome in self.steps]

    @property
    def observation(self) -> str:
        return transcript.observation(self)

    @cached_property
    def summary(self) -> str:
        """The simulator's own summary of the observation. A refusal or an ending is its own."""
        own = None if self.refusal or self.outcome.done else self._ask(driving.summary)
        return self.observation if own is None else str(own)

    @property
    def view(self) -> str:
        """The state as one text, with the earlier turns that a prompt holds."""
        return transcript.view(self)

    @property
    def prompt(self) -> str:
        """The text of the first of its `messages`."""
        return transcript.prompt(self)

    @property
    def messages(self) -> tuple[Message, ...]:
        """The conversation so far, in OpenAI's form."""
        later = (message for turn in transcript.whole_past(self) for message in turn.messages)
        return ({"role": "user", "content": self.prompt}, *later)

    def act(self, action: str, response: str | None = None) -> Self:
        """Return the next state. An illegal action costs a turn, and changes nothing else."""
        game, steps = self.game, self.steps
        if not game.pure and len(action) > MAX_VERBATIM_CHARS:
            raise OverLimit(f"an action has at most {MAX_VERBATIM_CHARS:,} characters")
        handle = self.handles[0].copy() if game.pure else self._taken()
        try:
            outcome, handles = self._step(handle, action), [handle]
        except Overrun as overrun:
            outcome, handles = self._stalled(action, overrun)
        if not game.pure:
            steps, handles = (*steps, (action, outcome)), _Standing(handles)
        past, refused = self.past, outcome.refusal is not None
        if game.history != 0:
            turn = Turn(self.observation, action, response or self.response_for(action))
            past = (*transcript.whole_past(self), turn)[-(game.history or self.turns + 1) :]
        seen = self.seen if refused and not outcome.results else outcome.text
        turns, illegal = self.turns + 1, self.illegal + refused
        after = type(self)(game, self.limit, outcome, seen, handles, turns, illegal, past, steps)
        if outcome.verdict:
            after.close()
        return after

    def after(self, response: str) -> Self:
        """Act on a whole response. One with no answer in it ends the episode."""
        try:
            return self.act(self.action_in(response), response)
        except Exception as error:
            with suppress(Exception):
                self.close()
            return replace(self, turns=self.turns + 1, ended=verdict_of_error(error))

    def branch(self) -> Self:
        """Return the same state, to act on while this one stays as it is."""
        if self.game.pure:
            return self
        copies = _Standing()
        if self.game.opening.copies:
            self.handles.append(handle := self._taken())
            copies.append(handle.copy())
        return replace(self, handles=copies)

    def close(self) -> None:
        """Let go of the simulator now. Acting on this state again would replay the episode."""
        with suppress(IndexError):
            while not self.game.pure:
                self.handles.pop().close()

    def action_in(self, response: str) -> str:
        """Return the response's answer or, with tools, all that follows its reasoning."""
        if self.in_answer_tags:
            return (answers.verbatim if self.game.verbatim else answers.extract)(response)
        answers.check_length(response)
        return calls.said(response)

    def response_for(self, action: str) -> str:
        return answers.wrap(action) if self.in_answer_tags else action

    def tidied(self, action: str) -> str:
        """Return the action as the game's `step` gets it."""
        return action if self.game.verbatim else " ".join(action.split())

    def actions(self, most: int | None = None) -> list[str]:
        """Return the admissible actions, or the first few of them."""
        return [] if self.outcome.verdict else list(self._ask(driving.actions, most))

    def expert(self) -> str:
        return str(self._ask(driving.expert))

    def random_action(self, rng: Random) -> str:
        action, used = self._ask(driving.random_action, rng)
        if used is not rng:
            rng.setstate(used.getstate())
        return str(action)

    def unseen(self) -> list[tuple[str, ...]]:
        return list(self._ask(driving.unseen))

    def replay(self, responses: Iterable[str]) -> Verdict:
        """Return the verdict after these responses. Any that follow the end are ignored."""
        episode = self
        try:
            for response in responses:
                episode = episode.after(response)
                if episode.over:
                    break
            return episode.verdict()
        except Exception as error:
            return verdict_of_error(error)

    def verdict(self) -> Verdict:
        verdict = self.ended or self.outcome.verdict or self._verdict_so_far
        counts = {"turns": self.turns, "illegal_actions": self.illegal}
        return replace(verdict, metrics={**verdict.metrics, **counts})

    def expert_actions(self) -> Iterator[str]:
        """Yield the expert's actions from here to the goal. Raise `DeadEnd` or `OutOfBudget`."""
        return (action for action, _ in self.expert_turns())

    def expert_turns(self) -> Iterator[tuple[str, Self]]:
        """Yield each of `expert_actions`, with the state that it leads to."""
        episode = self
        while not episode.solved:
            if episode.stuck:
                raise DeadEnd("no action is left")
            if episode.turns >= episode.limit:
                raise OutOfBudget(f"the expert needs more than the {episode.limit} turns allowed")
            action = episode.expert()
            episode = episode.act(action)
            if episode.refusal:
                raise DeadEnd(f"the expert's action {action!r} is illegal: {episode.refusal}")
            yield action, episode

    @cached_property
    def _verdict_so_far(self) -> Verdict:
        verdict: Verdict = self._ask(driving.verdict)
        self.close()
        if verdict.status != "wrong" or self.outcome.done:
            return verdict
        message = f"the goal is not reached after {self.turns} turns"
        return replace(verdict, failures=("turns",), message=message)

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self.game.pure:
            return self.handles[0].run(function, *arguments)
        result = _run(handle := self._taken(), function, *arguments)
        self.handles.append(handle)
        return result

    def _step(self, handle: Handle, action: str) -> Outcome:
        outcome: Outcome = _run(handle, driving.step, action, self.game.listing, bool(self.tools))
        return outcome

    def _taken(self) -> Handle:
        """Take a simulator that stands here. A group's rollouts may ask from their own threads."""
        with suppress(IndexError):
            return self.handles.pop()
        return self._replayed()

    def _replayed(self, *, alone: bool = False, checked: bool = True) -> Handle:
        game = self.game
        handle = game.open(alone=alone)
        if game.pure:
            handle.state = self.state  # type: ignore[attr-defined]
            return handle
        same = _run(handle, driving.reset, game.problem, game.listing) == game.opening
        for action, outcome in self.steps:
            same = (same or not checked) and self._step(handle, action) == outcome
        if checked and not same:
            handle.close()
            raise Diverged("the simulator is not deterministic: a replay went another way")
        return handle

    def _stalled(self, action: str, overrun: Overrun) -> tuple[Outcome, list[Handle]]:
        """Try the action again in a worker of its own, and else find out whose fault the stall is.

        It is the model's if a harmless action from the same state does not stall.
        """
        try:
            with closing(self._replayed(alone=True)) as handle:
                return self._step(handle, action), [handle.copy()] if self.game.pure else []
        except Diverged as error:
            raise RunError(f"{overrun}, and cannot be tried again, since {error}") from None
        except RunError:
            pass
        try:
            with closing(self._replayed(alone=True, checked=False)) as handle:
                harmless = next(iter(handle.run(driving.actions, 1)), "0")
                with suppress(Unsolved):
                    harmless = handle.run(driving.expert)
                self._step(handle, harmless)
        except RunError as error:
            raise RunError(f"{overrun}, and a harmless action did not clear it: {error}") from None
        raise OverLimit(f"{overrun} on this action, unlike on a harmless one")


def _run(handle: Handle, function: Callable[..., Any], *arguments: Any) -> Any:
    """Close the simulator after any failure, since its state is then unknown."""
    try:
        return handle.run(function, *arguments)
    except Exception:
        with suppress(Exception):
            handle.close()
        raise
