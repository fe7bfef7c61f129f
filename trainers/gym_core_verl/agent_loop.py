"""One rollout, in verl's agent workers: token ids in, ids and their text out."""

from typing import Any

from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput

from gym_core_models.chat import read_response


class OneTurn(AgentLoopBase):
    """verl's own would template the prompt again, and truncate a long one."""

    def __init__(
        self, trainer_config: Any, server_manager: Any, tokenizer: Any, **kwargs: Any
    ) -> None:
        # The base class would build a prompt builder for every rollout, and none is used.
        self.rollout_config = trainer_config.config.actor_rollout_ref.rollout
        self.server_manager = server_manager
        self.tokenizer = tokenizer

    async def run(self, sampling_params: dict[str, Any], **row: Any) -> AgentLoopOutput:
        order = row["order"]
        params = {**sampling_params, **order["params"]}
        if self.rollout_config.name != "vllm":  # vLLM samples seeded requests one at a time
            params |= {"stream": (order["seed"], row["session_id"]), "schema": order["schema"]}
        elif order["schema"]:
            from vllm.sampling_params import StructuredOutputsParams

            params["structured_outputs"] = StructuredOutputsParams(json=order["schema"])
        try:
            # One id for the whole group sends it to one replica, which reads the prompt once.
            output = await self.server_manager.generate(
                row["uid"], prompt_ids=order["prompt"], sampling_params=params
            )
            if output.stop_reason != "completed":
                raise RuntimeError(f"the rollout stopped as {output.stop_reason!r}")
        except Exception as error:  # verl would log it here, and train on the rest
            return _output(order["prompt"], [0], None, {"error": str(error) or repr(error)})
        text, cut_off = read_response(
            self.tokenizer, params["stop_token_ids"], order["thinking"], output.token_ids
        )
        extra = {**output.extra_fields, "text": text, "cut_off": cut_off}
        return _output(order["prompt"], output.token_ids, output.log_probs, extra)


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
        extra_fields=extra,
    )
