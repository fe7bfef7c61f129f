"""`extends`: what is merged, where errors point, and what paths are relative to."""

from pathlib import Path

import pytest
import yaml

import gym_core
from gym_core import InputError
from gym_core.config.plan import resolve
from gym_core.config.source import open_source

BASE = """\
environments: {name: sorting, settings: {start: 2}}
curriculum:
  kind: sliding_window
  threshold: 0.8
eval: {every: 0, problems: 4, levels: [0, 1]}
trainer:
  kind: simulated
  steps: 2
"""
MERGED = {
    "environments": [{"name": "sorting", "settings": {"start": 2}}],
    "curriculum": [{"kind": "sliding_window", "threshold": 0.8}],
    "eval": {"every": 0, "problems": 4, "levels": [0, 1]},
    "trainer": {"kind": "simulated", "steps": 2},
}


def write(own, base=BASE):
    Path("shared").mkdir(exist_ok=True)
    Path("shared/base.yaml").write_text(base)
    Path("c.yaml").write_text(f"extends: shared/base.yaml\n{own}")
    return "c.yaml"


def error_of(config, overrides=None):
    def load():
        source = open_source(config, overrides or {})
        with source.located():
            resolve(source.data)

    with pytest.raises(InputError) as raised:
        load()
    return str(raised.value)


@pytest.mark.parametrize(
    ("own", "changed"),
    [
        ("", {}),
        ("seed: 3", {"seed": 3}),
        ("eval: {levels: [2], problems: null}", {"eval": {"every": 0, "levels": [2]}}),
        ("trainer: {kind: local}", {"trainer": {"kind": "local", "steps": 2}}),
        ("trainer: local", {"trainer": {"kind": "local"}}),
        ("environments: {name: sudoku}", {"environments": [{"name": "sudoku"}]}),
        ("curriculum: {kind: static}", {"curriculum": [{"kind": "static"}]}),
        (
            "curriculum: {kind: Sliding-Window, window: 2}",
            {"curriculum": [{"kind": "Sliding-Window", "threshold": 0.8, "window": 2}]},
        ),
    ],
)
def test_mappings_are_merged_and_all_else_is_replaced(own, changed):
    assert open_source(write(own), {}).data == MERGED | changed


def test_a_chain_may_end_in_a_bundled_example_whose_block_is_a_name():
    config = write("curriculum: {steps: 7}", base="extends: frontier\nseed: 5")
    data = open_source(config, {"trainer.steps": 9}).data
    assert data["curriculum"] == [{"kind": "frontier", "steps": 7}]
    assert (data["seed"], data["trainer"]["steps"], data["trainer"]["prompts"]) == (5, 9, 16)


@pytest.mark.parametrize(
    ("own", "base", "start"),
    [
        ("trainer:\n  prompts: 0", BASE, "c.yaml:3: trainer.prompts:"),
        ("trainer:\n  prompts: 2", BASE + "  rollouts: 0", "shared/base.yaml:9: trainer.rollouts:"),
        ("\ncurriculum: {kind: nothing}", BASE, "c.yaml:3: curriculum.kind:"),
        ("\ntrainer: nothing", BASE, "c.yaml:3: trainer.kind:"),
        ("", BASE + "\tseed: 1", "shared/base.yaml:9: found a tab"),
        ("", "extends: gone.yaml", "shared/base.yaml:1: extends: there is no config file shared/g"),
        ("", "extends: [a, b]", "shared/base.yaml:1: extends: should name one"),
        ("", "extends: ../c.yaml", "shared/base.yaml:1: extends: goes in a circle: c.yaml extends"),
        ("", "rehearsal: true", "shared/base.yaml is a rehearsal's"),
    ],
)
def test_an_error_names_the_file_and_line_that_have_the_fault(own, base, start):
    assert error_of(write(own, base)).startswith(start)


def test_it_is_refused_as_an_override_and_suggested_for_a_slip():
    assert "cannot be an override" in error_of("frontier", {"extends": "static"})
    assert "did you mean 'extends'?" in error_of({**MERGED, "extend": "static"})


def test_a_path_is_relative_to_the_file_that_has_it():
    config = write(
        "chat: {system: hello}\neval: {benchmarks: {name: dataset, settings: {path: q.csv}}}",
        base="plugins: p.py\nchat: {template: t.jinja}\n"
        "environments: {name: dataset, settings: {path: q.csv}}",
    )
    for folder in (".", "shared"):
        Path(folder, "q.csv").touch()
    data = open_source(Path(config).absolute(), {}).data
    here = Path.cwd()
    assert data["plugins"] == [str(here / "shared/p.py")]
    assert data["chat"] == {"system": "hello", "template": str(here / "shared/t.jinja")}
    assert data["environments"][0]["settings"]["path"] == str(here / "shared/q.csv")
    assert data["eval"]["benchmarks"][0]["settings"]["path"] == str(here / "q.csv")


def test_a_run_stores_the_whole_config_which_can_be_extended_in_turn():
    gym_core.train(write("seed: 3"), out="run", quiet=True)
    Path("shared/base.yaml").unlink()
    stored = yaml.safe_load(Path("run/config.yaml").read_text())
    assert "extends" not in stored
    assert (stored["seed"], stored["curriculum"][0]["threshold"]) == (3, 0.8)
    longer = {"extends": "run/config.yaml", "trainer": {"steps": 3}}
    assert gym_core.train(longer, out="run", quiet=True)["steps"] == 3
