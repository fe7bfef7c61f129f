"""Rollouts by transformers, for where vLLM is not. Each rank decodes from a copy of the model."""

import asyncio
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from verl.utils.device import get_device_id
from verl.workers.rollout import base
from verl.workers.rollout.replica import RolloutReplica, RolloutReplicaRegistry, TokenOutput

from gym_core import TrainerSettings
from gym_core_models import sampling
from gym_core_models.chat import Ids
from gym_core_models.loading import Pretrained
from gym_core_models.network import Network

NAME = "transformers"
_LINGER_SECONDS = 0.05  # requests come one at a time; a pause this long closes the batch


def register() -> None:
    base._ROLLOUT_REGISTRY[NAME, "async"] = f"{__name__}.{TransformersRollout.__name__}"
    RolloutReplicaRegistry.register(NAME, lambda: _Replica)


@dataclass(frozen=True)
class _Waiting:
    prompt: Ids
    stream: tuple[int, int, int]
    """The seed, the reply's number, and how many of its tokens are in the prompt."""
    params: dict[str, Any]
    output: asyncio.Future[TokenOutput]


class TransformersRollout(base.BaseRollout):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        settings = TrainerSettings(
            precision="fp32" if self.config.dtype == "float32" else "bf16",
            max_prompt_tokens=self.config.prompt_length,
            max_response_tokens=self.config.response_length,
        )
        source = Pretrained(self.model_config.local_path, settings)
        self._network = Network(source, settings, torch.device(get_device_id()))
        self._waiting: list[_Waiting] = []
        self._server: asyncio.Task[None] | None = None
        self._version = 0

    async def resume(self, tags: list[str]) -> None:
        """Do nothing, since the copy never leaves its device."""

    async def release(self) -> None:
        """Do nothing, since the copy never leaves its device."""

    async def update_weights(
        self, weights: Iterable[tuple[str, torch.Tensor]], global_steps: int, **kwargs: Any
    ) -> None:
        held = self._network.model.state_dict()
        for name, weight in weights:
            held[name].copy_(weight.detach())
        self._version = global_steps

    async def generate(
        self, prompt_ids: list[int], sampling_params: dict[str, Any], **kwargs: Any
    ) -> TokenOutput:
        stream, output = sampling_params.pop("stream"), asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(tuple(prompt_ids), stream, sampling_params, output))
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await output

    async def _serve(self) -> None:
        size = self.config.max_num_seqs
        while self._waiting:
            seen = 0
            while seen < len(self._waiting) < size:
                seen = len(self._waiting)
                await asyncio.sleep(_LINGER_SECONDS)
            params = self._waiting[0].params
            batch = [each for each in self._waiting if each.params == params][:size]
            try:
                outputs = await asyncio.to_thread(self._decode, batch, params)
            except Exception as error:  # it belongs to the callers, who would otherwise wait on
                for each in batch:
                    each.output.set_exception(error)
            else:
                for each, output in zip(batch, outputs, strict=True):
                    each.output.set_result(output)
            self._waiting = [each for each in self._waiting if not each.output.done()]

    @torch.no_grad()
    def _decode(self, batch: Sequence[_Waiting], params: dict[str, Any]) -> list[TokenOutput]:
        limit, schema = params["max_tokens"], json.loads(params["schema"] or "null")
        job = partial(sampling.Job, max_tokens=limit, schema=schema)
        job = partial(job, top_p=params["top_p"], top_k=params["top_k"])
        jobs = [job(each.prompt, sampling.stream(*each.stream)) for each in batch]
        sample = partial(sampling.sample, self._network, self.model_config.tokenizer, jobs)
        responses = sample(
            params["temperature"], params["stop_token_ids"], log_probs=params["logprobs"]
        )
        return [
            TokenOutput(
                token_ids=each.ids,
                log_probs=each.log_probs or None,
                stop_reason="completed",
                extra_fields={"global_steps": self._version},
            )
            for each in responses
        ]


@dataclass(frozen=True)
class _Server:
    """A rank's worker, under the name by which verl's clients call a server."""

    worker: Any

    @property
    def generate(self) -> Any:
        return self.worker.actor_rollout_generate


class _Replica(RolloutReplica):
    async def launch_servers(self) -> None:
        self._server_handle = _Server(self.workers[0])
        self._server_address = f"rank-{self.replica_rank}"
