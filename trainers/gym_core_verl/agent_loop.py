"""One rollout, in verl's agent workers: a single reply, or a whole episode a turn at a time."""

import asyncio
import json
import pickle
from functools import lru_cache
from typing import Any

from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput

from gym_core import Request
from gym_core_models.chat import Chat


class Turns(AgentLoopBase):
    """Each turn is a sequence of its own, so that only the model's tokens carry loss."""

    def __init__(self, trainer_config: Any, server_manager: Any, **kwargs: Any) -> None:
        # The base class would build a prompt builder for every rollout. That one truncates.
        self.rollout_config = trainer_config.config.actor_rollout_ref.rollout
        self.server_manager = server_manager

    async def run(self, sampling_params: dict[str, Any], **row: Any) -> list[AgentLoopOutput]:
        order, sample, outputs = row["order"], row["session_id"], []
        try:
            chat = _chat(order["chat"])
            request: Request | None = pickle.loads(order["request"])  # from the run's own process
            while request:
                params = {
                    **sampling_params,
                    **order["params"],
                    **self._params(chat, request, sample),
                }
                outputs.append(await self._turn(chat, request, params, row["uid"]))
                request, sample = await _after(request, outputs[-1].extra_fields["text"], sample), 0
                if request and (refusal := chat.refusal(request)):
                    outputs[-1].extra_fields["refusal"] = refusal
                    break
        except Exception as error:  # verl would log it here, and train on the rest
            return [_output([0], [0], None, {"error": _described(error)})]
        return outputs

    def _params(self, chat: Chat, request: Request, sample: int) -> dict[str, Any]:
        params = {
            "max_tokens": chat.response_limit(request),
            "stop_token_ids": sorted(chat.stop_ids),
        }
        schema = request.schema and json.dumps(request.schema)
        if self.rollout_config.name != "vllm":  # vLLM samples seeded requests one at a time
            return {**params, "stream": (request.seed, sample), "schema": schema}
        if schema:
            from vllm.sampling_params import StructuredOutputsParams

            params["structured_outputs"] = StructuredOutputsParams(json=schema)
        return params

    async def _turn(
        self, chat: Chat, request: Request, params: dict[str, Any], uid: str
    ) -> AgentLoopOutput:
        prompt, opening = chat.ask(request)
        # One id for the whole group sends it to one replica, which reads the prompt once.
        output = await self.server_manager.generate(
            uid, prompt_ids=list(prompt), sampling_params=params
        )
        if output.stop_reason != "completed":
            raise RuntimeError(f"the rollout stopped as {output.stop_reason!r}")
        reply = chat.reply(prompt, opening, output.token_ids)
        extra = {**output.extra_fields, "text": reply.text, "cut_off": reply.cut_off}
        return _output(list(prompt), output.token_ids, output.log_probs, extra)


async def _after(request: Request, response: str, sample: int) -> Request | None:
    """Dynamics in a worker process may hang until their limit, and must not hold up the others."""
    if request.episode and hasattr(request.episode.dynamics, "isolation"):
        return await asyncio.to_thread(request.after, response, sample)
    return request.after(response, sample)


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
