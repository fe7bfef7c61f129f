"""An episode as the model reads it: observations, prompts and chat messages."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from gym_core.parse import calls

if TYPE_CHECKING:
    from gym_core.episodes.episode import Episode

INSTRUCTION = "Put your next action in <answer></answer> tags."
MAX_LISTED = 50
Message = Mapping[str, Any]


class Turn(NamedTuple):
    before: str
    """The observation that the turn began with."""
    action: str
    response: str
    messages: tuple[Message, ...] = ()
    """The response, and what came of it."""


def observation(episode: "Episode") -> str:
    outcome, game, lines = episode.outcome, episode.game, [episode.seen]
    if outcome.refusal and not outcome.results:
        repeated = episode.seen and (game.pure or game.history == 0)
        lines = [f"That action is not allowed: {outcome.refusal}.", *lines * bool(repeated)]
    if game.listing and not outcome.solved:
        *listed, more = outcome.listed or ["none"]
        last = "…" if len(listed) == MAX_LISTED else more
        lines = [*filter(None, lines), f"Admissible actions: {'; '.join([*listed, last])}"]
    return "\n".join(lines)


def view(episode: "Episode") -> str:
    earlier = (f"{turn.before}\n> {turn.action}".lstrip() for turn in episode.past)
    return _after_the_goal(episode, "\n".join([*earlier, episode.observation]))


def prompt(episode: "Episode") -> str:
    if episode.game.ends_in_answer:
        return episode.game.opening.goal
    text = _after_the_goal(episode, episode.past[0].before if episode.past else episode.observation)
    return f"{text}\n{INSTRUCTION}" if episode.in_answer_tags else text


def whole_past(episode: "Episode") -> tuple[Turn, ...]:
    """Return the earlier turns, with the last one's messages filled in."""
    if not episode.past:
        return ()
    *earlier, last = episode.past
    return (*earlier, last._replace(messages=_exchange(episode, last)))


def _exchange(episode: "Episode", turn: Turn) -> tuple[Message, ...]:
    if not (results := episode.outcome.results):
        seen = {"role": "user", "content": episode.observation}
        return {"role": "assistant", "content": turn.response}, seen
    message = calls.as_message(turn.response, episode.tools, f"call{episode.turns:03}")
    return (
        message,
        *(
            {"role": "tool", "tool_call_id": call["id"], "content": result}
            for call, result in zip(message["tool_calls"], results, strict=True)
        ),
    )


def _after_the_goal(episode: "Episode", text: str) -> str:
    unit = "replies in all" if episode.tools else "actions in all, legal or not"
    opening = f"{episode.game.opening.goal}\nYou have {episode.limit} {unit}."
    return f"{opening}\n{text}" if text or episode.in_answer_tags else opening
