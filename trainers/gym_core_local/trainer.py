"""The `local` trainer: one process that both samples and learns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random

import torch
import transformers

from gym_core import (
    Demonstration,
    Group,
    Imitate,
    InputError,
    Reinforce,
    Reply,
    Request,
    Run,
    RunError,
    Setup,
    StepTrainer,
    TrainerSettings,
)
from gym_core_local import sampling
from gym_core_local.chat import Chat
from gym_core_local.learner import Learner
from gym_core_local.network import Ids, Network, choose_device
from gym_core_local.objective import Term


class Local(StepTrainer):
    settings: TrainerSettings

    def __init__(self, settings: TrainerSettings, setup: Setup) -> None:
        super().__init__(settings, setup)
        device, name = choose_device(settings), str(setup.model)
        if name.startswith(("~", ".", "/")):
            name = str(Path(name).expanduser().absolute())
            if not Path(name).is_dir():
                raise InputError(f"there is no folder {name}", ("model",))
        transformers.logging.disable_progress_bar()
        with _loading(name), torch.random.fork_rng(devices=[]):
            tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            torch.default_generator.manual_seed(setup.seed % 2**63)  # LoRA starts at random
            self.network = Network(name, settings, device)
            self.chat = Chat(tokenizer, self.network.stop_ids, setup.template_kwargs)
        self._learner = Learner(self.network, settings)

    def generate(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Reply]]:
        limit, size = self.settings.max_response_tokens, self.settings.generation_batch
        prompts = [self._prompt(request, limit) for request in requests]
        by_length = sorted(range(len(requests)), key=lambda place: len(prompts[place][0]))
        wanted = [(place, number) for place in by_length for number in range(samples)]
        replies: list[list[Reply]] = [[] for _ in requests]
        for start in range(0, len(wanted), size):
            batch = wanted[start : start + size]
            responses = sampling.sample(
                self.network,
                [prompts[place][0] for place, _ in batch],
                [Random(f"{requests[place].seed}:{number}") for place, number in batch],
                temperature,
                limit,
                self.chat.stop_ids,
            )
            for (place, _), response in zip(batch, responses, strict=True):
                replies[place].append(self.chat.reply(*prompts[place], response))
        return replies

    def reinforce(self, stage: Reinforce, run: Run) -> None:
        self._learner.set_learning_rate(self.settings.learning_rate)
        super().reinforce(stage, run)

    def imitate(self, stage: Imitate, run: Run) -> None:
        rate = stage.learning_rate
        self._learner.set_learning_rate(self.settings.learning_rate if rate is None else rate)
        super().imitate(stage, run)

    def begin(self, stage: Reinforce | Imitate) -> None:
        self._learner.reset(anchor=isinstance(stage, Reinforce) and self.settings.kl > 0)

    def update(self, groups: Sequence[Group]) -> dict[str, float]:
        return self._learner.reinforce(groups)

    def supervise(self, batch: Sequence[Demonstration]) -> dict[str, float]:
        pairs = []
        for demonstration in batch:
            prompt, thinking = self._prompt(demonstration.request, 0)
            target = self.chat.target(demonstration.response, thinking)
            self._check_context(len(prompt), len(target))
            pairs.append((prompt, target))
        tokens = sum(len(target) for _, target in pairs)
        return self._learner.supervise([Term(*pair, weight=1 / tokens) for pair in pairs])

    def save(self, folder: Path) -> None:
        self._learner.save(folder)

    def load(self, folder: Path) -> None:
        self._learner.load(folder)

    def export(self, folder: Path) -> None:
        self.network.export(folder)
        self.chat.tokenizer.save_pretrained(folder)

    def _prompt(self, request: Request, response_tokens: int) -> tuple[Ids, bool]:
        ids, thinking = self.chat.prompt(request.messages)
        if len(ids) > self.settings.max_prompt_tokens:
            task = request.task
            origin = f" of {task.environment} at level {task.level}" if task else ""
            raise RunError(
                f"a prompt{origin} has {len(ids)} tokens, and prompts are never truncated; raise "
                f"trainer.max_prompt_tokens from {self.settings.max_prompt_tokens}"
            )
        self._check_context(len(ids), response_tokens)
        return ids, thinking

    def _check_context(self, prompt: int, response: int) -> None:
        if self.network.context and prompt + response > self.network.context:
            raise RunError(
                f"a prompt of {prompt} tokens and a response of {response} do not fit the model's "
                f"{self.network.context} positions; lower trainer.max_response_tokens or the levels"
            )


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, ValueError) as error:
        if isinstance(error, InputError) and error.key:
            raise
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load {name!r}: {cause}", ("model",)) from None
