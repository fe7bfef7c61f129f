"""How many cores this process may use, which under Slurm or Docker is not the machine's count."""

import os
from contextlib import suppress
from math import ceil
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# The files that hold a container's quota and its period, in cgroup v2 and in v1.
_QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def usable_cores() -> int:
    """Return the cores in this process's affinity, or fewer if its container has a CPU quota."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    for names in _QUOTAS:
        with suppress(OSError, ValueError):  # with no quota, v2 says "max" and v1 says -1
            words = " ".join((_CGROUP / name).read_text() for name in names).split()
            quota, period = map(int, words)
            if quota > 0:
                cores = min(cores, ceil(quota / period))
    return cores
