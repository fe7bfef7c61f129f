"""The `local` trainer: one process that both samples and learns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch

from gym_core import (
    Demonstration,
    Group,
    Imitate,
    InputError,
    Inspection,
    Policy,
    Reinforce,
    Reply,
    Request,
    Run,
    Setup,
    StepTrainer,
    TrainerSettings,
)
from gym_core_local.learner import Learner
from gym_core_local.memory import estimate, running_out
from gym_core_local.terms import Term
from gym_core_models import devices, sampling, stand_in
from gym_core_models.chat import Chat, ChatSpec, Ids
from gym_core_models.inspection import inspect_model, offer_refusal
from gym_core_models.loading import Pretrained, loading, locate
from gym_core_models.network import Network, uses_bf16
from gym_core_models.recall import Recall
from gym_core_models.writing import writing


class Local(StepTrainer):
    settings: TrainerSettings
    takes_hints = True

    def __init__(self, settings: TrainerSettings, setup: Setup) -> None:
        super().__init__(settings, setup)
        device, name = _choose_device(settings), locate(setup)
        self.device = _in_words(device, settings)
        with loading(name), running_out("loading"), torch.random.fork_rng(devices=[]):
            source = Pretrained(name, settings)
            self.chat = Chat(ChatSpec.of(source, settings, setup))
            torch.default_generator.manual_seed(setup.seed % 2**63)  # LoRA starts at random
            self.network = Network(source, settings, device)
        self.parameters = self.network.shape.active
        self._learner = Learner(self.network, settings, setup)
        self._next_rate: Callable[[], float] | None = None
        self._recall = Recall()

    @classmethod
    def takes_allotments(cls, settings: TrainerSettings) -> bool:
        return True

    @classmethod
    def inspect(cls, settings: TrainerSettings, setup: Setup) -> Inspection:
        inspection = Inspection()
        with inspection.obstacles.noting():
            _require_one_device(settings)
            with inspection.lacking.noting():
                _require_gpu(settings)
        if chat := inspect_model(settings, setup, inspection)[1]:
            offer_refusal(chat, setup.long_requests, inspection)
        return inspection

    @classmethod
    def stand_in(cls, settings: TrainerSettings, setup: Setup, folder: Path) -> None:
        stand_in.write(settings, setup, folder)

    @classmethod
    def memory(cls, settings: TrainerSettings, setup: Setup) -> Mapping[str, Any]:
        with loading(name := locate(setup)):
            source = Pretrained(name, settings)
            gpu = bool(devices.usable_gpus() if settings.gpus is None else settings.gpus)
            return estimate(source, settings, gpu=gpu)

    @running_out("generating")
    def generate(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Reply]]:
        size = self.settings.generation_batch
        chat, sample = self.chat, partial(sampling.sample, self.network, self.chat.tokenizer)
        prompts = [self.chat.ask(request) for request in requests]
        by_length = sorted(range(len(requests)), key=lambda place: len(prompts[place][0]))
        wanted = [(place, number) for place in by_length for number in range(samples)]
        replies: list[list[Reply]] = [[] for _ in requests]
        # Only of a single batch, so that no more is held than one batch's cache.
        recall = self._recall if len(wanted) <= size and all(map(_grows, requests)) else None
        if not recall:
            self._recall.forget()
        for start in range(0, len(wanted), size):
            batch = wanted[start : start + size]
            jobs = [self._job(requests[place], number) for place, number in batch]
            responses = sample(jobs, temperature, chat.stop_ids, recall=recall, log_probs=True)
            for (place, _), each in zip(batch, responses, strict=True):
                (ids, opening), request = prompts[place], requests[place]
                reply = chat.reply(ids, opening, each.ids, each.forced, each.log_probs, request)
                replies[place].append(reply)
        return replies

    def refusal(self, request: Request) -> str | None:
        return self.chat.refusal(request)

    @contextmanager
    def initial_policy(self) -> Iterator[Policy]:
        yield Local(self.settings, self.setup)

    def reinforce(self, stage: Reinforce, run: Run) -> None:
        self._schedule(self.settings.learning_rate, stage, run)
        self._learner.anchor(self.settings.kl > 0)
        super().reinforce(stage, run)

    def imitate(self, stage: Imitate, run: Run) -> None:
        rate = stage.learning_rate
        self._schedule(self.settings.learning_rate if rate is None else rate, stage, run)
        super().imitate(stage, run)

    def begin(self, stage: Reinforce | Imitate) -> None:
        self._learner.reset(anchor=isinstance(stage, Reinforce) and self.settings.kl > 0)

    @running_out("updating")
    def update(self, groups: Sequence[Group]) -> dict[str, float]:
        return {**self._before_update(), **self._learner.reinforce(groups)}

    @running_out("updating")
    def supervise(self, batch: Sequence[Demonstration]) -> dict[str, float]:
        pairs = [self.chat.pair(demonstration) for demonstration in batch]
        weighted = [(*pair, each.weight) for pair, each in zip(pairs, batch, strict=True)]
        tokens = sum(weight * len(target) for _, target, weight in weighted)
        terms = [Term(prompt, target, weight / tokens) for prompt, target, weight in weighted]
        return {**self._before_update(), **self._learner.supervise(terms)}

    def save(self, folder: Path) -> None:
        self._learner.save(folder)

    def load(self, folder: Path) -> None:
        self._recall.forget()
        self._learner.load(folder)

    def export(self, folder: Path) -> None:
        with writing(folder):
            self.network.export(folder)
            self.chat.tokenizer.save_pretrained(folder)

    def _job(self, request: Request, number: int) -> sampling.Job:
        (prompt, opening), budget = self.chat.ask(request), self.chat.thinking_limit(request)
        return sampling.Job(
            prompt,
            sampling.stream(request.seed, number),
            self.chat.response_limit(request),
            request.schema,
            request.top_p,
            _opening(request),
            request.top_k,
            (budget, partial(self.chat.end_of_thinking, opening)) if budget else None,
        )

    def _schedule(self, peak: float, stage: Reinforce | Imitate, run: Run) -> None:
        self._learner.set_learning_rate(peak)
        if self.settings.warmup_steps or self.settings.decay != "none":
            self._next_rate = lambda: peak * self.settings.rate_share(run.stage_step, stage.steps)

    def _before_update(self) -> dict[str, float]:
        """Set this step's learning rate, and return it for the log if it moves."""
        self._recall.forget()
        if not self._next_rate:
            return {}
        self._learner.set_learning_rate(rate := self._next_rate())
        return {"learning_rate": rate}


