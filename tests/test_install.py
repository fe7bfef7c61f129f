"""Install the package away from its checkout, as a user would, and run it there.

GYM_CORE_TEST_PYTHON names another interpreter to install for. That gets the newest release of
each dependency, torch included, which is gigabytes.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import manual
import tiny_model
from run_folders import ROOT, events

_UNSET = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
CLEAN = {key: value for key, value in os.environ.items() if key not in _UNSET}
CLEAN["NUMBA_DISABLE_JIT"] = "1"  # one small board is quicker made than compiled for
OTHER_PYTHON = os.environ.get("GYM_CORE_TEST_PYTHON")
pytestmark = pytest.mark.slow


def run(*command, code=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, env=CLEAN, **options)
    assert done.returncode == code, done.stderr
    return done


def install(python, *packages):
    ours = [sys.executable, "-m", "pip", "--python", python, "install"]
    pinned = [*ours, "--constraint", ROOT / "constraints.txt"]
    run(*([python, "-m", "pip", "install"] if OTHER_PYTHON else pinned), "--no-compile", *packages)


def dependent_project(repository):
    """The README's project, which depends on a commit of ours."""
    (text,) = manual.left_to(__file__, "toml")
    commit = run("git", "rev-parse", "HEAD", cwd=repository).stdout.strip()
    (folder := Path("study").absolute()).mkdir()
    pinned = f"file://localhost{repository}@{commit}"
    (folder / "pyproject.toml").write_text(text.replace("URL@COMMIT", pinned))
    return folder


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    ignored = shutil.ignore_patterns(".*", "runs", "__pycache__")
    shutil.copytree(ROOT, folder, ignore=ignored, dirs_exist_ok=True)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *command, cwd=folder)
    return folder


def try_plugins(python, command, repository):
    """A new package and the example one, beside the bare install, with no edit to gym-core."""
    run(command, "new", "My-Env")
    example = repository / "examples/caesar"
    install(python, "./My-Env", example, "pytest")
    checked = json.loads(run(command, "check", "My-Env", "caesar", "--json").stdout)
    assert {each["env"]: each["status"] for each in checked} == {
        "My-Env": "passed",
        "caesar": "passed",
    }
    assert "8 passed" in run(python, "-m", "pytest", "My-Env").stdout
    for name, config in (("My-Env", "My-Env/My-Env.yaml"), ("caesar", example / "caesar.yaml")):
        summary = json.loads(run(command, "train", config, "--json").stdout)
        assert summary["envs"][name]["high"] > 0
    assert all(
        step["reward"] == pytest.approx(2 * step["accuracy"] - 1)
        for step in events("runs/caesar-seed0", "step")
    )


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_the_installed_package_works_bare_and_trains_with_the_extra(source, repository, tmp_path):
    run(
        OTHER_PYTHON or sys.executable,
        "-m",
        "venv",
        "venv",
        *["--without-pip"] * (not OTHER_PYTHON),
    )
    python, command = (tmp_path / "venv/bin" / name for name in ("python", "gym-core"))
    target = dependent_project(repository)
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", repository)
        (target,) = tmp_path.glob("*.whl")
    install(python, target)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    assert (site / "gym_core/py.typed").exists()
    for name in ("torch", "environments", "curricula", "trainers", "configs", "tests"):
        assert not (site / name).exists()

    manual.follow("README", tmp_path, command.parent)
    line = json.loads(run(command, "sample", "sudoku", "--json").stdout)
    graded = run(
        command, "score", "-", "--json", input=json.dumps({**line, "response": line["reference"]})
    )
    assert json.loads(graded.stdout)["status"] == "correct"
    assert "gym-core[train] @ " in run(command, "train", "quickstart", code=2).stderr

    missing = run(command, "train", "verl_cpu", code=2).stderr
    assert "gym-core[verl] @ " in missing or site.parent.name not in ("python3.11", "python3.12")
    assert (site / "gym_core_verl/agents.yaml").exists()

    export = (command, "export", "sorting", "--out", "rows.parquet")
    missing = run(*export, code=2).stderr
    if source == "wheel":
        try_plugins(python, command, repository)
        missing = run(command, "sample", "mapf", code=2).stderr
    printed = shlex.split(missing[missing.index(str(python)) :])
    assert printed[1:4] == ["-m", "pip", "install"]
    install(printed[0], *printed[4:])
    if source == "wheel":
        assert "Agent 1" in run(command, "sample", "mapf", "-d", "3").stdout
        target.unlink()
        assert "install 'pyarrow>=16'" in run(*export, code=2).stderr
    else:
        run(*export)
    assert not (site / "torch").exists()

    if OTHER_PYTHON:
        missing = run(command, "train", "quickstart", code=2).stderr
        install(python, *shlex.split(missing[missing.index(str(python)) :].splitlines()[0])[4:])
    else:  # borrow this environment's torch and transformers rather than download them again
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = run(python, "-c", "import gym_core_local; print(gym_core_local.__file__)").stdout
    assert Path(where.strip()).is_relative_to(site)
    model = tiny_model.save(tmp_path / "tiny")
    changes = [f"model={model}", "trainer.steps=2", "eval.problems=3", "trainer.gpus=0"]
    run(command, "train", "quickstart", *(part for c in changes for part in ("--set", c)))
    steps = events("runs/quickstart-seed0", "step")
    assert steps[-3]["loss"] < steps[0]["loss"]
    assert [step["kind"] for step in steps[-3:]] == ["imitate", "reinforce", "reinforce"]
    assert Path("runs/quickstart-seed0/model/config.json").exists()
