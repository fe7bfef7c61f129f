"""docs/gallery.md says what the code does."""

import runpy
from types import SimpleNamespace

import gym_core
from gym_core.plugins import registry
from run_folders import ROOT

gallery = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/gallery.py")))


def test_the_page_is_not_stale():
    fresh = gallery.PAGE.read_text(encoding="utf-8") == gallery.page()
    assert fresh, "run: python docs/gallery.py"


def test_an_entry_has_the_bounds_the_ladder_and_the_first_sample():
    text = "\n".join(gallery.entry(registry.find("environment", "sorting")))
    sample = gym_core.make("sorting").sample()
    assert "Levels 0 to 102." in text
    assert "| `count` | integer, ≥ 1, ≤ 150,000 | 3 | 4 | 7 |" in text
    assert "| `start` | integer, ≥ 2, ≤ 150,000 | 3 | How many numbers level 0 has. |" in text
    assert f"```text\n{sample.prompt}\n```" in text
    assert sample.reference in text


def test_a_strangers_environment_stays_out(install):
    install(
        "stranger",
        "from gym_core import PluginSpec, hookimpl\n"
        "@hookimpl\n"
        "def gym_core_plugins():\n"
        "    return [PluginSpec('strange', 'environment', 'stranger:Strange', 'Odd.')]\n",
    )
    assert registry.find("environment", "strange")
    names = [spec.name for spec in gallery.native()]
    assert "sorting" in names
    assert "strange" not in names


def test_mathematics_in_a_docstring_is_not_read_as_markdown():
    assert gallery.escaped("a*b*c <d, `x*y`") == r"a\*b\*c \<d, `x*y`"
    assert gallery.table(["h"], [["|x|"]]).endswith(r"| \|x\| |")
