"""What a run folder has lost since it was written. Going on would hide that, or lose more."""

import shlex

from gym_core.errors import InputError
from gym_core.records.checkpoints import last_saved
from gym_core.records.reader import METRICS, lines
from gym_core.records.writer import RunFolder


def check_whole(folder: RunFolder) -> None:
    if config := folder.stored_config():
        saved = last_saved(folder)
        _check_logs(folder, saved["log_sizes"])
        step, start = saved["state"].get("step", 0), saved["log_sizes"].get(METRICS, 0)
        _check_checkpoint(folder, step, start, config["trainer"]["save_every"])


def _check_logs(folder: RunFolder, sizes: dict[str, int]) -> None:
    for name, size in sizes.items():
        path, end = folder.path / name, b""
        if size and path.exists():
            with path.open("rb") as file:
                file.seek(size - 1)
                end = file.read(1)
        if size and end != b"\n":
            fault = "has been edited" if end else "is shorter" if path.exists() else "is gone"
            raise InputError(
                f"{path} {fault}: the checkpoint expects its first {size:,} bytes, and going on "
                f"would leave a hole. Put it back, or go on in a new folder: {_branching(folder)}"
            )


def _check_checkpoint(folder: RunFolder, saved: int, start: int, every: int) -> None:
    """Refuse logs that go further past the last checkpoint than a crash could explain."""
    events = lines(folder.path / METRICS, start)
    steps = [(event["step"], event["stage"]) for event in events if event["event"] == "step"]
    last = steps[-1][0] if steps else saved
    if not saved and last <= folder.first_step:
        return
    overdue = any(
        (every and step % every == 0) or stage != steps[-1][1] for step, stage in steps[:-1]
    )
    gone = not saved and (folder.parent or folder.model.exists() or not folder.curriculum.exists())
    if not (overdue or gone or (folder.finished and last > saved)):
        return
    if saved:
        way = f"Put it back, or go on from step {saved} in a new folder: {_branching(folder)}"
    else:
        model = f" (--set model={folder.model} starts from its model)" * folder.model.exists()
        way = f"Put it back, choose a new folder with --out{model}, or delete this one"
    raise InputError(
        f"{folder.path} has results up to step {last}, and has lost its last checkpoint. Going on "
        f"would erase them. {way}"
    )


def _branching(folder: RunFolder) -> str:
    return f"--from {shlex.quote(str(folder.path))} --out NEW"
