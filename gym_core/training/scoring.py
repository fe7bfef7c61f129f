"""From a request's replies to a group of verdicts and rewards."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from math import isfinite
from typing import Any

from gym_core.config.plan import Scope
from gym_core.contracts.rollout import REWARD_FLOOR, Group, Reply, Request, Reward, Rollout, task_of
from gym_core.contracts.verdict import Verdict
from gym_core.episodes.play import PROMPT_LIMIT, Play, Played
from gym_core.errors import InputError, RunError
from gym_core.plugins.rewards import Judge, Sum
from gym_core.records.logged import responses_in
from gym_core.workers.isolation import spread
from gym_core.workers.pool import WAITING_AT_ONCE, each


def score_all(
    scope: Scope, requests: Sequence[Request], replies: Sequence[Played], reward_state: Any = None
) -> list[Group]:
    if len(requests) != len(replies):
        raise InputError(f"there are {len(requests)} requests, and replies to {len(replies)}")
    played = [_finished(*pair) for pair in zip(requests, replies, strict=True)]
    environments = [scope.all_environments[task_of(request).environment] for request in requests]
    # Each distinct answer is verified once. An episode brings its verdict with it.
    answers = {(n, p.answer): 0 for n, plays in enumerate(played) for p in plays if not p.verdict}
    graded = spread(
        lambda job: environments[job[0]].score(requests[job[0]].problem, job[1] or ""),
        list(answers),
        lambda job: environments[job[0]],
        waiting=any(environment.waits_to_verify for environment in environments),
    )
    verdicts = dict(zip(answers, graded, strict=True))
    unrewarded = (
        _rollout(requests[n], play, play.verdict or verdicts[n, play.answer])
        for n, plays in enumerate(played)
        for play in plays
    )
    threads = WAITING_AT_ONCE if scope.reward and scope.reward.waits else 1
    rollouts = each(partial(_rewarded, scope.reward, reward_state), unrewarded, threads)
    floor = scope.config.trainer.get("reward_floor", REWARD_FLOOR)
    return [
        Group(request, tuple(islice(rollouts, len(plays))), floor)
        for request, plays in zip(requests, played, strict=True)
    ]


def graded_again(
    scope: Scope, logged: Sequence[tuple[Request, dict[str, Any]]], *, template_known: bool = True
) -> list[Verdict | None]:
    """Grade logged responses with today's verifiers.

    A verdict is None where that would replay a simulator or a program, or ask a judge twice.
    """
    plays = {}
    for place, (request, line) in enumerate(logged):
        judged = scope.all_environments[task_of(request).environment].waits_to_verify
        texts = responses_in(line)
        if line.get("answered"):
            request, texts = replace(request, episode=None, agent=None), [line["response"]]
        pure = not request.agent and (not request.episode or request.episode.game.pure)
        settled = PROMPT_LIMIT in line["failures"] or (judged and line["status"] != "error")
        if pure and not settled:
            plays[place] = play = Play(request)
            for turn, text in enumerate(texts, 1):
                if play.request:
                    cut_off = line["cut_off"] and turn == len(texts)
                    known = template_known or "answered" in line
                    play.take(Reply(text, 0, cut_off, template_known=known))
            play.stop()
    requests, unpaid = [logged[n][0] for n in plays], replace(scope, reward=None)
    groups = score_all(unpaid, requests, [[play] for play in plays.values()])
    verdicts = {n: group.rollouts[0].verdict for n, group in zip(plays, groups, strict=True)}
    return [verdicts.get(place) for place in range(len(logged))]


def _finished(request: Request, replies: Played) -> list[Play]:
    if isinstance(replies, str) or not replies:
        raise InputError("a request is scored on a list of one reply or more, as in [text]")
    plays = []
    for given in replies:
        plays.append(play := given if isinstance(given, Play) else Play(request))
        if not isinstance(given, Play):
            play.take(given)
        if not play.turns:
            raise InputError("a rollout has no reply")
        if play.request:
            raise InputError(
                f"an episode of {task_of(request).environment} has turns left. Play them with "
                "gym_core.Play, or give it up as lost with its stop()"
            )
    return plays


def _rollout(request: Request, play: Play, verdict: Verdict) -> Rollout:
    turns, seen = tuple(play.turns), tuple(play.observations)
    return Rollout(turns, verdict, 0.0, seen, request=request, answer=play.answer)


def _rewarded(reward: Reward | None, state: Any, rollout: Rollout) -> Rollout:
    if rollout.verdict.status == "error" or reward is None:
        return rollout
    try:
        if isinstance(reward, Sum):
            value = reward.total(parts := reward.parts(rollout, state))
        else:
            value, parts = float(reward.value(rollout, state)), {}
        reasons = _reasons(reward, rollout) if reward.waits else {}
    except RunError as error:
        if not reward.waits:
            raise
        return replace(rollout, verdict=Verdict("error", message=f"for the reward, {error}"))
    if not isfinite(value):
        raise RunError(f"the reward gave {value} for {rollout.verdict}")
    return Rollout(
        rollout.turns,
        rollout.verdict,
        value,
        rollout.observations,
        parts,
        rollout.request,
        rollout.answer,
        reasons,
    )


def _reasons(reward: Reward, rollout: Rollout) -> dict[str, str]:
    parts = reward.rewards if isinstance(reward, Sum) else {"judge": reward}
    verdicts = {id: part.verdict(rollout) for id, part in parts.items() if isinstance(part, Judge)}
    return {id: verdict.message for id, verdict in verdicts.items() if verdict and verdict.message}
