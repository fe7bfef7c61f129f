"""The environment in which a Ray that gym-core starts contacts nothing outside the machine.

This follows from Ray 2.61's source. Read it again before allowing another version.
"""

import os
import secrets
import site
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from socket import if_nameindex
from tempfile import TemporaryDirectory

CHECKED_RAY = "2.61."
LOOPBACK = "127.0.0.1"
RUN_ID = "GYM_CORE_RUN_ID"
"""The variable that tells this run's workers from those of any other on the machine."""


@contextmanager
def private_home() -> Iterator[dict[str, str]]:
    """The variables for Ray's processes. Their home folder lasts as long as the block."""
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
