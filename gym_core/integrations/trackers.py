"""Copy a run's metrics to TensorBoard and to Weights & Biases, as `logging` asks."""

import json
import logging
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from statistics import median
from time import time_ns
from typing import Any

from gym_core.config.schema import Config, Logging, Wandb
from gym_core.errors import InputError, RunError
from gym_core.extras import install_command
from gym_core.records import files
from gym_core.records.reader import StoredRun

log = logging.getLogger(__name__)

Event = Mapping[str, Any]
Send = Callable[[Event], None]

_MODULES = {"tensorboard": "tensorboardX", "wandb": "wandb"}
_MAX_ENVIRONMENTS = 20


def require(settings: Logging) -> None:
    for key, module in _MODULES.items():
        if getattr(settings, key):
            try:
                import_module(module)
            except ModuleNotFoundError as error:
                reason = f"needs {error.name}: {install_command(f'gym-core[{key}]')}"
                raise InputError(reason, ("logging", key)) from None


class Trackers:
    """A listener that does nothing until it is opened, on a folder that is ready to go on."""

    def __init__(self) -> None:
        self._senders: dict[str, Send] = {}

    def __call__(self, event: Event) -> None:
        for name, send in list(self._senders.items()) if event["event"] in ("step", "eval") else ():
            try:
                send(event)
            except Exception as error:
                log.warning("logging to %s failed, and is off from here on: %r", name, error)
                del self._senders[name]

    @contextmanager
    def opened(self, path: Path, config: Config, *, resumed: bool, quiet: bool) -> Iterator[None]:
        with ExitStack() as stack:
            if config.logging.tensorboard:
                self._senders["TensorBoard"] = stack.enter_context(_tensorboard(path))
            if settings := config.logging.wandb:
                opening = _wandb(path, config, settings, resumed, quiet)
                self._senders["Weights & Biases"] = stack.enter_context(opening)
            for event in StoredRun(path).events() if self._senders else ():
                self(event)
            yield


def scalars(event: Event) -> dict[str, float]:
    part = "eval" if event["event"] == "eval" else "train"
    found = {f"{part}/{key}": value for key, value in event.items() if key not in ("step", "stage")}
    if event.get("kind") == "imitate":  # its loss is on another scale than RL's
        found["imitate/loss"] = found.pop("train/loss", None)
    found |= {f"time/{name}": seconds for name, seconds in event.get("time", {}).items()}
    found |= {f"rewards/{id}": value for id, value in event.get("rewards", {}).items()}
    for id, result in event.get("sets", {}).items():
        found[f"sets/{id}/accuracy"] = result["accuracy"]
        found |= {f"sets/{id}/pass_at_{k}": each["rate"] for k, each in result["pass_at"].items()}
    if len(envs := event.get("envs", {})) <= _MAX_ENVIRONMENTS:
        found |= {f"envs/{id}/{k}": v for id, each in envs.items() for k, v in each.items()}
    elif tops := [each["high"] for each in envs.values() if "high" in each]:
        found["envs/median_high"] = median(tops)
    label = "simulated_" if event.get("simulated") else ""
    return {label + key: value for key, value in found.items() if type(value) in (int, float)}


@contextmanager
def _tensorboard(path: Path) -> Iterator[Send]:
    """Open TensorBoard's files afresh, to be refilled from metrics.jsonl."""
    from tensorboardX import SummaryWriter
    from tensorboardX.proto.summary_pb2 import Summary

    folder = path / "tensorboard"
    for old in folder.glob("events.out.tfevents.*"):
        old.write_bytes(b"")  # a reader would wait for ever on a file that is gone
    # A TensorBoard that is already showing the run needs a new file name, and to be told to forget.
    options = {"purge_step": 0, "filename_suffix": f".{time_ns()}", "flush_secs": 10}
    with SummaryWriter(str(folder.resolve()), **options) as writer:

        def send(event: Event) -> None:
            values = [Summary.Value(tag=k, simple_value=v) for k, v in scalars(event).items()]
            writer.file_writer.add_summary(Summary(value=values), event["step"])

        yield send


@contextmanager
def _wandb(
    path: Path, config: Config, settings: Wandb, resumed: bool, quiet: bool
) -> Iterator[Send]:
    """Open the W&B run. A step that is done again is not sent again, as none can be undone."""
    import wandb

    marker = path / "wandb.json"
    state: dict[str, Any] = {"id": secrets.token_hex(8), "sent": [-1, False]}
    if resumed and marker.exists():
        state = json.loads(marker.read_bytes())
    try:
        run = wandb.init(
            project=settings.project,
            entity=settings.entity,
            group=settings.group,
            name=settings.name or path.resolve().name,
            tags=settings.tags or None,
            id=state["id"],
            resume="allow",
            dir=path,
            config=config.model_dump(mode="json"),
            allow_val_change=True,
            reinit="create_new",
            settings=wandb.Settings(console="off", silent=quiet),
        )
    except wandb.Error as error:
        raise RunError(f"Weights & Biases did not start: {error}") from None

    def send(event: Event) -> None:
        if (place := [event["step"], event["event"] == "eval"]) > state["sent"]:
            run.log({"step": event["step"], **scalars(event)})
            state["sent"] = place
            files.write(marker, json.dumps(state))

    with run:
        run.define_metric("*", step_metric="step")
        yield send
