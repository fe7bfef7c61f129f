"""Solutions in C++, each built once, in the sandbox, and kept in the cache."""

import platform
from base64 import b64decode
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path

from filelock import FileLock

from gym_core import InputError, RunError, cache_folder
from gym_core_data.code.sandbox import Job, SandboxSettings, sandbox

COMPILER = Path("/usr/bin/g++")
_SETTINGS = SandboxSettings(seconds=30, memory_mb=2048, processes=16, output_kb=2**15)
_TOOLS = ("/usr/bin", "/usr/include", "/usr/libexec")
_USUAL_HEADERS = (
    "algorithm array bitset cassert cctype cfloat climits cmath cstdint cstdio cstdlib cstring "
    "ctime deque functional iomanip iostream limits list map numeric queue set sstream stack "
    "string tuple utility vector"
)
# The whole of <bits/stdc++.h> takes most of a build's time, so a short one is tried first.
_SHORT_HEADER = "".join(f"#include <{name}>\n" for name in _USUAL_HEADERS.split()).encode()
_BUILD = f"""
import base64, subprocess, sys
for options in (["-std=gnu++14", "-I/short"], ["-std=gnu++17"]):
    words = ["{COMPILER}", "-O0", "-s", "-w", "-DONLINE_JUDGE", *options, "/main.cpp", "-o/tmp/a"]
    ended = subprocess.run(words, env={{"PATH": "/usr/bin"}}, capture_output=True, text=True)
    if not ended.returncode:
        sys.exit(print(base64.b64encode(open("/tmp/a", "rb").read()).decode()))
if "main.cpp" not in ended.stderr and "undefined reference" not in ended.stderr:
    sys.exit(ended.stderr)
"""


def require_compiler() -> None:
    if not COMPILER.exists():
        raise InputError(f"its solutions need {COMPILER}, as from `sudo apt-get install g++`")


@lru_cache(maxsize=1024)
def built(source: str) -> bytes:
    """Return the program, or nothing if the compiler refuses the source."""
    code, status = source.encode(errors="replace"), COMPILER.stat()
    recipe = f"{platform.platform()} {status.st_size} {status.st_mtime} {_BUILD}".encode()
    file = cache_folder("scaler") / blake2b(recipe + code, digest_size=16).hexdigest()
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            (partial := file.with_suffix(".partial")).write_bytes(_build(code))
            partial.replace(file)
        return file.read_bytes()


def _build(code: bytes) -> bytes:
    usual = sandbox(_SETTINGS)
    tools = (word for folder in _TOOLS for word in ("--ro-bind-try", folder, folder))
    walls = usual.walls._replace(command=(*usual.walls.command, *tools, "--tmpfs", "/tmp"))
    files = (("/main.cpp", code), ("/short/bits/stdc++.h", _SHORT_HEADER))
    outcome = replace(usual, walls=walls).run(Job(_BUILD, files=files), "")
    if outcome.ending != "finished":
        raise RunError(f"the compiler failed ({outcome.ending}): {outcome.last_error}")
    return b64decode(outcome.output)
