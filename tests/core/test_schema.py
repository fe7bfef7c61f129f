"""The JSON Schema for editors agrees with what gym-core itself takes and refuses."""

import json
import re
from functools import cache

import pytest
from jsonschema import Draft7Validator

from gym_core import InputError
from gym_core.config.examples import examples
from gym_core.config.json_schema import config_schema
from gym_core.config.plan import resolve
from gym_core.config.schema import expand
from gym_core.config.source import open_source
from gym_core.config.yaml_text import read_yaml
from run_folders import ROOT

BASE = {"environments": "sorting", "curriculum": "static", "trainer": "simulated"}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
generated = cache(config_schema)


def read(text):
    return read_yaml(text.encode(), "test").data


def needs_more(name):
    return "rlve/" in str(open_source(name, {}).data) or name == "early_alfworld"


def faults(data):
    return [error.message for error in Draft7Validator(generated()).iter_errors(data)]


def parts(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, dict | list):
            yield from parts(child)


@pytest.mark.full
def test_the_committed_schema_is_what_the_command_prints(cli):
    result = cli("schema")
    Draft7Validator.check_schema(json.loads(result.out))
    fresh = result.out == (ROOT / "docs/config.schema.json").read_text()
    assert fresh, "run: gym-core schema > docs/config.schema.json"


@pytest.mark.full
@pytest.mark.parametrize("name", examples())
def test_it_accepts_each_bundled_config_as_written_and_as_resolved(name):
    data = read(examples()[name].read_text())
    assert faults(data) == []
    if not needs_more(name):
        assert faults(resolve(open_source(name, {}).data).config.model_dump(mode="json")) == []


def test_a_block_may_be_partial_only_over_a_base():
    partial = {"trainer": {"steps": 5}, "eval": {"problems": None}}
    assert (len(faults(partial)), faults({"extends": "frontier", **partial})) == (2, [])
    assert faults({"extends": "frontier", "sead": 1})


def test_it_accepts_the_docs_examples_and_a_stored_config():
    texts = [t for p in PAGES for t in re.findall(r"```yaml\n(.*?)```", p.read_text(), re.DOTALL)]
    texts.append((ROOT / "tests/cases/run_format_1/config.yaml").read_text())
    assert len(texts) > 5
    assert {text: found for text in texts if (found := faults(read(text)))} == {}


@pytest.mark.parametrize(
    "text",
    [
        "curriculum: Sliding-Window",
        "curriculum: [imitation, {kind: Sliding-Window, start: 2}]",
        "curriculum: {kind: frontier, start: {sorting: 2}}",
        "curriculum: {kind: static, levels: 3}",
        "curriculum: {kind: static, mix: {level: 2}}",
        "{environments: mapf, curriculum: {kind: engineer, variant: V2, knobs: hole_ratio}}",
        "{environments: mapf, curriculum: {kind: engineer, variant: [F, guidelines]}}",
        "environments: {name: sudoku, settings: {mode: One-Shot}, params: , allow: Failing}",
        "environments: ['sort*', {name: Graph-Colouring}]",
        "{eval: , chat: , limits: , reward: rlve}",
        "eval: {levels: [1], environments: sudoku}",
        "trainer: {kind: simulated, lora: true, algorithm: GRPO, learning_rate: 1e-6}",
        "trainer: {kind: simulated, lora: {modules: q_proj}, tokens: 1e9}",
        "trainer: {kind: simulated, rollout: vllm}",
    ],
)
def test_both_take_the_short_forms(text):
    assert faults(BASE | read(text)) == []
    assert resolve(expand(BASE | read(text))).curricula


@pytest.mark.full
@pytest.mark.parametrize(
    "text",
    [
        "enviroments: sorting",
        "environments: []",
        "environments: {name: sorting, setings: {}}",
        "environments: [{name: Sorting, settings: {strt: 2}}]",
        "environments: [{name: sorting, params: {count: 0}}]",
        "environments: {name: sudoku, settings: {mode: both}}",
        "environments: {name: sorting, allow: everything}",
        "eval: {environments: {name: mapf, params: {sise: 4}}}",
        "eval: {levels: [0, 1001]}",
        "eval: {levels: [0, 1, 2]}",
        "eval: {problems: 0}",
        "limits: {memory_mb: 1}",
        "curriculum: {threshold: 0.5}",
        "curriculum: {kind: sliding_window, threshold: 90}",
        "curriculum: {kind: sliding_window, start: -1}",
        "curriculum: [static, {kind: Sliding-Window, treshold: 0.5}]",
        "curriculum: {kind: static, mix: [{weight: -1}]}",
        "reward: {kind: rlve, scale: 2}",
        "trainer: {kind: simulated, rollouts: 0}",
        "trainer: {kind: simulated, algorithm: ppo}",
        "trainer: {kind: simulated, steps: yes}",
        "trainer: {kind: simulated, lora: {rnak: 2}}",
        "{model: m, trainer: {kind: local, skill: 2}}",
    ],
)
def test_both_refuse_unknown_keys_and_values_out_of_range(text):
    assert faults(BASE | read(text))
    with pytest.raises(InputError):
        resolve(expand(BASE | read(text)))


def test_a_plugin_that_is_not_installed_may_have_any_keys():
    entry = {"name": "theirs", "settings": {"a": 1}, "params": {"b": 2}}
    block = {"kind": "theirs", "c": 3}
    blocks = dict.fromkeys(("curriculum", "reward", "trainer"), block)
    assert faults({"environments": [entry, "rlve/*"], **blocks}) == []


def test_a_plugin_file_adds_its_keys(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from pydantic import Field\n"
        "from gym_core import CurriculumSettings\n"
        "from gym_core_difficulty.static import Static\n"
        "class Mine(Static):\n"
        "    class Settings(CurriculumSettings):\n"
        "        pace: int = Field(1, le=5)\n"
    )
    validator = Draft7Validator(json.loads(cli("--plugin", "mine.py", "schema").out))
    valid = [validator.is_valid({"curriculum": {"kind": "mine", "pace": n}}) for n in (5, 6)]
    assert valid == [True, False]


def test_every_key_has_a_description():
    closed = [part for part in parts(generated()) if part.get("additionalProperties") is False]
    keys = [(key, form) for part in closed for key, form in part["properties"].items()]
    assert len(keys) > 300
    assert {key for key, form in keys if key != "kind" and not form.get("description")} == set()


def test_every_count_has_an_upper_limit():
    blocks = {k: v for k, v in generated()["definitions"].items() if k != "EnvironmentEntry"}
    counts = [p for p in parts([generated()["properties"], blocks]) if p.get("type") == "integer"]
    assert [
        p for p in counts if "minimum" in p and not {"maximum", "exclusiveMaximum"} & {*p}
    ] == []
