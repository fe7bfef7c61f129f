"""Say why a worker or vLLM's engine failed. What reaches the driver is often only that it did."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ray

from gym_core import RunError
from gym_core_models.memory import is_out_of_memory
from gym_core_verl.rollouts import WorkerError

_TAIL_BYTES = 200_000
_LONGEST = 700
_PREFIX = re.compile(r"^(\(\w+ pid=\d+\) )*(ERROR [\d\- :]+\[\S+\] )?", re.MULTILINE)
_FAILURE = re.compile(
    r"^(?:[\w.]*(?:Error|Exception): .+|Fatal Python error: .+|.*died unexpectedly.*)$",
    re.MULTILINE,
)
# These only report that something else failed.
_SECOND_HAND = re.compile(
    r"EngineDeadError|EngineCore encountered|initialization failed|actor died|actor is dead|"
    r"actor is temporarily|exit type|Connection (closed|reset) by peer|cancelled",
    re.IGNORECASE,
)
_REMEDY = (
    "If it was training, lower trainer.micro_batch. If it was generating, lower "
    "trainer.generation_batch, or the override actor_rollout_ref.rollout.gpu_memory_utilization. "
    "--dry-run estimates the peak"
)


class Failures:
    def __init__(self) -> None:
        self._folder = Path(ray._private.worker._global_node.get_logs_dir_path())
        self._job: str = ray.get_runtime_context().get_job_id()
        self._harmless: dict[Path, int] = {}

    def all_is_well(self) -> None:
        """Note that nothing in the logs so far is the cause of a later failure."""
        self._harmless = {log: log.stat().st_size for log in self._logs()}

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Give a failure one line. Its traceback and the workers' last words go to verl.log."""
        try:
            yield
        except (ray.exceptions.RayError, WorkerError) as error:
            print(traceback.format_exc())
            tails = {log: self._tail(log) for log in self._logs()}
            for log, tail in tails.items():
                if _FAILURE.search(tail):
                    print(f"The end of {log}:\n{tail}")
            cause = root_cause(str(getattr(error, "cause", None) or error), list(tails.values()))
            out = isinstance(error, ray.exceptions.OutOfMemoryError) or is_out_of_memory(cause)
            raise RunError(
                f"a verl worker failed: {cause}. {f'{_REMEDY}. ' if out else ''}"
                f"See verl.log in the run folder, and {self._folder}"
            ) from None

    def _logs(self) -> list[Path]:
        """Return this job's logs on this node, from the one that fell silent first."""
        logs = self._folder.glob(f"worker-*-{self._job}-*.[eo][ru][rt]")
        return sorted(logs, key=lambda log: log.stat().st_mtime)

    def _tail(self, log: Path) -> str:
        with log.open("rb") as file:
            file.seek(max(self._harmless.get(log, 0), log.stat().st_size - _TAIL_BYTES))
            return _PREFIX.sub("", file.read().decode(errors="replace"))


def root_cause(reported: str, logs: list[str]) -> str:
    """Return what was reported, unless that is second-hand and the logs know better."""
    lines = reported.strip().splitlines() or ["no message"]
    said = (_FAILURE.findall(reported) or lines[:1])[-1]
    if _SECOND_HAND.search(said):
        failures = [line for log in logs for line in reversed(_FAILURE.findall(log))]
        first_hand = [line for line in failures if not _SECOND_HAND.search(line)]
        killed = "a process ended without a message, as when the system runs out of memory"
        said = first_hand[0] if first_hand else f"{killed} ({said[:200]})"
    return said[:_LONGEST].rstrip(". ")
