"""TRL's generation as a policy. The main process leads, and the others generate their shares."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

from accelerate.utils import broadcast_object_list, gather_object

from gym_core import InputError, Policy, Reply, Request
from gym_core_models.chat import Chat, Ids
from gym_core_trl import private
from gym_core_trl.rows import Sampled

T = TypeVar("T")


class Ranks(Policy):
    """It samples a drawn request as TRL's config says, and any other as the request says."""

    chat: Chat

    def __init__(self, trainer: Any) -> None:
        self.trainer, self._accelerator = trainer, trainer.accelerator
        self.context = _context(trainer)
        """The most tokens in a prompt and its response together, where that is known."""
        if trainer.args.max_completion_length is None and not self.context:
            raise InputError("this model states no context length, so set max_completion_length")
        self._unlimited = not trainer.use_vllm and not trainer.generation_config.max_new_tokens

    def led(self, work: Callable[[], T]) -> T:
        """Run the work on the main process, and return its result on all, which must all call."""
        if self._accelerator.is_main_process:
            broadcast_object_list([None, result := work()])
            return result
        while True:
            job, result = broadcast_object_list([None, None])
            if job is None:
                return result
            self._sample(*job)

    def generate(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Reply]]:
        asked = [self.chat.ask(request) for request in requests for _ in range(samples)]
        size, replies = self.trainer.args.generation_batch_size, []
        sampling = None
        if requests and requests[0].id is None:
            limits = (self.chat.response_limit(each) for each in requests if each.max_tokens)
            sampling = private.Sampling(temperature, requests[0].top_p, min(limits, default=None))
        for start in range(0, len(asked), size):
            batch = asked[start : start + size]
            broadcast_object_list([job := ([ids for ids, _ in batch], sampling), None])
            for prompt, (ids, log_probs, mask) in zip(batch, self._sample(*job), strict=False):
                reply = self.chat.reply(*prompt, ids, log_probs=log_probs)
                replies.append(Sampled(**vars(reply), candidates=mask) if mask else reply)
        return [replies[start : start + samples] for start in range(0, len(replies), samples)]

    def refusal(self, request: Request) -> str | None:
        return self.chat.refusal(request)

    def _sample(
        self, prompts: list[Ids], sampling: private.Sampling | None
    ) -> list[private.Completion]:
        """Generate this process's share. Shares are equal, since sharded models move together."""
        share = -(-len(prompts) // self._accelerator.num_processes)
        places = range(start := share * self._accelerator.process_index, start + share)
        own = [list(prompts[min(place, len(prompts) - 1)]) for place in places]
        if self._unlimited and self.context:  # transformers would stop after 20 tokens
            self.trainer.generation_config.max_new_tokens = self.context - max(map(len, prompts))
        with private.sampling_as(self.trainer, sampling) if sampling else nullcontext():
            return list(gather_object(private.generate(self.trainer, own)))


def _context(trainer: Any) -> int | None:
    args, config = trainer.args, trainer.model.config.get_text_config()
    colocated = args.use_vllm and args.vllm_mode == "colocate"
    positions: int | None = getattr(config, "max_position_embeddings", None)
    return (args.vllm_max_model_length if colocated else None) or positions
