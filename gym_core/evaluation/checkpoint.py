"""A run's checkpoint in place of a model: the config that reads it, and its export."""

import shutil
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gym_core.config.plan import Scope, resolve_trainer
from gym_core.config.schema import Config
from gym_core.config.source import STAMPS, template_text
from gym_core.errors import InputError
from gym_core.plugins import loader, registry
from gym_core.problems.trained import Trained
from gym_core.records import files
from gym_core.records.checkpoints import Checkpoint
from gym_core.records.reader import CONFIG
from gym_core.training.state import read_state
from gym_core.validation import explained


def config_of(checkpoint: Checkpoint) -> dict[str, Any]:
    """Return the run's config. As on a resume, it gives no plugin file, permit or hardware."""
    stored = checkpoint.run.config
    config = {key: value for key, value in stored.items() if key not in (*STAMPS, "plugins")}
    placement = loader.load(registry.find("trainer", stored["trainer"]["kind"])).Settings.placement
    config["trainer"] = {k: v for k, v in stored["trainer"].items() if k not in placement}
    config["environments"] = _without_permits(stored["environments"])
    if tested := stored["eval"].get("environments"):
        config["eval"] = {**stored["eval"], "environments": _without_permits(tested)}
    return config


def refuse_stored_programs(data: Mapping[str, Any], checkpoint: Checkpoint) -> None:
    """Refuse what a run folder alone must never do: start a program, or send a key somewhere."""
    tested = data.get("eval", {})
    lists = (data["environments"], tested.get("environments"), tested.get("benchmarks"))
    for entry in (entry for each in lists for entry in each or ()):
        if entry.get("tools") or entry.get("agent") or "api_key_env" in str(entry.get("settings")):
            raise InputError(
                f"{entry['name']} has tools, an agent or an endpoint of its own. To allow those, "
                f"name the run's config: --config {checkpoint.run.path / CONFIG}"
            )


def fitted(data: Mapping[str, Any], checkpoint: Checkpoint) -> dict[str, Any]:
    """Give any config the model and the trainer that the checkpoint's weights belong to."""
    own, trainer = config_of(checkpoint), data.get("trainer", {})
    if trainer.get("kind") != own["trainer"]["kind"]:
        limits = ("max_prompt_tokens", "max_response_tokens", "temperature")
        trainer = own["trainer"] | {key: trainer[key] for key in limits if key in trainer}
    return {**data, "model": own["model"], "trainer": {**trainer, "lora": own["trainer"]["lora"]}}


def trained_at(checkpoint: Checkpoint, scope: Scope) -> Trained:
    return Trained(read_state(checkpoint.saved["state"], scope, checkpoint.run).trained)


def export(checkpoint: Checkpoint, data: Mapping[str, Any], out: Path, *, overwrite: bool) -> None:
    """Write the model as a finished run does."""
    if out.resolve().is_relative_to(checkpoint.run.path.resolve() / "checkpoint"):
        raise InputError(f"{out} is among the run's checkpoints; choose another --out")
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        if not (out / "config.json").is_file():
            raise InputError(f"{out} exists, and is no model's folder; choose another --out")
        if not overwrite:
            raise InputError(f"{out} holds a model; give --overwrite to replace it")
    with explained():
        config = Config.model_validate(fitted(data, checkpoint))
    if config.chat.template:
        chat = config.chat.model_copy(update={"template": template_text(config.chat.template)})
        config = config.model_copy(update={"chat": chat})
    for file in config.plugins:
        loader.add_file(Path(file), config.confined)
    plugin, settings, _ = resolve_trainer(config)
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(files.PARTIAL, out.name, out.parent) as scratch:
        written, checkpoint = Path(scratch, "model"), checkpoint.held(Path(scratch, "checkpoint"))
        with closing(plugin(settings, Scope(config, {}, {}, {}).setup(Path(scratch)))) as trainer:
            trainer.load(checkpoint.path / "trainer")
            trainer.export(written)
        if not written.exists():
            raise InputError(f"the trainer {config.trainer['kind']} has no model to export")
        Trained(checkpoint.saved["state"].get("trained", "")).write_beside(written)
        shutil.rmtree(out, ignore_errors=True)
        files.publish(written, out)


def _without_permits(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A stored run never lets model text be run, nor takes a plugin out of the sandbox."""
    return [
        {k: v for k, v in entry.items() if k != "allow" and (k, v) != ("sandbox", False)}
        for entry in entries
    ]
