"""`gym-core new`. tests/test_install.py installs what it writes with pip."""

import json
import subprocess
import sys
import tomllib
from itertools import combinations
from pathlib import Path

import pytest

import gym_core
from gym_core.plugins import registry
from gym_core.workers import pool
from run_folders import ROOT


@pytest.fixture
def new(cli, monkeypatch):
    """Write a package, and register it as its pyproject.toml says."""
    modules = set()

    def make(name):
        result = cli("new", name, "--json")
        assert result.code == 0, result.err
        package = json.loads(result.out)
        folder = Path(package["folder"]).resolve()
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        ((key, module),) = project["entry-points"]["gym_core"].items()
        info = folder / f"{module}-0.1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0.1.0\n")
        (info / "entry_points.txt").write_text(f"[gym_core]\n{key} = {module}\n")
        monkeypatch.syspath_prepend(folder)
        registry.claims.cache_clear()
        modules.update({module, f"{module}.environment"})
        return package

    yield make
    pool.close_pools()
    registry.claims.cache_clear()
    for module in modules:
        sys.modules.pop(module, None)


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["My-Env", "2048", "class", "None", "random", "rich", "a/b/c"])
def test_the_environment_has_the_name_as_typed_and_its_config_names_it(new, cli, name):
    package, last = new(name), name.rpartition("/")[2]
    assert package["env"] == last
    assert sorted(package["files"]) == sorted(
        str(path)
        for path in Path(name).rglob("*")
        if path.is_file() and "dist-info" not in str(path)
    )
    (line,) = cli("sample", last, "--json").lines
    assert line["env"] == last
    resolved = cli("train", package["config"], "--dry-run", "--json").lines[0]
    assert [entry["name"] for entry in resolved["config"]["environments"]] == [last]


@pytest.mark.parametrize("name", ["random", "rich", "gym-core"])
def test_it_hides_no_module_replaces_no_package_and_fetches_none(cli, name):
    package = json.loads(cli("new", name, "--json").out)
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == []
    assert project["name"] == package["distribution"] == f"gym-env-{name}"
    assert [path.parent.name for path in Path(name).glob("*/__init__.py")] == [package["module"]]
    assert package["module"].startswith("gym_env_")


def test_the_starter_accepts_just_the_pairs_that_add_up(new):
    new("pairs")
    environment = gym_core.make("pairs")
    for index in range(10):
        problem = environment.sample(index=index).problem
        for a, b in combinations(problem.numbers, 2):
            verdict = environment.score(problem, f"<answer>{a} {b}</answer>")
            assert verdict.status == ("correct" if a + b == problem.target else "wrong")


@pytest.mark.slow
def test_the_simulated_learner_climbs_it(new):
    summary = gym_core.train(new("pairs")["config"], quiet=True)
    assert summary["envs"]["pairs"]["high"] >= 2


@pytest.mark.full
def test_the_code_is_in_the_projects_own_style(cli):
    cli("new", "pairs")
    settings = ["--config", ROOT / "pyproject.toml", "--no-cache", "pairs"]
    # Imports are sorted for a project in which gym_core is another package.
    for command in (["check", "--ignore", "I"], ["format", "--check"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, *settings], check=True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Sorting", "'sorting' is taken"),
        ("my env", "as in my_env"),
        ("pairs.py", "as in pairs"),
        ("é", "ASCII letters"),
        ("a*", "ASCII letters"),
        ("_a", "as in a"),
        ("", "empty"),
        ("x" * 5000, "at most 40"),
        ("kept", "not an empty folder"),
        ("kept/notes", "not an empty folder"),
        ("kept/notes/inner", "cannot make"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_names_the_cause_and_touches_nothing(cli, name, cause):
    Path("kept").mkdir()
    Path("kept/notes").write_text("mine")
    before, result = everything(), cli("new", name)
    assert result.code == 2
    assert cause in result.err
    assert everything() == before


def test_a_module_that_is_already_installed_is_not_hidden(cli, monkeypatch, tmp_path):
    Path("gym_env_pairs.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert "would hide the installed module gym_env_pairs" in cli("new", "pairs").err


def test_an_empty_current_folder_gives_its_name(cli, monkeypatch):
    Path("pairs").mkdir()
    monkeypatch.chdir("pairs")
    assert json.loads(cli("new", ".", "--json").out)["env"] == "pairs"
    assert Path("pyproject.toml").exists()


def test_the_next_steps_give_pip_a_path_and_never_a_bare_name(cli):
    assert "pip install --editable ./pairs\n" in cli("new", "pairs/").out
    assert "pip install --editable './my work/pairs'\n" in cli("new", "my work/pairs").out
