"""At an expert's state, try other actions in the real environment, and show what they do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from gym_core.contracts.policy import Demonstration
from gym_core.contracts.rollout import Reply, Request
from gym_core.episodes.episode import Episode
from gym_core.errors import OutOfBudget, Unreadable
from gym_core.experience import calls
from gym_core.problems.demonstrations import episode_of

_DRAWS = 8  # for each alternative; a state may have fewer than are wanted
_MAX_ILLEGAL_CHARS = 80
_MOST_LISTED = 100_000
SYSTEM = "You are the game. Given its state and an action, write what the player observes next."


@dataclass(frozen=True)
class Fork:
    request: Request
    action: str
    outcomes: dict[str, Episode]
    """What each action leads to: the expert's first."""


@dataclass(frozen=True)
class Brancher:
    alternatives: int
    max_illegal: int
    counts: Counter[str]
    uniform: bool = False
    """Every alternative is an admissible action, and each of those is as likely."""
    summarised: bool = False
    """Ask the simulator for its summary of each outcome, while it stands there."""

    def fork(
        self,
        request: Request,
        action: str,
        proposals: Sequence[Reply] | None,
        others: Sequence[str],
    ) -> Fork:
        """Try other actions. With no proposals, illegal ones come from the expert's `others`."""
        episode, rng = episode_of(request), Random(request.seed)
        outcomes = {action: tried(episode, action, summarised=self.summarised)}
        candidates: list[tuple[str, str]] = []
        if proposals is not None:
            candidates = [("policy", each) for each in self._readable(episode, proposals)]
        elif self.uniform and (listed := dict.fromkeys(episode.actions(_MOST_LISTED))):
            listed.pop(action, None)
            for each in rng.sample([*listed], min(len(listed), self.alternatives)):
                outcomes[each] = tried(episode, each, summarised=self.summarised)
                self.counts["random"] += 1
            return Fork(request, action, outcomes)
        elif room := min(self.max_illegal, self.alternatives - 1):
            misplaced = [other for other in others if tried(episode, other).refusal]
            candidates = [
                ("random", each) for each in rng.sample(misplaced, min(len(misplaced), room))
            ]
        drawn = (("random", x) for x in _random(episode, others, rng, _DRAWS * self.alternatives))
        for group in (candidates, drawn):
            for source, candidate in group:
                if len(outcomes) > self.alternatives:
                    break
                self._try(episode, outcomes, source, candidate)
        return Fork(request, action, outcomes)

    def _try(
        self, episode: Episode, outcomes: dict[str, Episode], source: str, action: str
    ) -> None:
        after, kept = tried(episode, action, summarised=self.summarised), outcomes.values()
        if after.refusal:
            # Its text is the model's own, and goes into a prompt.
            plain = action.isprintable() and len(action) <= _MAX_ILLEGAL_CHARS and "<" not in action
            plain = plain or (source == "random" and bool(episode.tools))
            room = sum(bool(each.refusal) for each in kept) < self.max_illegal
            dropped = "duplicate" if action in outcomes else None if plain and room else "illegal"
        else:
            same = any(not each.refusal and each.state == after.state for each in kept)
            dropped = "duplicate" if same else None
        if not dropped:
            outcomes[action] = after
            self.counts.update({source: 1, "illegal_kept": bool(after.refusal)})
        elif source == "policy":
            self.counts[f"dropped_{dropped}"] += 1

    def _readable(self, episode: Episode, proposals: Sequence[Reply]) -> Iterator[str]:
        for reply in proposals:
            try:
                yield episode.tidied(episode.action_in(reply.text))
            except Unreadable:
                self.counts["dropped_failed" if reply.error else "dropped_unreadable"] += 1


def tried(episode: Episode, action: str, *, summarised: bool = False) -> Episode:
    """Return what the action leads to, in a branch that ends there."""
    after = episode.branch().act(action)
    if summarised:
        _ = after.summary  # it is kept, and later it would take a replay
    after.close()
    return after


def _random(episode: Episode, others: Sequence[str], rng: Random, count: int) -> Iterator[str]:
    try:
        for _ in range(count):
            yield episode.random_action(rng)
    except OutOfBudget:  # a simulator need not list its actions
        yield from calls.recombined(episode.tools, others, rng, count) if episode.tools else ()


def transition(
    request: Request, action: str, after: Episode | None = None, *, summarised: bool = False
) -> Demonstration:
    """Return the example that predicts an action's observation, or the simulator's summary."""
    episode = episode_of(request)
    messages = (
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": f"{episode.view}\nAction: {action}"},
    )
    asked = replace(request, messages=messages, episode=None, tools=())
    after = after or tried(episode, action, summarised=summarised)
    return Demonstration(asked, after.summary if summarised else after.observation)
