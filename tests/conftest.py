import gc
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from gym_core.cli import lines
from gym_core.cli.app import main
from gym_core.plugins import importing, loader, registry
from gym_core.workers import pool

os.environ["HF_HUB_OFFLINE"] = "1"  # a dry run would otherwise ask the hub for its model's size
os.environ["GYM_CORE_PROGRESS_SECONDS"] = "inf"  # or stderr would depend on the machine's speed
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# `--small` does not even import these. Otherwise, their tests get the mark `full`.
NEED_THE_FULL_INSTALL = {
    Path(__file__).parent / name
    for name in (
        "environments/agents/test_web.py",
        "environments/bridges",
        "evaluation/test_real_server.py",
        "reporting/test_browser.py",
        "reporting/test_trackers.py",
        "test_install.py",
        "test_public_surface.py",
        "trainers/local",
        "trainers/test_trl.py",
    )
}


def pytest_addoption(parser):
    parser.addoption(
        "--small", action="store_true", help="leave out the files that need the full install"
    )


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("small") and collection_path in NEED_THE_FULL_INSTALL) or None


def pytest_itemcollected(item):
    if NEED_THE_FULL_INSTALL & {item.path, item.path.parent}:
        item.add_marker("full")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all of torch and transformers


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """xdist cannot send the lone surrogates that tests of hostile text log."""
    report = yield
    report.sections = [
        (name, text.encode(errors="replace").decode()) for name, text in report.sections
    ]
    return report


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(registry.PERMITS_VARIABLE, "")  # `--allow` sets it


@pytest.fixture(autouse=True, scope="session")
def with_an_empty_cache(tmp_path_factory):
    os.environ["GYM_CORE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def forget_plugin_files(request):
    yield
    if importing.imported or loader.unimported:
        loader.unimported.clear()
        registry.claims.cache_clear()
        if not request.node.get_closest_marker("keeps_workers"):
            pool.close_pools()
    while importing.imported:
        name, file = importing.imported.popitem()
        if not file.is_relative_to(Path(__file__).parent):
            sys.modules.pop(name, None)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `gym-core` in this process."""

    def run(*args):
        capsys.readouterr()
        lines._make.cache_clear()  # a real command starts with no environment of an earlier one
        monkeypatch.setattr(sys, "argv", ["gym-core", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a one-module package with a `gym_core` entry point, as pip would lay it out."""
    site, names = tmp_path / "site", []
    site.mkdir()

    def add(name, source):
        (site / f"{name}.py").write_text(source)
        info = site / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[gym_core]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(site)
        registry.claims.cache_clear()
        names.append(name)

    yield add
    pool.close_pools()
    registry.claims.cache_clear()
    for name in names:
        sys.modules.pop(name, None)
