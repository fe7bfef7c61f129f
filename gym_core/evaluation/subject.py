"""The model under test: a trainer's, or one behind an endpoint."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gym_core.config.plan import Scope, resolve_trainer, shared_settings
from gym_core.config.source import Source
from gym_core.config.trainer_settings import TrainerSettings
from gym_core.contracts.policy import Policy
from gym_core.contracts.task import derive_seed
from gym_core.contracts.trainer import Trainer
from gym_core.endpoint.policy import Endpoint
from gym_core.endpoint.settings import EndpointSettings
from gym_core.evaluation.checkpoint import trained_at
from gym_core.problems.trained import Trained
from gym_core.records.checkpoints import Checkpoint
from gym_core.records.files import PARTIAL
from gym_core.records.writer import as_sent

# A folder knows the simulated learner by the keys that format 1 had, whatever has been added since.
_SIMULATED = set(
    """algorithm steps tokens prompts rollouts temperature max_prompt_tokens max_response_tokens
    learning_rate weight_decay max_grad_norm updates_per_step clip_low clip_high kl lora
    draw_prompts max_refills overlong_tokens overlong_penalty save_every gpus nodes precision
    micro_batch generation_batch skill""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Subject:
    source: Source
    scope: Scope
    endpoint: EndpointSettings | None
    checkpoint: Checkpoint | None = None
    """Its weights take the place of the config's model's."""

    @property
    def model(self) -> str | None:
        return str(self.checkpoint) if self.checkpoint else self.scope.config.model

    @cached_property
    def trainer(self) -> tuple[type[Trainer] | None, TrainerSettings]:
        """The trainer's class and settings. An endpoint has no class, and the shared settings."""
        with self.source.located():
            if self.endpoint is None:
                return resolve_trainer(self.scope.config)[:2]
            return None, shared_settings(self.scope.config)

    @property
    def settings(self) -> TrainerSettings:
        return self.trainer[1]

    @property
    def simulated(self) -> bool:
        return bool(self.trainer[0] and self.trainer[0].simulated)

    @property
    def chat_identity(self) -> dict[str, Any]:
        """The `chat` block, less unused keys that format 1 lacked, so a folder is found again."""
        chat = self.scope.config.chat
        unused = {name for name in ("template", "opens_think") if getattr(chat, name) is None}
        return chat.model_dump(mode="json", exclude=unused)

    @cached_property
    def trained(self) -> Trained:
        """What the model is known to have been trained on."""
        if self.checkpoint:
            return trained_at(self.checkpoint, self.scope)
        return Trained.of_model(self.model)

    def as_sent(self, record: Mapping[str, Any]) -> dict[str, Any]:
        return as_sent(record, self.endpoint.body if self.endpoint else {})

    def identity(self) -> Mapping[str, Any]:
        """Return all about the model that decides its responses."""
        config = self.scope.config
        identity: dict[str, Any] = {"model": self.model, "chat": self.chat_identity}
        if self.settings.thinking_tokens and not self.endpoint:
            identity["thinking_tokens"] = self.settings.thinking_tokens
        if self.checkpoint:  # a step that is trained again makes another model
            written = (self.checkpoint.path / "state.json").stat().st_mtime_ns
            return {**identity, "model_files": derive_seed(written)}
        if self.endpoint:
            opens = {"opens_think": True} if self.endpoint.opens_think else {}
            return {**identity, "body": self.endpoint.body, **opens}
        if self.simulated:
            learner = self.settings.model_dump(mode="json", include=_SIMULATED)
            return {**identity, "simulated": learner}
        if (folder := Path(str(config.model)).expanduser()).is_dir():
            # Training again under the same name makes another model.
            stamps = (f"{f.name} {f.stat().st_mtime_ns}" for f in folder.iterdir() if f.is_file())
            return {**identity, "model_files": derive_seed(*sorted(stamps))}
        return identity

    @contextmanager
    def policy(self, folder: Path) -> Iterator[Policy]:
        plugin, settings = self.trainer
        if self.endpoint:
            kwargs = self.scope.config.chat.template_kwargs
            yield Endpoint(self.endpoint, settings.max_response_tokens, kwargs)
            return
        assert plugin
        with ExitStack() as stack:
            if checkpoint := self.checkpoint:  # its run may prune it while the model loads
                scratch = stack.enter_context(TemporaryDirectory(PARTIAL, dir=folder))
                checkpoint = checkpoint.held(Path(scratch))
            with self.source.located():
                trainer = stack.enter_context(closing(plugin(settings, self.scope.setup(folder))))
            if checkpoint:
                trainer.load(checkpoint.path / "trainer")
            yield trainer
