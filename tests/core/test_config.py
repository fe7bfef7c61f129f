from pathlib import Path

import pytest
import yaml

from gym_core import InputError
from gym_core.config.examples import examples
from gym_core.config.plan import resolve
from gym_core.config.source import open_source

CLEAN = """\
environments: [sorting]
curriculum:
  kind: sliding_window
  threshold: 0.8
trainer:
  kind: simulated
  steps: 10
  learning_rate: 0.01
"""


def load(text, overrides=None):
    Path("c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    source = open_source("c.yaml", overrides or {})
    with source.located():
        return resolve(source.data).config


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("0.01", "1e-2"),
        CLEAN.replace("0.8", "'0.8'"),
        CLEAN.replace("10", "010"),
        CLEAN.replace("sliding_window", "Sliding-Window"),
        CLEAN.replace("[sorting]", "sorting"),
        CLEAN.replace("[sorting]", "[{name: Sorting}]"),
        CLEAN.replace("[sorting]", "[sort*]"),
        CLEAN.replace("  threshold: 0.8", "  <<: {threshold: 0.8}"),
        CLEAN + "eval:\nreward: rlve\n",
        CLEAN + "  algorithm: DAPO\n",
    ],
)
def test_a_config_as_people_type_it_equals_the_clean_one(text):
    assert load(text) == load(CLEAN)


@pytest.mark.full
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "[sorting]",
            "[sortng]",
            "c.yaml:1: environments.0: unknown environment 'sortng'; did you mean 'sorting'?",
        ),
        (
            "sliding_window",
            "slide",
            "c.yaml:3: curriculum.kind: unknown curriculum 'slide'; did you mean 'sliding_window'?",
        ),
        (
            "simulated",
            "simulate",
            "c.yaml:6: trainer.kind: unknown trainer 'simulate'; did you mean 'simulated'?",
        ),
        (
            "threshold",
            "treshold",
            "c.yaml:4: curriculum.treshold: unknown key 'treshold'; did you mean 'threshold'?",
        ),
        (
            "environments",
            "enviroments",
            "c.yaml:1: enviroments: unknown key 'enviroments'; did you mean 'environments'?",
        ),
        (
            "steps: 10",
            "lora: {rnak: 2}",
            "c.yaml:7: trainer.lora.rnak: unknown key 'rnak'; did you mean 'rank'?",
        ),
        (
            "[sorting]",
            "[{name: sorting, params: {cont: 2}}]",
            "params.cont: unknown key 'cont'; did you mean 'count'?",
        ),
        (
            "[sorting]",
            "[{name: sorting, settings: {start: 1}}]",
            "settings.start: should be greater than or equal to 2, not 1",
        ),
        ("[sorting]", "[sorting, sorting]", "environments.1: the id 'sorting' is taken"),
        ("[sorting]", "[*]", "a glob that starts with * needs quotes"),
        ("0.8", "80", "c.yaml:4: curriculum.threshold: should be less than or equal to 1, not 80"),
        ("kind: sl", "kind:\xa0sl", "no-break space"),
        ("0.8", "0,8", "should be a valid number"),
        ("0.8", ".nan", "should be a valid number"),
        ("10", "yes", "trainer.steps: should be a number, not true"),
        ("  steps: 10", "\tsteps: 10", "c.yaml:7: found a tab"),
        ("steps: 10", "steps: 10\n  steps: 20", "c.yaml:8: the key 'steps' is already on line 7"),
        ("  kind: simulated\n", "", "trainer.kind: is required, as one of: local, simulated"),
        ("simulated", "local", "c.yaml: model: is required"),
        (
            "trainer:",
            "eval: {levels: 1:4}\ntrainer:",
            "eval.levels: should be one level, or a range",
        ),
        ("trainer:", "eval: {levels: [4, 1]}\ntrainer:", "the lowest level comes first: [1, 4]"),
        (
            "trainer:",
            "eval: {levels: [500, 600]}\ntrainer:",
            "eval.levels: sorting has levels 0 to",
        ),
        (
            "0.8",
            "!!python/object/apply:os.getcwd []",
            "c.yaml:4: could not determine a constructor",
        ),
        (CLEAN, "", "a config is keys with values"),
        (CLEAN, "a: &a [*a]", "nested more than 32 deep"),
        (CLEAN, "[" * 5000, "nested more than 32 deep"),
        (CLEAN, "#" * 4_000_001, "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_with_its_place_and_cause(old, new, message):
    with pytest.raises(InputError) as error:
        load(CLEAN.replace(old, new))
    assert message in str(error.value)


def test_an_alias_bomb_is_refused():
    layers = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    with pytest.raises(InputError, match="aliases expanded"):
        load("\n".join(["a0: &a0 [x]", *layers]))


def test_overrides_reach_into_blocks_lists_and_short_forms():
    overrides = {"curriculum.window": 2, "environments.0.settings.start": 5, "eval.every": 3}
    config = load(CLEAN, {**overrides, "trainer.lora.rank": 4})
    assert (config.curriculum[0]["window"], config.curriculum[0]["threshold"]) == (2, 0.8)
    assert config.environments[0].settings == {"start": 5}
    assert (config.eval.every, config.trainer["lora"]["rank"]) == (3, 4)


def test_an_override_changes_only_its_own_copy_of_an_alias():
    text = (
        "environments: sorting\ncurriculum: [&s {kind: static, steps: 1}, *s]\ntrainer: simulated"
    )
    assert [block["steps"] for block in load(text, {"curriculum.1.steps": 5}).curriculum] == [1, 5]
    with pytest.raises(InputError, match=r"as in curriculum\.0\.steps"):
        load(text, {"curriculum.steps": 5})


def test_a_fault_in_an_override_is_not_blamed_on_the_file():
    with pytest.raises(InputError, match=r"^trainer\.steps: should be greater"):
        load(CLEAN, {"trainer.steps": 0})


def test_evaluation_takes_a_trained_environments_settings_by_its_name():
    text = CLEAN.replace("[sorting]", "[{name: sorting, settings: {start: 2}}]")
    listed = load(text + "eval: {environments: [sorting, sudoku]}").eval.environments
    assert (listed[0].settings, listed[1].settings["unique"]) == ({"start": 2}, False)
    with pytest.raises(InputError, match="the id 'sorting' is taken"):
        load(text + "eval: {environments: [{name: sorting, settings: {start: 9}}]}")


# Those that need a checkout of RLVE are left to the bridge's tests.
@pytest.mark.full
@pytest.mark.parametrize(
    "name",
    [
        n
        for n in examples()
        if "rlve/" not in str(open_source(n, {}).data) and n != "early_alfworld"
    ],
)
def test_every_example_resolves_and_its_resolved_form_is_a_fixed_point(name):
    resolved = resolve(open_source(name, {}).data).config.model_dump(mode="json")
    assert load(yaml.safe_dump(resolved)).model_dump(mode="json") == resolved
