"""`gym-core export` of a model: to a folder, to the Hugging Face hub, or to both."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gym_core.config.source import open_source
from gym_core.errors import InputError
from gym_core.evaluation import checkpoint
from gym_core.exporting.hub import Repository
from gym_core.records import files
from gym_core.records.checkpoints import Checkpoint, Reference
from gym_core.records.reader import StoredRun
from gym_core.workers.activities import activity


@activity("writing the model")
def written(saved: Checkpoint, config: str | None, out: Path, *, overwrite: bool) -> dict[str, Any]:
    """Write a checkpoint's model to a folder, and return what `--json` prints."""
    source = open_source(config or checkpoint.config_of(saved), {})
    with source.located():
        checkpoint.export(saved, source.data, out, overwrite=overwrite)
    return {"out": str(out), "run": str(saved.run.path), "step": saved.step}


@activity("pushing the model")
def pushed(
    model: str, name: str, config: str | None, out: Path | None, *, public: bool, overwrite: bool
) -> dict[str, Any]:
    """Push a run's model, a checkpoint's or a folder's, and return what `--json` prints."""
    found = _located(model, as_stored=not (out or config))
    repository = Repository(name, public=public, overwrite=overwrite)
    if isinstance(found, Path):
        return repository.push(found, "Add a model trained with gym-core")
    with ExitStack() as stack:
        # In the run's folder, since /tmp is often too small for a model.
        scratch = partial(TemporaryDirectory, files.PARTIAL, "push", found.run.path)
        folder = out or Path(stack.enter_context(scratch()), "model")
        result = written(found, config, folder, overwrite=overwrite)
        message = f"Add a model trained with gym-core for {found.step:,} steps"
        return {**result, "out": out and str(out), **repository.push(folder, message)}


def _located(model: str, *, as_stored: bool) -> Path | Checkpoint:
    """Return the model's folder where it has one, which saves starting its trainer."""
    reference, folder = Reference.in_place_of_a_model(model), Path(model).expanduser()
    if reference is None and not (folder.is_dir() and as_stored):
        raise InputError(
            "--push takes a run, or RUN@STEP; or a model's folder, without --out and --config"
        )
    run = StoredRun.open(reference.run) if reference else StoredRun(folder.resolve().parent)
    if run.rehearsal:
        raise InputError(f"{run.path} is a rehearsal, so its weights are a random stand-in's")
    if reference is None:
        return folder
    if as_stored and reference.which == "last" and run.finished and run.model.is_dir():
        return run.model
    return reference.find()
