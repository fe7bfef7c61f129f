"""Start a Ray on this machine or join the user's, and check that the run fits on it."""

import secrets
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import psutil
import ray
import torch
from omegaconf import OmegaConf
from ray._private import ray_constants, state
from ray._raylet import AuthenticationTokenLoader
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from verl.trainer.constants_ppo import get_ppo_ray_runtime_env

from gym_core import InputError, Setup, install_command, usable_cores
from gym_core_verl import guard, vllm_cpu
from gym_core_verl.hardware import Hardware

_CPUS_FOR_A_GPU = 3  # what verl's placement groups reserve
_SECONDS_TO_CONNECT = 10


@contextmanager
def connected(config: Any, hardware: Hardware, address: str | None, setup: Setup) -> Iterator[None]:
    if ray.is_initialized():
        raise InputError("this process is already connected to Ray; call ray.shutdown() first")
    options = _options(config, hardware, setup)
    with ExitStack() as stack:
        if address:
            stack.callback(ray.shutdown)
            _join(address, options)
            _check_cluster(config, hardware, setup.folder or Path.cwd())
        else:
            cpus = max(usable_cores(), _cpus_needed(config, hardware))
            stack.enter_context(local_ray({"num_cpus": cpus, "num_gpus": hardware.gpus} | options))
        yield


@contextmanager
def local_ray(options: Mapping[str, Any]) -> Iterator[None]:
    if not ray.__version__.startswith(guard.CHECKED_RAY):
        raise InputError(
            f"gym-core can keep only Ray {guard.CHECKED_RAY}x from contacting outside addresses, "
            f"and {ray.__version__} is installed. Start Ray yourself and name it in "
            f"trainer.address, or run: {install_command('gym-core[verl]')}"
        )
    was_cluster, tokens = ray_constants.ENABLE_RAY_CLUSTER, AuthenticationTokenLoader.instance()
    with guard.private_home() as variables:
        try:
            # Ray has already read this process's variables.
            ray_constants.ENABLE_RAY_CLUSTER = False
            tokens.reset_cache()
            with guard.environment(variables), guard.deaf_to_signals():
                # With no TPU count given, Ray may ask Google's metadata service about the chips.
                ray.init("local", include_dashboard=False, resources={"TPU": 0}, **options)
            yield
        finally:
            workers = _started()
            ray.shutdown()
            guard.kill(workers)
            ray_constants.ENABLE_RAY_CLUSTER = was_cluster
            tokens.reset_cache()


def _started() -> list[psutil.Process]:
    """Return the workers of the Ray that this process has started, with all their children."""
    node, found = ray._private.worker._global_node, []
    for infos in node.all_processes.values() if node else ():
        for info in infos:
            with suppress(psutil.NoSuchProcess):
                found += psutil.Process(info.process.pid).children(recursive=True)
    return found


def _options(config: Any, hardware: Hardware, setup: Setup) -> dict[str, Any]:
    runtime = get_ppo_ray_runtime_env(config)
    runtime["env_vars"] |= {
        "TRANSFER_QUEUE_ENABLE": "1",
        guard.RUN_ID: secrets.token_hex(8),
        vllm_cpu.SWITCH: str(int(hardware.rehearses_vllm)),
    }
    runtime["worker_process_setup_hook"] = f"{guard.__name__}.{guard.stay_deaf.__name__}"
    if not hardware.gpus:
        threads = min(usable_cores(), torch.get_num_threads())  # which follows OMP_NUM_THREADS
        runtime["env_vars"] |= {
            "VERL_USE_EXTERNAL_MODULES": "gym_core_verl.cpu_platform",
            "VERL_PLATFORM": "cpu",
            "THP_MEM_ALLOC_ENABLE": "1",  # huge pages: FSDP takes fresh memory for every layer
            "TQ_NUM_THREADS": "1",
            "OMP_NUM_THREADS": str(max(1, threads // hardware.ranks_per_node)),
            **(vllm_cpu.VARIABLES if hardware.rehearses_vllm else {}),
        }
    ours = {"runtime_env": runtime, "log_to_driver": False, "logging_level": "error"}
    options = OmegaConf.to_container(OmegaConf.merge(ours, config.ray_kwargs.ray_init))
    if setup.plugin_files:
        modules = options["runtime_env"].setdefault("py_modules", [])
        modules += map(str, setup.plugin_files)
    options["runtime_env"] = _without_nulls(options["runtime_env"])
    return _without_nulls(options)


def _without_nulls(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _join(address: str, options: Mapping[str, Any]) -> None:
    try:
        if address != "auto":  # Ray would go on trying a dead address for minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()
        ray.init(address, **options)
    except (OSError, RuntimeError, ValueError, ray.exceptions.AuthenticationError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot join Ray at {address}: {cause}", ("trainer", "address")) from None


def _cpus_per_rank(hardware: Hardware) -> int:
    return _CPUS_FOR_A_GPU if hardware.gpus else 1


def _cpus_needed(config: Any, hardware: Hardware) -> int:
    """Count CPUs for the ranks, the queue's storage and controller, and the scheduler."""
    units: int = config.transfer_queue.backend.SimpleStorage.num_data_storage_units
    return hardware.ranks * _cpus_per_rank(hardware) + units + 2


def _check_cluster(config: Any, hardware: Hardware, folder: Path) -> None:
    """Refuse what Ray would wait for without end, and what would fail at the first checkpoint."""
    actors = ray.util.list_named_actors(all_namespaces=True)
    if any(actor["namespace"] == "transfer_queue" for actor in actors):
        reason = "another verl job is on this cluster, and the two would share one TransferQueue"
        raise InputError(reason, ("trainer", "address"))
    free = state.available_resources_per_node()
    cpus = hardware.ranks_per_node * _cpus_per_rank(hardware)
    fitting = [
        node
        for node, resources in free.items()
        if resources.get("GPU", 0) >= hardware.gpus and resources.get("CPU", 0) >= cpus
    ]
    in_all = _cpus_needed(config, hardware)
    if len(fitting) < hardware.nodes or sum(each.get("CPU", 0) for each in free.values()) < in_all:
        has = "; ".join(
            f"{r.get('GPU', 0):g} GPUs, {r.get('CPU', 0):g} CPUs" for r in free.values()
        )
        raise InputError(
            f"the run needs {hardware.nodes} × {hardware.gpus} GPUs, {cpus} CPUs on each of those "
            f"nodes and {in_all} in all. The cluster's nodes have free: {has}",
            ("trainer", "gpus"),
        )
    exists = ray.remote(num_cpus=0)(lambda path: Path(path).exists())
    with NamedTemporaryFile(dir=folder.absolute(), suffix=".log") as marker:
        places = (NodeAffinitySchedulingStrategy(node, soft=False) for node in fitting)
        seen = ray.get([exists.options(scheduling_strategy=p).remote(marker.name) for p in places])
    if not all(seen):
        raise InputError(
            "every node writes its share of a checkpoint, and some do not see "
            f"{folder.absolute()}; put --out on a shared file system"
        )
