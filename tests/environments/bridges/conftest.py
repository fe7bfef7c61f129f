import os
import shutil
from pathlib import Path

import pytest

from run_folders import ROOT

VARIABLE = "GYM_CORE_RLVE_PATH"
COPY = ROOT / ".venv/rlve"  # see tests/rlve-requirement.txt


@pytest.fixture(autouse=True)
def rlve_path(monkeypatch):
    if not (COPY / "Gym").is_dir():
        pytest.fail(f"RLVE is not in {COPY}; `make test-slow` installs it")
    monkeypatch.setenv(VARIABLE, str(COPY))
    return COPY


@pytest.fixture
def own_checkout(tmp_path, monkeypatch):
    """A checkout that a test may add to, and whose Sorting it may patch."""
    root = tmp_path / "RLVE"
    shutil.copytree(COPY / "Gym", root / "Gym", copy_function=os.symlink)
    monkeypatch.setenv(VARIABLE, str(root))
    return root


@pytest.fixture
def patch_sorting(own_checkout, monkeypatch):
    """Add code, which sees the class as `Sorting`, to the end of that environment's file."""
    monkeypatch.setenv("GYM_CORE_ALLOW", "executing")  # which changed code needs

    def patch(code):
        file = Path(own_checkout, "Gym/environments/sorting/environment.py")
        source = file.read_text()
        file.unlink()
        file.write_text(f"{source}\nSorting = Sorting_Environment\n{code}\n")

    return patch
