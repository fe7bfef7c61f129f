"""One problem of an entry: an input from its generator, and the output of its solutions."""

import json
import os
import re
import threading
from base64 import b64encode
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from gym_core import RunError
from gym_core_data.code.sandbox import Job, Resident, SandboxSettings, sandbox
from gym_core_data.scaler.compiling import built

SETTINGS = SandboxSettings(seconds=10, memory_mb=2048, processes=8)
AGREEING = 2
_PATIENCE = 40  # seconds, which is more than the driver gives a request
_threads = threading.local()  # each has a driver of its own
CPP, _PYTHON = 2, 3  # as CodeContests numbers its languages
# These would make the answer depend on what the machine has installed.
_LIBRARIES = re.compile(r"\b(?:import|from) +(?:numpy|scipy|numba|networkx|sympy)\b")


class Failed(Exception):
    """This seed gives no problem."""


class Solved(NamedTuple):
    shown: str
    outputs: list[str]


class _Report(BaseModel):
    input: str = ""
    shown: str = ""
    outputs: list[str | None] = []
    error: str = ""


def _solutions(entry: Mapping[str, Any]) -> list[tuple[bool, str]]:
    """Return each solution after whether it is C++. Python comes first, as it needs no build."""
    pairs = zip(entry["solutions"]["language"], entry["solutions"]["solution"], strict=True)
    usable = (
        (language == CPP, code)
        for language, code in pairs
        if language == CPP or (language == _PYTHON and not _LIBRARIES.search(code))
    )
    return sorted(dict.fromkeys(usable), key=lambda each: each[0])


def instance(entry: Mapping[str, Any], sizes: Mapping[str, int], seed: int) -> Solved:
    """Make an input, and run the first two solutions that finish on it."""
    programs = _programs(entry)
    first = _run([*islice(programs, AGREEING)], entry["generate_testcase"], dict(sizes), seed)
    outputs = [each for each in first.outputs if each is not None]
    while more := [*islice(programs, max(0, AGREEING - len(outputs)))]:
        outputs += [each for each in _run(more, given=first.input).outputs if each is not None]
    if len(outputs) < AGREEING:
        raise Failed(f"fewer than {AGREEING} solutions finish on the input")
    return Solved(first.shown, outputs)


def _programs(entry: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    for is_cpp, code in _solutions(entry):
        if not is_cpp:
            yield {"python": code}
        elif binary := built(code):
            yield {"binary": b64encode(binary).decode()}


def _run(
    programs: list[dict[str, str]],
    generator: str = "",
    sizes: object = None,
    seed: int = 0,
    given: str = "",
) -> _Report:
    request = {"generator": generator, "sizes": sizes, "seed": seed, "given": given}
    line = json.dumps({**request, "programs": programs}).encode()
    # A driver ends once it has used up its own CPU time, so a new one gets a second try.
    if not (answer := _ask(line) or _ask(line)):
        raise RunError("the sandbox ended, and gave no answer")
    try:
        report = _Report.model_validate_json(answer)
    except ValidationError:
        raise Failed("the generator passed its limit of time, memory or output") from None
    if report.error:
        raise Failed(f"the generator raised {report.error}")
    return report


def _ask(line: bytes) -> bytes | None:
    drivers: dict[str, Resident] = vars(_threads)
    if not (driver := drivers.get(process := str(os.getpid()))) or not driver.close.alive:
        source = Path(__file__).with_name("driver.py").read_text(encoding="utf-8")
        drivers[process] = driver = Resident(
            sandbox(SETTINGS), Job(f"{source}\nserve()"), _PATIENCE
        )
    return driver.ask(line)
