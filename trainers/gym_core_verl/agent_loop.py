"""One rollout, in verl's agent workers: a single reply, or a whole episode a turn at a time."""

import asyncio
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput

from gym_core import Play, Reply, Request
from gym_core_models.chat import Chat, Ids
from gym_core_models.grammar import LAYOUT

_OLDEST = "min_global_steps"
_THREADS = ThreadPoolExecutor(1024, "gym-core")  # asyncio's own are too few for slow simulators


class Turns(AgentLoopBase):
    """A turn joins the sequence that its prompt goes on from. Only sampled tokens carry loss."""

    def __init__(self, trainer_config: Any, server_manager: Any, **kwargs: Any) -> None:
        # The base class would build a prompt builder for every rollout. That one truncates.
        self.rollout_config = trainer_config.config.actor_rollout_ref.rollout
        self.server_manager = server_manager

    async def run(self, sampling_params: dict[str, Any], **row: Any) -> list[AgentLoopOutput]:
        order, sample, outputs = row["order"], row["session_id"], list[AgentLoopOutput]()
        try:
            chat = _chat(order["chat"])
            play = Play(pickle.loads(order["request"]), sample)  # from the run's own process
            while request := play.request:
                prompt, opening = chat.ask(request) if play else order["prompt"]
                own = self._params(chat, request, 0 if play else sample)
                params = {**sampling_params, **order["params"], **own}
                output, forced = await self._reply(chat, request, prompt, opening, params, row)
                await _take(play, chat.reply(prompt, opening, output.response_ids, forced), chat)
                outputs[-1:] = _joined(outputs[-1], output) if outputs else [output]
            play[:] = [Reply(turn.text, turn.tokens, turn.cut_off) for turn in play]
            outputs[-1].extra_fields["play"] = pickle.dumps(play)
        except Exception as error:  # verl would log it here, and train on the rest
            return [_output([0], [0], None, {"error": _described(error)})]
        return outputs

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
    ) -> tuple[AgentLoopOutput, range]:
        """It comes in pieces where its thinking is ended, or a step ends before it does."""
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
        extra["sampled"] = [len(ids) - len(forced)]
        output = _output(list(prompt), ids, log_probs if params["logprobs"] else None, extra)
        output.response_mask[forced.start : forced.stop] = [0] * len(forced)
        return output, forced


async def _take(play: Play, reply: Reply, chat: Chat) -> None:
    """Dynamics in a worker process may hang until their limit, and must not hold up the others."""
    episode = play.request and play.request.episode
    if episode and episode.dynamics._waits:
        await asyncio.get_running_loop().run_in_executor(_THREADS, play.take, reply)
    else:
        play.take(reply)
    if play.request and (reason := chat.refusal(play.request)):  # a tokenizer keeps to one thread
        play.stop(reason)


def _joined(last: AgentLoopOutput, turn: AgentLoopOutput) -> list[AgentLoopOutput]:
    """One sequence, if the turn's prompt is the last one's ids and then an observation."""
    before = last.prompt_ids + last.response_ids
    if turn.prompt_ids[: len(before)] != before:
        return [last, turn]
    seen = turn.prompt_ids[len(before) :]
    last.response_ids = [*last.response_ids, *seen, *turn.response_ids]
    last.response_mask += [0] * len(seen) + turn.response_mask
    last.extra_fields["sampled"] += turn.extra_fields["sampled"]
    if last.response_logprobs is not None:
        last.response_logprobs += [0.0] * len(seen) + turn.response_logprobs
    return [last]


def _described(error: Exception) -> str:
    cause = getattr(error, "cause", None) or error  # Ray wraps what the server raised
    return f"{type(cause).__name__}: {cause}"


@lru_cache(maxsize=1)
def _chat(spec: bytes) -> Chat:
    return Chat(pickle.loads(spec))


def _output(
    prompt: list[int], response: list[int], log_probs: list[float] | None, extra: dict[str, Any]
) -> AgentLoopOutput:
    return AgentLoopOutput(
        prompt_ids=prompt,
        response_ids=response,
        response_mask=[1] * len(response),
        response_logprobs=log_probs,
        reward_score=0.0,  # until the run has scored it; None would call verl's reward workers
        num_turns=2,
        metrics={},
        extra_fields={**extra, "reward_extra_info": {}},
    )
