"""Install each extra by itself into a clean environment, and run `pip check`.

    python tests/extras.py [EXTRA]...

It installs the last commit: each extra from a wheel, and one also from a git URL. Only torch is
pinned, so that it is downloaded once. `vllm` is gigabytes of CUDA, so it is installed only by name,
from its constraints file. resolve_vllm.py checks that file.
"""

import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from resolve_vllm import PINS, ROOT, pins

PIP = [sys.executable, "-m", "pip", "--quiet"]
IN_CI = {"serve", "test", "verifiers"}  # .ci/run installs each of these by itself
FROM_GIT = "miniwob"  # it asks for another extra of ours, which pip must take from the same source


def fault(requirement, constraints):
    with TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        pip = [*PIP, "--python", f"{folder}/bin/python"]
        for command in (
            [*pip, "install", "--no-compile", "--constraint", constraints, requirement],
            [*pip[:3], *pip[4:], "check"],
            [f"{folder}/bin/gym-core", "list"],
        ):
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                return (done.stdout + done.stderr)[-1000:]
    return None


if __name__ == "__main__":
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    url, failed = f"git+file://localhost{ROOT.as_posix()}", False
    with TemporaryDirectory() as wheels:
        subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", wheels, url], check=True)
        (wheel,) = Path(wheels).iterdir()
        torch = Path(wheels, "torch.txt")
        torch.write_text(f"torch=={pins(ROOT / 'constraints.txt')['torch']}\n")
        extras = sys.argv[1:] or sorted(project["optional-dependencies"].keys() - IN_CI - {"vllm"})
        installs = [(extra, "wheel", wheel.as_uri()) for extra in extras]
        installs += [(extra, "git", url) for extra in extras if extra == FROM_GIT]
        for extra, name, source in installs:
            found = fault(f"gym-core[{extra}] @ {source}", PINS if extra == "vllm" else torch)
            print(f"{extra}, from {name}: {found or 'ok'}", flush=True)
            failed |= bool(found)
    sys.exit(failed)
