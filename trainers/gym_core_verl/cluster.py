"""Start a guarded Ray on each node of a job, and run a command on the first.

    srun python -m gym_core_verl.cluster HOST:PORT gym-core train CONFIG --set trainer.address=auto

HOST is the first node. Every node needs the same secret in RAY_AUTH_TOKEN, and Slurm's SLURM_NODEID
and SLURM_NNODES. Ray ends on all the nodes when the command does.
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from ipaddress import ip_address
from tempfile import TemporaryDirectory

import psutil

from gym_core import usable_cores
from gym_core_verl import guard

_SECONDS_TO_GATHER = 600
_FEWEST_CPUS = 16  # Ray only counts them, and verl's actors reserve more than they use
_NEEDED = ("RAY_AUTH_TOKEN", "SLURM_NODEID", "SLURM_NNODES")
# `ray start`, which is told its address. It would look for that by routing toward a public one.
_START = """
import sys
from ray._private import ray_constants, services
from ray.scripts.scripts import main
own = sys.argv.pop(1)
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda address=None: own
main()
"""
_COUNT_NODES = """
import ray, sys, time
ray.init("auto", logging_level="error")
while sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[1]):
    time.sleep(1)
"""


def main() -> int:
    parser = argparse.ArgumentParser(
        f"python -m {__spec__.name}", None, __doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("head", metavar="HOST:PORT")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    host, _, port = arguments.head.rpartition(":")
    if not (host and port.isdecimal() and arguments.command):
        parser.error("give HOST:PORT, and then a command")
    if missing := [name for name in _NEEDED if not os.environ.get(name)]:
        parser.error(f"{missing[0]} is not set")
    if not version("ray").startswith(guard.CHECKED_RAY):
        parser.error(f"only Ray {guard.CHECKED_RAY}x can be kept from contacting outside addresses")
    head = socket.gethostbyname(host), int(port)
    for each in guard.STOPPING:  # the command saves, and needs every node for that
        signal.signal(each, lambda number, frame: None)
    if os.environ["SLURM_NODEID"] != "0":
        _wait_until(lambda: _listens(head), f"Ray did not start at {arguments.head}")
        with _ray(head, first=False) as (node, _):
            while node.poll() is None and _listens(head):
                time.sleep(2)
            return int(_listens(head))
    with _ray(head, first=True) as (node, variables):
        _wait_until(lambda: node.poll() is not None or _listens(head), "Ray did not start")
        if node.poll() is not None:
            sys.exit("error: Ray did not start")
        with guard.deaf_to_signals():
            count = [sys.executable, "-c", _COUNT_NODES, os.environ["SLURM_NNODES"]]
            counting = subprocess.Popen(count, env=variables)
        _wait_until(lambda: counting.poll() is not None, "some nodes did not join Ray")
        if counting.returncode:
            sys.exit("error: Ray did not answer")
        return _run(arguments.command, {**variables, "HOME": os.environ.get("HOME", "")})


@contextmanager
def _ray(
    head: tuple[str, int], *, first: bool
) -> Iterator[tuple["subprocess.Popen[bytes]", dict[str, str]]]:
    """Start this node's Ray, and give it with the variables by which a process joins it."""
    own, address = _own_address(head), "{}:{}".format(*head)
    with guard.private_home() as private, TemporaryDirectory(prefix="ray-") as scratch:
        if not ip_address(own).is_loopback:
            private = {k: v for k, v in private.items() if k not in guard.LOOPBACK_ONLY}
        ours = {k: v for k, v in private.items() if k not in guard.ONE_NODE_ONLY}
        variables = {**os.environ, **ours, "VLLM_HOST_IP": own, "RAY_AUTH_MODE": "token"}
        role = ["--head", f"--port={head[1]}", "--include-dashboard=false", f"--temp-dir={scratch}"]
        command = [
            *(sys.executable, "-c", _START, own, "start", "--block"),
            *(role if first else [f"--address={address}"]),
            f"--node-ip-address={own}",
            f"--num-cpus={max(usable_cores(), _FEWEST_CPUS) + 3 * _gpus()}",
            '--resources={"TPU": 0}',  # or Ray may ask Google's metadata service about the chips
            "--disable-usage-stats",
        ]
        with guard.deaf_to_signals():
            node = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL)
        try:
            yield node, {**variables, "RAY_ADDRESS": address}
        finally:
            guard.kill(psutil.Process().children(recursive=True))


def _run(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """Run the command, and give its exit code as a shell would."""
    with subprocess.Popen(command, env=variables) as process:
        for each in guard.STOPPING:
            # It may get the signal itself too, and a second SIGTERM would stop it from saving.
            signal.signal(each, lambda number, frame: process.send_signal(signal.SIGUSR1))
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _gpus() -> int:
    return int(os.environ.get("SLURM_GPUS_ON_NODE", "0"))


def _own_address(head: tuple[str, int]) -> str:
    """Return the address by which this node reaches the head. No packet is sent."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(head)
        return str(probe.getsockname()[0])


def _listens(address: tuple[str, int]) -> bool:
    """Whether the head takes a connection, however slowly."""
    try:
        socket.create_connection(address).close()
    except OSError:
        return False
    return True


def _wait_until(condition: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + _SECONDS_TO_GATHER
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"error: {failure}")
        time.sleep(1)


if __name__ == "__main__":
    sys.exit(main())
