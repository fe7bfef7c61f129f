"""The folder of a run that names none."""

import os
from contextlib import suppress
from pathlib import Path

from gym_core.config.examples import examples
from gym_core.config.source import Source
from gym_core.contracts.task import derive_seed
from gym_core.records.checkpoints import Reference
from gym_core.records.files import SOURCE


def usual_folder(source: Source, seed: int, origin: Reference | None, *, claim: bool) -> Path:
    """Return `runs/NAME-seedN` or, if that is another file's, a name with the config's folder."""
    end = f"-from-{origin.run.resolve().name}-{origin.which}" if origin else ""
    name = f"{source.name}-seed{seed}{end}"
    if source.path is None or not source.path.is_file():
        return Path("runs", name)
    file = source.path.resolve()
    prefixes = ("", f"{file.parent.name}-", f"{derive_seed(str(file)) % 16**8:08x}-")
    folders = [Path("runs", prefix + name) for prefix in prefixes]
    if own := [folder for folder in folders if _owner(folder) == file]:
        return own[0]
    for folder in folders:
        # A bundled example moves with every installation, so it claims nothing.
        if claim and not folder.exists() and file not in map(Path.resolve, examples().values()):
            with suppress(OSError):  # another command was quicker, or locking will say why
                folder.mkdir(parents=True)
                mark = os.path.relpath(file, folder.resolve())
                (folder / SOURCE).write_bytes(os.fsencode(mark))
        if _owner(folder) in (None, file):
            break
    return folder


def _owner(folder: Path) -> Path | None:
    """Return the config file that the folder was made for, unless that has been moved since."""
    with suppress(OSError):
        file = (folder / os.fsdecode((folder / SOURCE).read_bytes())).resolve()
        return file if file.is_file() else None
    return None
