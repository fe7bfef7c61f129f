"""The `verl` trainer. verl is imported only once it is known to be there, in the right version."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

from gym_core import Imitate, Inspection, Policy, Reinforce, Reply, Request, Run, Setup, Trainer
from gym_core_models import stand_in
from gym_core_models.chat import Chat
from gym_core_models.inspection import inspect_model, offer_refusal
from gym_core_models.loading import Pretrained, loading, locate
from gym_core_verl import hardware, noise, vllm_limits
from gym_core_verl.memory import estimate
from gym_core_verl.settings import VerlSettings


class Verl(Trainer):
    Settings = VerlSettings
    settings: VerlSettings
    takes_hints = True

    def __init__(self, settings: VerlSettings, setup: Setup) -> None:
        super().__init__(settings, setup)
        hardware.require_verl()
        chosen = hardware.choose(settings)
        hardware.require(chosen, settings)
        self._ranks = chosen.ranks
        log = (setup.folder or Path()) / "verl.log"
        with ExitStack() as stack:
            file = stack.enter_context(log.open("a", buffering=1, encoding="utf-8"))
            stack.enter_context(noise.diverted(file))
            from gym_core_verl.job import Job

            self._job = Job(self, chosen, stack)
            self.device, self.parameters = self._job.device, self._job.parameters
            self._stack = stack.pop_all()

    @classmethod
    def takes_allotments(cls, settings: VerlSettings) -> bool:
        return not settings.objective_override

    @classmethod
    def inspect(cls, settings: VerlSettings, setup: Setup) -> Inspection:
        inspection, chosen = Inspection(), hardware.choose(settings)
        model, chat = inspect_model(settings, setup, inspection)
        with inspection.obstacles.noting():
            hardware.require_cluster(chosen, settings)
        with inspection.lacking.noting():
            hardware.require_gpus(chosen, settings)
        with inspection.obstacles.noting():
            hardware.require_vllm(chosen, rehearsal=setup.rehearsal)
        with inspection.obstacles.noting():
            hardware.require_verl()
            _composed(settings, setup, model, chat)
        if chat:
            chat.spec = vllm_limits.narrowed(chat, chosen, setup.long_requests)
            offer_refusal(chat, setup.long_requests, inspection)
        if settings.address:
            inspection.notes.append("the cluster's nodes are checked once the run has joined it")
        return inspection

    @classmethod
    def stand_in(cls, settings: VerlSettings, setup: Setup, folder: Path) -> None:
        stand_in.write(settings, setup, folder)

    @classmethod
    def shrunk(cls, settings: VerlSettings) -> dict[str, Any]:
        """Shrink to one rank under vLLM, unless `cpu_ranks` asks for two, which double start-up."""
        rollout = hardware.choose(settings).rollout
        stated = "cpu_ranks" in settings.model_fields_set
        return {
            **super().shrunk(settings),
            "rollout": rollout,
            "cpu_ranks": min(settings.cpu_ranks, 2) if stated or rollout != "vllm" else 1,
            "address": None,
            "overrides": settings.overrides_for_cpus,
        }

    @classmethod
    def dry_run(cls, settings: VerlSettings, setup: Setup) -> Mapping[str, Any]:
        hardware.require_verl()
        from omegaconf import OmegaConf

        model, chat = inspect_model(settings, setup, Inspection())
        return dict(OmegaConf.to_container(_composed(settings, setup, model, chat)))

    @classmethod
    def memory(cls, settings: VerlSettings, setup: Setup) -> Mapping[str, Any]:
        hardware.require_verl()
        with loading(name := locate(setup)):
            model = Pretrained(name, settings)
            config = _composed(settings, setup, model, None)
            return estimate(model, settings, hardware.choose(settings), config)

    def generate(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Reply]]:
        return self._job.generate(requests, samples, temperature)

    def refusal(self, request: Request) -> str | None:
        return self._job.chat.refusal(request)

    @property
    def stream_batch(self) -> int:
        return self.settings.generation_batch * self._ranks

    @contextmanager
    def initial_policy(self) -> Iterator[Policy]:
        with self._job.initial_weights():
            yield self

    def reinforce(self, stage: Reinforce, run: Run) -> None:
        self._job.reinforce(stage, run)

    def imitate(self, stage: Imitate, run: Run) -> None:
        self._job.imitate(stage, run)

    def save(self, folder: Path) -> None:
        self._job.save(folder)

    def load(self, folder: Path) -> None:
        self._job.load(folder)

    def export(self, folder: Path) -> None:
        self._job.export(folder)

    def close(self) -> None:
        self._stack.close()


def _composed(
    settings: VerlSettings, setup: Setup, model: Pretrained | None, chat: Chat | None
) -> Any:
    with noise.diverted(StringIO()):
        from gym_core_verl.hydra_config import compose

        return compose(settings, setup, hardware.choose(settings), model, chat)
