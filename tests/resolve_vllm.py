"""Check that `.[vllm]` resolves to constraints-vllm.txt, on the oldest pip and on the newest.

    python tests/resolve_vllm.py           # check
    python tests/resolve_vllm.py --write   # make the file anew, from constraints-verl.txt

It runs pip's own resolver, for this Python on this machine, which should be Linux on x86-64. It
installs nothing, and reads only each wheel's metadata, by range requests where the index does not
serve that apart. It needs the package index.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1].absolute()
PINS, TESTED = ROOT / "constraints-vllm.txt", ROOT / "constraints-verl.txt"
PIPS = ("pip==23.2.1", "pip")  # the first comes with Python 3.11.7
# vLLM's GPU packages need other versions of these than the tests on CPUs have.
OTHER_VERSIONS = {"torch", "numba", "llvmlite", "setuptools"}
HEADER = '# For `pip install -c constraints-vllm.txt ".[vllm]"`. tests/resolve_vllm.py writes it.\n'
MOST_SECONDS = 1200


def canonical(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def pins(path):
    lines = (line for line in path.read_text().splitlines() if not line.startswith("#"))
    return {canonical(name): version for name, version in (line.split("==") for line in lines)}


def text(versions):
    return "".join(f"{name}=={version}\n" for name, version in sorted(versions.items()))


def resolved(pip, constraints):
    """Return the version of each package that this pip chooses for the extra."""
    with TemporaryDirectory() as folder:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", f"{folder}/pip"]
        subprocess.run([*install, pip], check=True)
        Path(folder, "pins.txt").write_text(text(constraints))
        command = [sys.executable, __file__, "--as-pip", f"{folder}/found.json", "install"]
        command += ["--dry-run", "--ignore-installed", "--use-feature=fast-deps"]
        command += ["--constraint", f"{folder}/pins.txt", f"{ROOT}[vllm]"]
        variables = {**os.environ, "PYTHONPATH": f"{folder}/pip", "TMPDIR": folder}
        start = time.monotonic()
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(command, env=variables, timeout=MOST_SECONDS, **piped)
        if done.returncode:
            sys.exit(f"{done.stdout[-2000:]}\n{pip} did not resolve it")
        version, found = json.loads(Path(folder, "found.json").read_text())
    print(f"pip {version} chose {len(found)} packages in {time.monotonic() - start:.0f} s")
    return {name: each for name, each in found.items() if name != "gym-core" and "[" not in name}


def as_pip(report, arguments):
    """Run pip until it has resolved. Even with --dry-run, 23.2 would then fetch every wheel."""
    import pip
    from pip._internal.cli.main import main
    from pip._vendor.resolvelib import Resolver

    def resolve_and_stop(*given, resolve=Resolver.resolve, **named):
        chosen = resolve(*given, **named).mapping
        found = {name: str(each.version) for name, each in chosen.items() if name[0] != "<"}
        Path(report).write_text(json.dumps([pip.__version__, found]))
        os._exit(0)  # pip would report a SystemExit as a crash

    Resolver.resolve = resolve_and_stop
    return main(arguments)


def check():
    pinned = pins(PINS)
    for pip in PIPS:
        if differing := resolved(pip, pinned).items() ^ pinned.items():
            sys.exit(f"{PINS.name} and {pip} differ, so run this with --write: {sorted(differing)}")


def write():
    tested = {name: each for name, each in pins(TESTED).items() if name not in OTHER_VERSIONS}
    PINS.write_text(HEADER + text(resolved(PIPS[-1], tested)))


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            check()
        case ["--write"]:
            write()
        case ["--as-pip", report, *arguments]:
            sys.exit(as_pip(report, arguments))
        case _:
            sys.exit(__doc__)