def _grows(request: Request) -> bool:
    """Whether it is a turn of an episode whose next prompt will hold this one."""
    if not (episode := request.episode):
        return bool(request.agent)
    return episode.game.history is None or episode.game.history > episode.turns


def _opening(request: Request) -> Ids:
    last = request.extends
    return (*last.prompt_ids, *last.response_ids[:-1]) if last else ()


def _require_one_device(settings: TrainerSettings) -> None:
    if settings.nodes > 1 or (settings.gpus or 0) > 1:
        key = "nodes" if settings.nodes > 1 else "gpus"
        reason = "the local trainer uses one machine and at most one GPU; use `kind: verl` for more"
        raise InputError(reason, ("trainer", key))


def _require_gpu(settings: TrainerSettings) -> None:
    if settings.gpus and not devices.usable_gpus():
        reason = ": ".join(filter(None, ("torch sees no CUDA device", devices.why_no_gpu())))
        raise InputError(reason, ("trainer", "gpus"))


def _choose_device(settings: TrainerSettings) -> torch.device:
    _require_one_device(settings)
    _require_gpu(settings)
    if settings.gpus != 0 and devices.usable_gpus():
        return torch.device("cuda")
    if settings.gpus is None:
        devices.warn_of_unused_gpu()
    return torch.device("cpu")


def _in_words(device: torch.device, settings: TrainerSettings) -> str:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"
    return f"{name}, in {'bf16' if uses_bf16(settings, device) else 'fp32'}"
