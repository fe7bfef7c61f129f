"""`gym-core serve`: a config's curriculum as an OpenEnv server."""

import json
import os
import signal
import socket
import sys
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

import typer

from gym_core.cli import terminal
from gym_core.cli.arguments import Changes, Config
from gym_core.cli.display import windows_text
from gym_core.cli.progress import waiting_for_others
from gym_core.config.yaml_text import assignment
from gym_core.errors import InputError, RunError
from gym_core.extras import install_command
from gym_core.integrations.gate import Gate
from gym_core.integrations.grouping import Grouper
from gym_core.records import files
from gym_core.training.outside import OutsideRun

_TOKEN, _STATE = "GYM_CORE_TOKEN", "session.json"


def command(
    config: Config,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(help=f"Any but loopback needs {_TOKEN}.")] = "127.0.0.1",
    out: Annotated[
        Path | None,
        terminal.output_option(
            metavar="DIR", help="For its state and logs.", show_default="runs/NAME-served"
        ),
    ] = None,
    changes: Changes = None,
    max_episodes: Annotated[int, typer.Option(min=1, help="Connections at once.")] = 1024,
    idle_seconds: Annotated[float, typer.Option(min=0.1, help="Before one is closed.")] = 900,
    max_message_bytes: Annotated[int, typer.Option(min=256, help="From a client.")] = 4_000_000,
) -> None:
    """Serve a curriculum to OpenEnv clients. Run it again to go on."""
    # openenv does without gradio, which takes seconds to import and can report to its makers.
    sys.modules.setdefault("gradio", None)  # type: ignore[arg-type]
    try:
        import uvicorn

        from gym_core.integrations.openenv import application
    except ModuleNotFoundError as error:
        raise InputError(
            f"serve needs {error.name}: {install_command('gym-core[serve]')}"
        ) from None
    token, faults = os.environ.get(_TOKEN, "").strip(), list[RunError]()
    saved = (out := out or Path("runs", f"{Path(config).stem}-served")) / _STATE
    say = terminal.console(stderr=True).out

    def stepped(figures: dict[str, Any]) -> None:
        files.write(saved, json.dumps(run.state()))
        accuracy = "none" if figures["accuracy"] is None else f"{figures['accuracy']:.1%}"
        say(f"step {figures['step']}  accuracy {accuracy}  {windows_text(figures['envs'])}")

    def stop(fault: RunError) -> None:
        faults.append(fault)
        server.should_exit = True

    overrides = dict(map(assignment, changes or ()))
    with (
        _listening(host, port, token) as listener,
        OutsideRun(config, out, _stored(saved), overrides=overrides, skip_imitation=True) as run,
    ):
        grouper = Grouper(run, idle_seconds, 4 * max_episodes, stepped)
        gate = Gate(application(grouper, stop, max_episodes), token, idle_seconds)
        limits = {"ws_max_size": max_message_bytes, "ws_per_message_deflate": False}
        server = uvicorn.Server(uvicorn.Config(gate, log_level="warning", **limits))  # type: ignore[arg-type]
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises it again once it is done
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        address = f"[{host}]" if ":" in host else host
        say(f"serving on http://{address}:{listener.getsockname()[1]}, into {out}")
        with waiting_for_others():
            server.run([listener])
        files.write(saved, json.dumps(grouper.state()))
    if faults:
        raise faults[0]


def _listening(host: str, port: int, token: str) -> socket.socket:
    try:
        address = ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise InputError(f"--host is an IP address, such as 0.0.0.0, not {host!r:.80}") from None
    if not (address.is_loopback or token):
        raise InputError(f"other machines can reach {host}, so set {_TOKEN} to a secret first")
    try:
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        return socket.create_server((str(address), port), family=family, backlog=4096)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None


def _stored(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.exists() else None
    except ValueError:
        raise InputError(f"{path} is damaged; move it away to start afresh") from None
