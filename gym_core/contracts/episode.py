"""A game in progress: its state, the turns that its prompt holds, and its verdict."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

from gym_core.contracts.dynamics import Dynamics
from gym_core.contracts.verdict import Verdict, required_text, required_verdict, verdict_of_error
from gym_core.errors import DeadEnd, Illegal, OutOfBudget, OverLimit, Unreadable
from gym_core.parse import answers, decoration

INSTRUCTION = "Put your next action in <answer></answer> tags."
MAX_ACTION_CHARS, MAX_VERBATIM_CHARS = 500, 100_000
MAX_LISTED = 50
Message = Mapping[str, Any]


class Turn(NamedTuple):
    before: str
    """The observation that it began with."""
    action: str
    response: str
    messages: tuple[Message, ...] = ()
    """The response, and what came of it."""


@dataclass(frozen=True)
class Episode:
    dynamics: Dynamics[Any, Any]
    goal: str
    state: Any
    limit: int
    list_actions: bool = False
    turns: int = 0
    illegal: int = 0
    refusal: str | None = None
    """Why the last action was not taken."""
    ended: Verdict | None = None
    """Set where a response, rather than the game, ended it."""
    history: int | None = 0
    """How many earlier turns a prompt holds; None for all."""
    past: tuple[Turn, ...] = ()
    """Those turns. The last one's messages are added by the next."""
    tools: tuple[Message, ...] = ()
    identity: str = ""
    """The problem's data, where its first prompt does not tell it from others."""

    @cached_property
    def observation(self) -> str:
        lines = self._lines()
        if self.list_actions and not self.solved:
            *listed, more = self._first_actions() or ["none"]
            last = "…" if len(listed) == MAX_LISTED else more
            lines.append(f"Admissible actions: {'; '.join([*listed, last])}")
        return "\n".join(lines)

    @property
    def view(self) -> str:
        """The state as one text, with the earlier turns that a prompt holds."""
        earlier = (f"{turn.before}\n> {turn.action}".lstrip() for turn in self.past)
        return self._opening("\n".join([*earlier, self.observation]))

    @property
    def prompt(self) -> str:
        """The first of its `messages`."""
        opening = self._opening(self.past[0].before if self.past else self.observation)
        return opening if self.tools else f"{opening}\n{INSTRUCTION}"

    @property
    def messages(self) -> tuple[Message, ...]:
        """The conversation so far, in OpenAI's form."""
        later = (message for turn in self._whole_past() for message in turn.messages)
        return ({"role": "user", "content": self.prompt}, *later)

    @cached_property
    def solved(self) -> bool:
        return self.dynamics.solved(self.state)

    @cached_property
    def stuck(self) -> bool:
        return not self.solved and self.dynamics._stuck(self.state)

    @property
    def over(self) -> bool:
        return bool(self.ended) or self.turns >= self.limit or self.solved or self.stuck

    def act(self, action: str) -> Self:
        """An illegal action costs a turn, and leaves the state as it is."""
        try:
            if len(action) > self._longest:
                raise Illegal(f"an action has at most {self._longest} characters")
            state = self._step(self.tidied(action))
        except OverLimit:
            raise
        except (Illegal, Unreadable) as error:
            # A parser's message quotes the model, whose text must not come back as the game's.
            why = str(error) if isinstance(error, Illegal) else "it does not read as an action"
            return self._moved(action, self.state, why)
        return self._moved(action, state, None)

    def after(self, response: str) -> Self:
        """Act on a whole response. One with no answer in it ends the episode."""
        try:
            episode = self.act(self.action_in(response))
            if episode.past:
                last = episode.past[-1]._replace(response=response)
                episode = replace(episode, past=(*episode.past[:-1], last))
            # Asked here, so that dynamics that fail on the new state fail this episode alone.
            _ = episode.over or episode.observation
            return episode
        except Exception as error:
            with suppress(Exception):
                self.close()
            return replace(self, turns=self.turns + 1, ended=verdict_of_error(error))

    def branch(self) -> Self:
        """The same state, to act on while this one stays as it is."""
        return self

    def close(self) -> None:
        """Let go of a simulator now. Acting on this state again would replay the episode."""

    def action_in(self, response: str) -> str:
        return (answers.verbatim if self.dynamics.verbatim else answers.extract)(response)

    def response_for(self, action: str) -> str:
        return answers.wrap(action)

    def tidied(self, action: str) -> str:
        """As `step` gets it."""
        return action if self.dynamics.verbatim else " ".join(action.split())

    def replay(self, responses: Iterable[str]) -> Verdict:
        """The verdict after these responses. Any that follow the end are ignored."""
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
        verdict = self.ended or self.dynamics._amended(self.state, self._outcome())
        counts = {"turns": self.turns, "illegal_actions": self.illegal}
        return replace(verdict, metrics={**verdict.metrics, **counts})

    def expert_actions(self) -> Iterator[str]:
        """From here to the goal. Raises `DeadEnd` or `OutOfBudget`."""
        episode = self
        while not episode.solved:
            if episode.stuck:
                raise DeadEnd("no action is left")
            if episode.turns >= episode.limit:
                raise OutOfBudget(f"the expert needs more than the {episode.limit} turns allowed")
            action = self.dynamics.expert(episode.state)
            episode = episode.act(action)
            if episode.refusal:
                raise DeadEnd(f"the expert's action {action!r} is illegal: {episode.refusal}")
            yield action

    def judge_plan(self, plan: str) -> Verdict:
        """A one-shot answer: an action a line. With no observations, an illegal one spoils it."""
        episode, verbatim = self, self.dynamics.verbatim
        lines = plan.split("\n") if verbatim else plan.splitlines()
        for number, line in enumerate(filter(str.strip, lines), 1):
            if len(line) > self._longest:
                raise OverLimit(f"action {number} is longer than {self._longest} characters")
            if episode.over:
                return Verdict.invalid("length", f"the episode ends before action {number}")
            episode = episode.act(from_line(line) if verbatim else line)
            if episode.refusal:
                return Verdict.invalid("illegal", f"action {number}: {episode.refusal}")
        return episode.verdict()

    @property
    def _longest(self) -> int:
        return MAX_VERBATIM_CHARS if self.dynamics.verbatim else MAX_ACTION_CHARS

    def _step(self, action: str) -> Any:
        try:
            return self.dynamics.step(self.state, action)
        except OverLimit:
            raise
        except (Illegal, Unreadable):
            bare = "" if self.dynamics.verbatim else " ".join(decoration.plain(action).split())
            if bare in ("", action):
                raise
        return self.dynamics.step(self.state, bare)

    def _moved(self, action: str, state: Any, refusal: str | None) -> Self:
        past = self.past
        if self.history != 0:
            turn = Turn(self.observation, action, self.response_for(action))
            past = (*self._whole_past(), turn)[-(self.history or self.turns + 1) :]
        turns, illegal = self.turns + 1, self.illegal + (refusal is not None)
        return replace(self, state=state, turns=turns, illegal=illegal, refusal=refusal, past=past)

    def _whole_past(self) -> tuple[Turn, ...]:
        if not self.past:
            return ()
        *earlier, last = self.past
        return (*earlier, last._replace(messages=self._exchange(last.response)))

    def _exchange(self, response: str) -> tuple[Message, ...]:
        seen = {"role": "user", "content": self.observation}
        return {"role": "assistant", "content": response}, seen

    def _opening(self, observation: str) -> str:
        unit = "replies in all" if self.tools else "actions in all, legal or not"
        opening = f"{self.goal}\nYou have {self.limit} {unit}."
        return f"{opening}\n{observation}" if observation or not self.tools else opening

    def _lines(self) -> list[str]:
        refused = [f"That action is not allowed: {self.refusal}."] if self.refusal else []
        return [*refused, required_text(self.dynamics.observe(self.state), "observe")]

    def _first_actions(self) -> list[str]:
        return list(islice(self.dynamics.actions(self.state), MAX_LISTED + 1))

    def _is_cheap_to_branch(self) -> bool:
        return True

    def _outcome(self) -> Verdict:
        if self.solved:
            return required_verdict(self.dynamics.outcome(self.state))
        if self.stuck:
            return Verdict.wrong("dead_end", "no action is left, and the goal is not reached")
        return self._out_of_turns()

    def _out_of_turns(self) -> Verdict:
        return Verdict.wrong("turns", f"the goal is not reached after {self.turns} turns")


def as_line(action: str) -> str:
    """For a plan, in which free text of several lines stands as a JSON string."""
    return json.dumps(action) if "\n" in action or action[:1] in '"' else action


def from_line(line: str) -> str:
    with suppress(ValueError):
        return str(json.loads(line)) if line.startswith('"') else line
    return line
