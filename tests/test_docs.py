"""The docs' examples run, and their tables name every key."""

import re

import pytest
import yaml

from gym_core import plugins
from gym_core.config.plan import resolve
from gym_core.config.schema import Config, Eval, expand
from run_folders import ROOT, rehearse

PAGES = {path.stem: path.read_text() for path in ROOT.glob("docs/*.md")}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def test_the_api_example_runs(capsys):
    (code,) = blocks("commands", "python")
    exec(code, {})  # noqa: S102
    assert "Sort in ascending order" in capsys.readouterr().out


def test_the_example_plugin_trains(install):
    install("digit_sum", *blocks("plugins", "python"))
    assert rehearse(environments="digit_sum")["envs"]["digit_sum"]["high"] > 0


@pytest.mark.parametrize("text", [text for page in sorted(PAGES) for text in blocks(page, "yaml")])
def test_each_yaml_example_is_a_valid_config(text):
    base = {"environments": "sorting", "curriculum": "static", "trainer": "simulated"}
    assert resolve(expand(base | yaml.safe_load(text))).curricula


def test_every_plugin_and_key_is_documented():
    names = {*Config.model_fields, *Eval.model_fields}
    for spec in plugins.specs():
        plugin = plugins.load(spec)
        names |= {spec.name, *plugin.Settings.model_fields}
        names |= set(plugin.Params.model_fields) if spec.kind == "environment" else set()
    text = "\n".join(PAGES.values())
    assert {name for name in names if not re.search(rf"(`|## ){name}\b", text)} == set()
