import pytest

from gym_core import plugins
from run_folders import ROOT


@pytest.fixture
def marked():
    plugins.add_file(ROOT / "tests/marked.py")
    return "marked"
