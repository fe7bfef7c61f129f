"""One rollout, in verl's agent workers: a single reply, or a whole episode a turn at a time."""

import asyncio
import json
import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, closing, nullcontext
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput

from gym_core import Play, Reply, Request
from gym_core_models.chat import Chat, Ids
from gym_core_models.grammar import LAYOUT
from gym_core_models.sequences import Layout, TokenSequence, sequences_of

_OLDEST = "min_global_steps"
_WITHOUT_IDS: dict[str, Any] = {"prompt_ids": (), "response_ids": (), "log_probs": ()}
_THREADS = ThreadPoolExecutor(1024, "gym-core")  # asyncio's own are too few for slow simulators


class Turns(AgentLoopBase):
    """A turn joins the sequence that its prompt goes on from. Only sampled tokens carry loss."""

    def __init__(self, trainer_config: Any, server_manager: Any, **kwargs: Any) -> None:
        # The base class would build a prompt builder for every rollout. That one truncates.
        self.rollout_config = trainer_config.config.actor_rollout_ref.rollout
        self.server_manager = server_manager

    async def run(self, sampling_params: dict[str, Any], **row: Any) -> list[AgentLoopOutput]:
        try:
            drawn = pickle.loads(row["order"]["request"])  # from the run's own process
            async with _places(drawn.agent):
                with closing(play := Play(drawn, row["session_id"])):
                    extras = await self._play(play, drawn, sampling_params, row)
            outputs = []
            for each in sequences_of(play.turns):
                extra = extras[id(each.turns[0][0])] if each.turns else {}
                hinted = sum(len(turn.forced) for turn, _ in each.turns if turn.hint)
                layout = Layout([turn.tokens for turn, _ in each.turns], each.observed, hinted)
                outputs.append(_output(each, {**extra, "layout": pickle.dumps(layout)}))
            play.turns = [replace(each, **_WITHOUT_IDS) for each in play.turns]
            outputs[-1].extra_fields["play"] = pickle.dumps(play)
        except Exception as error:  # verl would log it here, and train on the rest
            return [_output(TokenSequence([0], [0], [1]), {"error": _described(error)})]
        return outputs

    async def _play(
        self, play: Play, drawn: Request, sampling: dict[str, Any], row: dict[str, Any]
    ) -> dict[int, dict[str, Any]]:
        """Play the rollout to its end. Return verl's notes on each reply, by the reply's id."""
        order, extras = row["order"], {}
        await _advance(play, play.begin, chat := _chat(order["chat"]))
        while request := play.request:
            prompt, opening = order["prompt"] if request is drawn else chat.ask(request)
            first = not (play.turns or request.agent)  # any other request has a seed of its own
            own = self._params(chat, request, row["session_id"] if first else 0)
            params = {**sampling, **order["params"], **own}
            reply, extra = await self._reply(chat, request, prompt, opening, params, row)
            extras[id(reply)] = extra
            await _advance(play, partial(play.take, reply), chat)
        return extras

    def _params(self, chat: Chat, request: Request, sample: int) -> dict[str, Any]:
        params: dict[str, Any] = {
            "stop_token_ids": sorted(chat.stop_ids),
            **({"top_p": request.top_p} if request.top_p < 1 else {}),
            **({"top_k": request.top_k} if request.top_k else {}),
        }
        if self.rollout_config.name != "vllm":  # vLLM samples seeded requests one at a time
            schema = request.schema and json.dumps(request.schema)
            narrowing = {"top_p": request.top_p, "top_k": request.top_k}
            return {**params, **narrowing, "stream": (request.seed, sample), "schema": schema}
        if request.schema:
            from vllm.sampling_params import StructuredOutputsParams

            laid_out = json.dumps({**request.schema, "x-guidance": LAYOUT})
            params["structured_outputs"] = StructuredOutputsParams(json=laid_out)
        return params

    async def _reply(
        self,
        chat: Chat,
        request: Request,
        prompt: Ids,
        opening: str,
        params: dict[str, Any],
        row: dict[str, Any],
    ) -> tuple[Reply, dict[str, Any]]:
        """Return a reply and verl's notes. It comes in pieces if its thinking or a step ends."""
        limit, budget = chat.response_limit(request), chat.thinking_limit(request)
        ids, log_probs, forced, extra = list[int](), list[float](), range(0), dict[str, Any]()
        while len(ids) < limit and not (ids and ids[-1] in chat.stop_ids):
            if len(ids) == budget:
                closing = chat.end_of_thinking(opening, ids)[: limit - len(ids)]
                forced, budget = range(len(ids), len(ids) + len(closing)), None
                ids, log_probs = [*ids, *closing], log_probs + [0.0] * len(closing)
                continue
            rest = {**params, "max_tokens": (wanted := (budget or limit) - len(ids))}
            if "stream" in params:
                rest["stream"] = (*params["stream"], len(ids))
            # One id for the whole group sends it to one replica, which reads the prompt once.
            piece = await self.server_manager.generate(
                row["uid"], prompt_ids=[*prompt, *ids], sampling_params=rest
            )
            paused = piece.stop_reason == "aborted" and row["order"].get("carried")
            if piece.stop_reason != "completed" and not paused:
                raise RuntimeError(f"the rollout stopped as {piece.stop_reason!r}")
            ids, log_probs = ids + list(piece.token_ids), log_probs + (piece.log_probs or [])
            extra = {**piece.extra_fields, **{k: v for k, v in extra.items() if k == _OLDEST}}
            if not paused and len(piece.token_ids) < wanted:
                break
        known = log_probs if params["logprobs"] else ()
        return chat.reply(prompt, opening, ids, forced, known, request), extra


async def _advance(play: Play, move: Callable[[], None], chat: Chat) -> None:
    """Begin, or take a turn. What waits for another process gets a thread."""
    if play.waits:
        await asyncio.get_running_loop().run_in_executor(_THREADS, move)
    else:
        move()
    if play.turns or play.waits:
        play.fit(chat.refusal)  # here, since a tokenizer keeps to one thread


@cache
def _places(agent: Any) -> AbstractAsyncContextManager[None]:
    """Bound the programs of an agent that run at once in this worker."""
    return asyncio.Semaphore(agent.concurrency) if agent else nullcontext()


def _described(error: Exception) -> str:
    cause = getattr(error, "cause", None) or error  # Ray wraps what the server raised
    return f"{type(cause).__name__}: {cause}"


@lru_cache(maxsize=1)
def _chat(spec: bytes) -> Chat:
    return Chat(pickle.loads(spec))


def _output(sequence: TokenSequence, extra: dict[str, Any]) -> AgentLoopOutput:
    return AgentLoopOutput(
        prompt_ids=sequence.prompt_ids,
        response_ids=sequence.response_ids,
        response_mask=sequence.mask,
        response_logprobs=sequence.log_probs or None,
        reward_score=0.0,  # until the run has scored it; None would call verl's reward workers
        num_turns=2,
        metrics={},
        extra_fields={**extra, "reward_extra_info": {}},
    )
