"""Keep what verl prints and logs out of the run's display, and out of `--json`."""

import logging
import os
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TextIO

_LIBRARIES = {"verl", "ray", "transfer_queue", "tensordict"}


@contextmanager
def diverted(file: TextIO) -> Iterator[None]:
    said: deque[str] = deque(maxlen=20)  # some warnings come again at every call

    def keep(record: logging.LogRecord) -> bool:
        # By path, since verl names many of its loggers after their files.
        theirs = not _LIBRARIES.isdisjoint(Path(record.pathname).parts[-6:])
        if theirs and not record.name.startswith("gym_core"):
            if (line := f"{record.levelname}: {record.getMessage()}") not in said:
                said.append(line)
                print(line, file=file)
            return False
        return True

    logging.basicConfig()  # verl's import would, with a handler that this filter would miss
    # A package of vLLM's sets the root logger to this level. By default that hides warnings.
    os.environ.setdefault(
        "SAGEMAKER_CONTAINER_LOG_LEVEL", str(logging.getLevelName(logging.root.level))
    )
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(file))
        stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *args, **kwargs: print(message, file=file)
        for handler in logging.root.handlers:
            handler.addFilter(keep)
            stack.callback(handler.removeFilter, keep)
        # Importing vLLM has transformers recommend torchvision, for images.
        advice = logging.getLogger("transformers.utils.import_utils")
        advice.addFilter(_not_about_images)
        stack.callback(advice.removeFilter, _not_about_images)
        yield


def _not_about_images(record: logging.LogRecord) -> bool:
    return "torchvision" not in record.getMessage()


def hide_progress_bars() -> None:
    """Turn off the bars of verl's loops, which have no setting for that."""
    from tqdm import tqdm
    from verl.trainer import sft_trainer_ray
    from verl.trainer.ppo.v1 import trainer_base

    sft_trainer_ray.tqdm = trainer_base.tqdm = partial(tqdm, disable=True)
