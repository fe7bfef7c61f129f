"""How gym-core starts a Ray: it contacts nothing outside, and it outlasts a signal to stop.

This follows from Ray 2.61's source. Read it again before allowing another version.
"""

import os
import secrets
import signal
import site
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from socket import if_nameindex
from tempfile import TemporaryDirectory

import psutil

CHECKED_RAY = "2.61."
LOOPBACK = "127.0.0.1"
RUN_ID = "GYM_CORE_RUN_ID"
"""The variable that tells this run's workers from those of any other on the machine."""
LOOPBACK_ONLY = ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")
ONE_NODE_ONLY = ("RAY_AUTH_TOKEN", "HF_HUB_OFFLINE", "DIST_INIT_METHOD")
"""These two name the variables of `private_home` that a cluster must do without."""
STOPPING = (signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1)


@contextmanager
def private_home() -> Iterator[dict[str, str]]:
    """Give the variables for Ray's processes, with a home folder that lasts for the block."""
    cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    interface = next(name for _, name in if_nameindex() if name in ("lo", "lo0"))
    with TemporaryDirectory(prefix="gym-core-ray-") as home:
        # Without this file Ray asks three clouds' metadata services, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
        yield {
            "HOME": home,
            "XDG_CACHE_HOME": cache,
            "HF_HOME": os.environ.get("HF_HOME", str(Path(cache, "huggingface"))),
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "VLLM_NO_USAGE_STATS": "1",
            "HF_HUB_OFFLINE": "1",
            # Ray and vLLM otherwise find their own address by routing toward a public one.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "VLLM_HOST_IP": LOOPBACK,
            "GLOO_SOCKET_IFNAME": interface,
            "NCCL_SOCKET_IFNAME": interface,
            # torch's usual meeting point, a TCP store, asks the name server about its peers.
            "DIST_INIT_METHOD": Path(home, "ranks").as_uri(),
        }


@contextmanager
def deaf_to_signals() -> Iterator[None]:
    """Block the signals that stop a run, in processes started in the block and their children.

    A scheduler sends those to every process of a job, and the run needs its workers to save.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def stay_deaf() -> None:
    """Keep Python's resource tracker from unblocking SIGTERM in a Ray worker."""
    if signal.SIGTERM in signal.pthread_sigmask(signal.SIG_BLOCK, ()):
        resource_tracker._IGNORED_SIGNALS = (signal.SIGINT,)  # type: ignore[attr-defined]


def kill(processes: Sequence[psutil.Process]) -> None:
    """End processes that are deaf to Ray's own request."""
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            each.kill()


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
