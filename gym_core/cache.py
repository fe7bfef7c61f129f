"""Where gym-core keeps what it could work out again."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """Return this folder under `GYM_CORE_CACHE`, or under the user's cache. It may not exist."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gym-core"
    return Path(os.environ.get("GYM_CORE_CACHE") or usual).expanduser() / name
