"""Globs, suites, opt-ins and configs, and the shipped table behind them."""

import json
import re
import subprocess
import sys

import pytest

import gym_core
import tiny_model
from gym_core import InputError
from gym_core.config.source import open_source
from gym_core.plugins import registry
from gym_core_bridges.table import shipped
from run_folders import ROOT, events, read_lines, rehearse

ALL = ("failing", "executing")
SIZES = (1, 4, 16, 256, 400)


def spec(name):
    return registry.find("environment", name)


def test_every_upstream_environment_is_bridged_and_builds(rlve_path, caplog, monkeypatch):
    from reasoning_gym.factory import DATASETS

    source = (rlve_path / "Gym/environments/__init__.py").read_text()
    expected = {f"rlve/{name}" for name in re.findall(r'"(\w+)" *:', source)}
    expected |= {f"reasoning_gym/{name}" for name in DATASETS if name != "composite"}
    assert {*registry.match("rlve/*", ALL), *registry.match("reasoning_gym/*", ALL)} == expected
    monkeypatch.setenv("GYM_CORE_ALLOW", "failing,executing")
    assert len({gym_core.make(name).id for name in expected}) == 505
    assert not caplog.text


def test_naming_them_imports_no_upstream_code():
    code = (
        "import sys, gym_core\n"
        "gym_core.make('rlve/Integral'), gym_core.make('reasoning_gym/countdown')\n"
        "print({'reasoning_gym', 'sympy', 'numpy', 'torch'} & set(sys.modules))"
    )
    command = ["env", "GYM_CORE_ALLOW=executing", sys.executable, "-c", code]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_every_environment_has_been_through_check():
    assert [name for name in registry.match("*/*", ALL) if "untested" in spec(name).faults] == []


def test_a_glob_leaves_out_what_fails_unless_that_is_allowed():
    usual, failing = registry.match("rlve/*"), registry.match("rlve/*", ["failing"])
    assert "rlve/Multiplication" in usual
    assert set(failing) - set(usual) >= {"rlve/CRT"}  # adding up the prompt's numbers often wins
    assert "rlve/Integral" not in failing


def test_a_suggestion_does_not_depend_on_which_prefixes_were_used_before():
    registry.specs(prefixed=True)
    with pytest.raises(gym_core.InputError, match="did you mean 'sorting'"):
        registry.match("sortin")
    with pytest.raises(gym_core.InputError, match="did you mean 'rlve/Sorting'"):
        registry.match("rlve/Sortin")


def test_the_globs_give_at_least_420_environments_with_no_opt_in():
    assert sum(len(registry.match(glob)) for glob in ("*", "rlve/*", "reasoning_gym/*")) >= 420


def upstream_levels(entry, curriculum="sliding_window"):
    """Those that a curriculum starts on, and those of the held-out set."""
    config = {"environments": [entry], "curriculum": curriculum}
    with gym_core.session(config | {"eval": {"problems": 2, "levels": [0, 1]}}) as session:
        drawn = {request.problem.level for request in session.draw(4)}
        return min(drawn), [request.problem.level for request in session.held_out]


@pytest.mark.parametrize(
    "curriculum", ["sliding_window", "frontier", {"kind": "static", "levels": 0}]
)
def test_a_glob_starts_an_environment_on_its_sound_levels(curriculum):
    low, _ = spec("rlve/AdditionTable").sound_levels
    assert low > 0
    assert upstream_levels("rlve/AdditionTabl*", curriculum) == (low, [low, low + 1])


@pytest.mark.parametrize(
    "entry", ["rlve/AdditionTable", {"name": "rlve/AdditionTabl*", "allow": "failing"}]
)
def test_named_outright_or_allowed_to_fail_it_keeps_every_level(entry):
    assert upstream_levels(entry) == (0, [0, 1])


def test_a_suite_keeps_every_level():
    assert [registry.levels_in("rlve/set_16", name) for name in registry.match("rlve/set_16")] == [
        None
    ] * 16
    assert any(spec(name).sound_levels for name in registry.match("rlve/set_16"))


def test_the_sound_levels_reach_an_export_and_a_stored_config(cli):
    low, _ = spec("rlve/AdditionTable").sound_levels
    assert cli("export", "rlve/AdditionTabl*", "-n", 1, "--out", "rows.jsonl").code == 0
    assert json.loads(read_lines("rows.jsonl")[0]["params"]) == {"level": low}
    rehearse(
        environments="rlve/AdditionTabl*",
        eval={"problems": 1},
        trainer={"kind": "simulated", "steps": 1},
    )
    assert cli("train", "run/config.yaml", "--out", "run", "--set", "trainer.steps=2").code == 0
    assert min(line["problem"]["level"] for line in read_lines("run/rollouts.jsonl")) == low


def test_a_recorded_start_is_the_first_that_passes_the_check(cli):
    low, _ = spec("rlve/AdditionTable").sound_levels
    assert [cli("check", "rlve/AdditionTable", "-d", level).code for level in (low - 1, low)] == [
        1,
        0,
    ]


