"""Self-reflection: ask why the expert's action was better, and filter the known faults."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from gym_core.contracts.rollout import Reply, Request
from gym_core.errors import Unreadable
from gym_core.experience.forks import Fork, tried
from gym_core.parse import answers, calls
from gym_core.parse.reasoning import outside_reasoning
from gym_core.problems.demonstrations import episode_of

_MAX_CHARS = 20_000
_MIN_WORDS = 8
_QUOTE_WORDS = 6
_REPEAT_WORDS, _REPEATS = 8, 3
_LABELS = re.compile(
    r"\bexpert|\b(?:option|alternative|choice|action) ?#?\d|\boption [a-e]\b"
    r"|\b(?:chosen|given|recommended|provided|suggested) (?:action|move)"
)
_HINDSIGHT = re.compile(
    r"\b(?:resulted in|led to|turned out|as (?:shown|seen|listed) (?:above|below)"
    r"|(?:outcome|result)s? (?:shows?|showed|was|were|above))\b"
)
_HEDGES = {"may", "might", "could", "maybe", "perhaps", "if", "whether", "check", "search", "look"}
_TAGGED = re.compile(r"</\w+>|<answer>|<think>|\\boxed|<\|")


def ask(fork: Fork, max_tokens: int) -> Request:
    """Make the request for a reflection. It shows outcomes, so nothing is trained on it."""
    episode = episode_of(fork.request)
    shown = [f'After "{action}":\n{after.observation}' for action, after in fork.outcomes.items()]
    text = "\n\n".join(
        [
            episode.view,
            "Here is what some actions would do.",
            *shown,
            f'The best of them is "{fork.action}". Write two or three sentences as the player, '
            f'thinking before acting: say why "{fork.action}" serves the goal better than the '
            'others. Use only what the player can see now. Begin with "I".',
        ]
    )
    messages = ({"role": "user", "content": text},)
    return replace(fork.request, messages=messages, episode=None, tools=(), max_tokens=max_tokens)


def ask_for_rationale(request: Request, max_tokens: int) -> Request:
    """Make STaR's request, which shows neither the expert's action nor any outcome."""
    *earlier, last = request.messages
    asked = {**last, "content": f"{last['content']}\nFirst say why, in two or three sentences."}
    return replace(request, messages=(*earlier, asked), max_tokens=max_tokens)


def rationale_fault(request: Request, action: str, reply: Reply) -> str | None:
    """Name a rationale's fault. STaR keeps any that ends in the expert's action."""
    if reply.error or reply.cut_off:
        return "failed_request" if reply.error else "cut_off"
    episode = episode_of(request)
    with suppress(Unreadable):
        taken = episode.tidied(episode.action_in(reply.text))
        if episode.tools and (wanted := calls.calls_in(action, episode.tools)):
            same = calls.calls_in(taken, episode.tools) == wanted
        else:
            same = taken.casefold() == action.casefold()
        if same:
            return None if explanation(reply) else "no_explanation"
    return "other_action"


def explanation(reply: Reply) -> str:
    """Return the reply without the writer's hidden reasoning, or a closing answer."""
    text = outside_reasoning(reply.text).partition("<tool_call>")[0]
    return (text.rpartition("<answer>")[0] if text.rstrip().endswith("</answer>") else text).strip()


def fault(fork: Fork, reply: Reply) -> str | None:
    """Return the first filter that the reflection falls to."""
    return next((name for name, found in FILTERS.items() if found(fork, reply)), None)


def unusable(text: str, least_words: int = _MIN_WORDS) -> bool:
    """Whether a writer's text is too long or too short to train on, or holds tags."""
    return len(text) > _MAX_CHARS or len(_words(text)) < least_words or bool(_TAGGED.search(text))


def _other_action(fork: Fork, reply: Reply) -> bool:
    """Whether the reflection gives another answer, or ends in a plan of other actions."""
    with suppress(Unreadable):
        episode, answer = episode_of(fork.request), answers.extract(reply.text)
        taken = tried(episode, answers.wrap(answer) if episode.game.whole_replies else answer)
        return bool(taken.refusal) or taken.state != fork.outcomes[fork.action].state
    last = f" {' '.join(_words([*_sentences(explanation(reply))][-1]))} "
    named = {action for action in fork.outcomes if f" {' '.join(_words(action))} " in last}
    against = re.search(r" (?:not|n t|no|than|instead|would|but|avoid|unlike|\w+n t) ", last)
    return bool(named) and fork.action not in named and not against


def _unseen(fork: Fork, reply: Reply) -> bool:
    """Whether the reflection speaks in hindsight, quotes an outcome, or states a hidden fact."""
    episode, text = episode_of(fork.request), explanation(reply).lower()
    outcomes = {
        run for after in fork.outcomes.values() for run in _runs(after.observation, _QUOTE_WORDS)
    }
    if _HINDSIGHT.search(text):
        return True
    if (outcomes - set(_runs(episode.view, _QUOTE_WORDS))) & set(_runs(text, _QUOTE_WORDS)):
        return True
    facts = [set(_words(" ".join(fact))) for fact in episode.unseen()]
    sentences = [set(_words(sentence)) for sentence in _sentences(text)]
    return any(
        fact <= words and (len(fact) == 1 or not words & _HEDGES)
        for fact in facts
        for words in sentences
    )


def _repeats(fork: Fork, reply: Reply) -> bool:
    text = explanation(reply)
    sentences = Counter(words for each in _sentences(text) if len(words := _words(each)) > 3)
    runs = Counter(_runs(text, _REPEAT_WORDS))
    return max(sentences.values(), default=0) > 1 or max(runs.values(), default=0) >= _REPEATS


FILTERS: dict[str, Callable[[Fork, Reply], bool]] = {
    "failed_request": lambda fork, reply: bool(reply.error),
    "cut_off": lambda fork, reply: reply.cut_off,
    "no_explanation": lambda fork, reply: unusable(explanation(reply)),
    "other_action": _other_action,
    "mentions_expert": lambda fork, reply: bool(_LABELS.search(explanation(reply).lower())),
    "unseen_outcome": _unseen,
    "repeats": _repeats,
}


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower()))


def _sentences(text: str) -> Iterator[str]:
    return (each for each in re.split(r"[.!?\n]+", text) if _words(each))


def _runs(text: str, length: int) -> Iterator[tuple[str, ...]]:
    words = _words(text)
    return (words[start : start + length] for start in range(len(words) - length + 1))
