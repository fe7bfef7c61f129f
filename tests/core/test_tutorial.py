"""Follow docs/tutorial.md from top to bottom, in a virtual environment of its own.

A block after "Save this as `FILE`:" is written there, a diff edits the file last saved, and a
`toml` block is a quotation. In a `console` block, each `$` line is run, and must print the lines
under it, where `...` is any text. It must succeed, unless `echo $?` shows that it does not.
"""

import os
import re
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from run_folders import ROOT, events

BLOCK = re.compile(r"(?:Save\s+this\s+as\s+`(\S+)`:\s+)?^```(\w+)\n(.*?)^```$", re.DOTALL | re.M)


def borrowing_shell(folder):
    """The variables of a shell whose pip installs into `folder`, and which sees our packages."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    ours = sysconfig.get_path("purelib")
    (site / "borrowed.pth").write_text(f"import site; site.addsitedir({ours!r})")
    for command in ("pip", "pytest", "gym-core"):
        script = folder / "bin" / command
        module = command.replace("-", "_")
        script.write_text(f'#!/bin/sh\nexec "{folder}/bin/python" -P -m {module} "$@"\n')
        script.chmod(0o755)
    return {**os.environ, "PATH": f"{folder / 'bin'}{os.pathsep}{os.defpath}", "COLUMNS": "200"}


def run_console(text, variables):
    text = re.sub(r"\$ echo \$\?\n", "exit ", text)
    for command, *lines in (part.splitlines() for part in re.split(r"(?m)^\$ ", text)[1:]):
        code = int(lines.pop().split()[1]) if lines and lines[-1].startswith("exit ") else 0
        done = subprocess.run(command, shell=True, env=variables, capture_output=True, text=True)
        assert done.returncode == code, f"{command}\n{done.stdout}\n{done.stderr}"
        for line in lines:
            assert re.search(".*".join(map(re.escape, line.split("..."))), done.stdout), done.stdout


def edit(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_the_tutorial_works_as_written(tmp_path_factory):
    variables, saved = borrowing_shell(tmp_path_factory.mktemp("venv")), None
    for file, language, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if file:
            (saved := Path(file)).write_text(text)
        elif language == "diff":
            edit(saved, text)
        elif language == "toml":
            assert text in Path("common_divisor/pyproject.toml").read_text()
        else:
            assert language == "console", f"nothing runs this block:\n{text}"
            run_console(text, variables)

    for run in ("rehearsal", "climb", "common_divisor"):
        steps = events(f"runs/{run}-seed0", "step")
        windows = [step["envs"]["common_divisor"] for step in steps]
        assert windows[-1]["high"] >= 2
        assert all(each["low"] == each["high"] for each in windows) == (run != "rehearsal")
