"""A worker's limit on memory where the kernel keeps none: macOS refuses to lower RLIMIT_DATA."""

import subprocess
import sys
import threading
import time
from contextlib import suppress

KERNEL_LIMITS_MEMORY = sys.platform != "darwin"
_TICK_SECONDS = 0.05


def watch(worker: "subprocess.Popen[bytes]", memory_mb: int) -> None:
    """Kill the worker if its resident memory passes the limit.

    The parent watches, since a thread in the worker would not run during a long call into C.
    """
    import psutil

    def until_it_ends(process: psutil.Process) -> None:
        with suppress(psutil.Error):
            while worker.returncode is None:
                if process.memory_info().rss > memory_mb << 20:
                    process.kill()
                time.sleep(_TICK_SECONDS)

    process = psutil.Process(worker.pid)
    threading.Thread(target=until_it_ends, args=(process,), name="gym-core", daemon=True).start()
