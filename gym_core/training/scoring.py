"""From a request's replies to a group of verdicts and rewards."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

from gym_core.config.plan import Scope
from gym_core.contracts.rollout import REWARD_FLOOR, Group, Reply, Request, Reward, Rollout, task_of
from gym_core.contracts.verdict import Verdict
from gym_core.episodes.play import PROMPT_LIMIT, Play, Played
from gym_core.errors import InputError, RunError
from gym_core.plugins.rewards import Sum
from gym_core.records.logged import responses_in
from gym_core.workers.isolation import spread


def score_all(
    scope: Scope, requests: Sequence[Request], replies: Sequence[Played], reward_state: Any = None
) -> list[Group]:
    if len(requests) != len(replies):
        raise InputError(f"there are {len(requests)} requests, and replies to {len(replies)}")
    played = [_finished(*pair) for pair in zip(requests, replies, strict=True)]
    environments = [scope.all_environments[task_of(request).environment] for request in requests]
    # Each distinct answer is verified once. An episode brings its verdict with it.
    answers = dict.fromkeys(
        (place, p.turns[0].text)
        for place, plays in enumerate(played)
        for p in plays
        if not p.verdict
    )
    graded = spread(
        lambda job: environments[job[0]].score(requests[job[0]].problem, job[1]),
        list(answers),
        lambda job: environments[job[0]],
    )
    verdicts, groups = dict(zip(answers, graded, strict=True)), []
    floor = scope.config.trainer.get("reward_floor", REWARD_FLOOR)
    for place, (request, plays) in enumerate(zip(requests, played, strict=True)):
        judged = ((p, p.verdict or verdicts[place, p.turns[0].text]) for p in plays)
        rollouts = tuple(_rewarded(*each, scope.reward, reward_state) for each in judged)
        groups.append(Group(request, rollouts, floor))
    return groups


def graded_again(
    scope: Scope, logged: Sequence[tuple[Request, dict[str, Any]]], *, template_known: bool = True
) -> list[Verdict | None]:
    """Grade logged responses with today's verifiers. None where that would replay a simulator."""
    plays = {}
    for place, (request, line) in enumerate(logged):
        pure = not request.episode or request.episode.game.pure
        if pure and PROMPT_LIMIT not in line["failures"]:
            plays[place], texts = (play := Play(request)), responses_in(line)
            for turn, text in enumerate(texts, 1):
                if play.request:
                    cut_off = line["cut_off"] and turn == len(texts)
                    play.take(Reply(text, 0, cut_off, template_known=template_known))
            play.stop()
    groups = score_all(scope, [logged[n][0] for n in plays], [[each] for each in plays.values()])
    verdicts = {n: group.rollouts[0].verdict for n, group in zip(plays, groups, strict=True)}
    return [verdicts.get(place) for place in range(len(logged))]


def _finished(request: Request, replies: Played) -> list[Play]:
    if isinstance(replies, str) or not replies:
        raise InputError("a request is scored on a list of one reply or more, as in [text]")
    plays = []
    for each in replies:
        plays.append(play := each if isinstance(each, Play) else Play(request))
        if not isinstance(each, Play):
            play.take(each)
        if not play.turns:
            raise InputError("a rollout has no reply")
        if play.request:
            raise InputError(
                f"an episode of {task_of(request).environment} has turns left. Play them with "
                "gym_core.Play, or give it up as lost with its stop()"
            )
    return plays


def _rewarded(play: Play, verdict: Verdict, reward: Reward | None, state: Any) -> Rollout:
    turns, seen = tuple(play.turns), tuple(play.observations)
    rollout = Rollout(turns, verdict, 0.0, seen)
    if verdict.status == "error" or reward is None:
        return rollout
    if isinstance(reward, Sum):
        value = reward.total(parts := reward.parts(rollout, state))
    else:
        value, parts = float(reward.value(rollout, state)), {}
    if not isfinite(value):
        raise RunError(f"the reward gave {value} for {verdict}")
    return Rollout(turns, verdict, value, seen, parts)
