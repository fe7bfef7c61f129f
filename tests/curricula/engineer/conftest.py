import pytest

from gym_core.plugins import loader
from run_folders import ROOT


@pytest.fixture
def marked():
    loader.add_file(ROOT / "tests/marked.py")
    return "marked"