@pytest.mark.parametrize(
    "name",
    [f"rlve/{name}" for name in ("Integral", "Differentiate", "CountdownEqual", "CountdownClose")]
    + [
        f"reasoning_gym/{name}"
        for name in (
            *("countdown", "puzzle24", "simple_integration", "intermediate_integration"),
            *("polynomial_multiplication", "n_queens", "binary_matrix", "spiral_matrix"),
            "string_insertion",
        )
    ]
    + ["reasoning_core/inverse_math", "reasoning_core/sequential_induction"],
)
def test_a_verifier_that_runs_the_answer_is_refused_even_by_name(name):
    with pytest.raises(InputError, match="allow: executing"):
        gym_core.make(name)


@pytest.mark.parametrize(
    ("name", "wrong"), [("complex_arithmetic", "nan + nani"), ("game_of_life_halting", "maybe")]
)
def test_a_verifier_that_pays_wrong_answers_needs_the_opt_in_by_name(name, wrong, monkeypatch):
    with pytest.raises(InputError, match=r"pays wrong answers.*`allow: failing`"):
        gym_core.make(f"reasoning_gym/{name}")
    monkeypatch.setenv("GYM_CORE_ALLOW", "failing")
    allowed = gym_core.make(f"reasoning_gym/{name}")
    assert allowed.score(allowed.sample().problem, f"<answer>{wrong}</answer>").correct


def test_the_suites_are_nested_and_apart_from_the_held_out_environments():
    suites = [set(registry.match(f"rlve/set_{size}")) for size in SIZES]
    held_out = set(registry.match("rlve/held_out"))
    assert [len(suite) for suite in (*suites, held_out)] == [*SIZES, 50]
    assert suites[0] == {"rlve/Multiplication"}
    assert suites[0] < suites[1] < suites[2] < suites[3] < suites[4]
    assert not held_out & suites[3]


def test_the_scaling_configs_are_the_papers_recipe_with_each_suite():
    recipe = open_source("rlve_8gpu", {}).data
    for size in SIZES:
        config = open_source(f"rlve_scaling_{size}", {}).data
        assert config["environments"] == [{"name": f"rlve/set_{size}"}]
        assert config["eval"]["benchmark"] == "rlve/held_out/test"
        assert config | {"environments": 0, "eval": 0} == recipe | {"environments": 0, "eval": 0}


def test_a_glob_trains_with_each_curriculum():
    # Some of these have no reference.
    assert {spec(name).checked for name in registry.match("rlve/MinimumS*")} == {True, False}
    summary = rehearse(
        environments=["rlve/MinimumS*", "reasoning_gym/chain_sum"],
        curriculum=[
            {"kind": kind, "steps": 2} for kind in ("imitation", "static", "sliding_window")
        ],
        eval={"problems": 2},
        trainer={"kind": "simulated", "max_prompt_tokens": 4096},
    )
    assert [each["stage"] for each in events(kind="step")] == [0, 0, 1, 1, 2, 2]
    assert "reasoning_gym/chain_sum" in summary["envs"]


def test_a_sample_of_verdicts_agrees_with_upstreams_own():
    names = [
        *registry.match("rlve/set_16"),
        *("rlve/BucketSorting", "rlve/CountdownClose", "rlve/Knapsack", "rlve/Minesweeping"),
        *(f"reasoning_gym/{name}" for name in ("letter_jumble", "knights_knaves", "graph_color")),
    ]
    command = [sys.executable, ROOT / "benchmarks/bridge_agreement.py", *names]
    results = list(map(json.loads, subprocess.check_output(command).splitlines()))
    assert {each["env"]: each["differences"] for each in results} == {name: [] for name in names}
    assert sum(each["references"] for each in results) > 100
    assert sum(each["partial"] for each in results) > 30


def test_the_docs_give_the_shipped_tables_counts():
    page = (ROOT / "docs/bridges.md").read_text()
    table = shipped()
    gyms = [
        gym.environments.values() for gym in (table.rlve, table.reasoning_gym, table.reasoning_core)
    ]
    rows = {
        "fail": [sum(bool(each.faults) and not each.sound_levels for each in gym) for gym in gyms]
    }
    for fault in {fault for gym in gyms for each in gym for fault in each.faults}:
        rows[f"`{fault}`"] = [sum(fault in each.faults for each in gym) for gym in gyms]
    assert [
        row for row, (a, b, c) in rows.items() if f"| {row} | {a} | {b} | {c} |" not in page
    ] == []


def test_a_real_model_imitates_and_is_reinforced_on_a_glob(tmp_path):
    model = tiny_model.save(tmp_path / "model", max_position_embeddings=512)
    sizes = {"prompts": 2, "rollouts": 2, "max_prompt_tokens": 400, "max_response_tokens": 12}
    rehearse(
        model=model,
        environments=["rlve/Multiplic*", "reasoning_gym/chain_sum"],
        curriculum=[{"kind": "imitation", "batch": 2, "steps": 2}, {"kind": "sliding_window"}],
        eval={"problems": 2, "levels": 0},
        trainer={"kind": "local", "algorithm": "grpo", "steps": 2, **sizes},
    )
    steps = events(kind="step")
    assert [each["kind"] for each in steps] == ["imitate"] * 2 + ["reinforce"] * 2
    assert steps[0]["loss"] > 0
    assert steps[-1]["tokens"] > 0
