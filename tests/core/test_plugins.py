import subprocess
import sys
from pathlib import Path

import pytest

import gym_core
from gym_core import InputError
from gym_core.plugins import loader, registry
from run_folders import events, read_lines, rehearse

HOOK = """
from gym_core import PluginSpec, hookimpl

@hookimpl
def gym_core_plugins():
    return [PluginSpec({})]
"""

FLAKY = """
from gym_core_math.multiplication import Multiplication

class Flaky(Multiplication):
    def verify(self, problem, answer):
        if problem.left % 2:
            raise KeyError("odd")
        return super().verify(problem, answer)
""" + HOOK.format('"flaky", "environment", "stranger:Flaky", ""')

COUNTING = """
from gym_core import Reward

class Counting(Reward):
    def value(self, rollout, state):
        return state or 0
    def update(self, state, groups):
        return (state or 0) + len(groups)
""" + HOOK.format('"counting", "reward", "stranger:Counting", ""')

ROUNDS = """
from gym_core import Curriculum, Reinforce, Task

class Rounds(Curriculum):
    def next_stage(self, context):
        if context.round == 3:
            return None
        groups = context.evaluate([Task("sorting", 0), Task("sorting", 30)])
        note = context.folder / f"round-{context.round}"
        note.write_text(str([group.rollouts[0].correct for group in groups]))
        self.state["level"] = context.round
        return Reinforce(2)
    def sample(self, rng):
        return Task("sorting", self.state["level"])
""" + HOOK.format('"rounds", "curriculum", "stranger:Rounds", ""')


def test_listing_imports_no_plugin_code_and_no_torch():
    code = (
        "import sys; from gym_core.plugins import registry; registry.specs(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gym_core_local" in modules
    assert [name for name in modules if name.startswith("gym_core_") and "." in name] == []
    assert "torch" not in modules


@pytest.mark.parametrize(
    "source",
    [
        "raise RuntimeError('broken')",
        "",
        HOOK.format('"x", "environment", "stranger:X", "", api=2'),
        HOOK.format('"x", "enviroment", "stranger:X", ""'),
    ],
)
def test_a_broken_plugin_warns_and_the_rest_work(install, caplog, source):
    install("stranger", source)
    assert gym_core.make("sorting").id == "sorting"
    assert "skipped the plugin stranger" in caplog.text


def test_two_plugins_with_one_name_are_an_error_that_names_both(install):
    for package in ("stranger", "another"):
        install(package, HOOK.format(f'"sorting", "environment", "{package}:X", ""'))
    with pytest.raises(InputError, match=r"both (stranger and another|another and stranger)"):
        gym_core.make("sorting")


@pytest.mark.parametrize(("kind", "name"), [("environment", "sorting"), ("reward", "rlve")])
def test_a_users_plugin_replaces_a_built_in_one_with_a_notice(install, kind, name, caplog):
    install("stranger", HOOK.format(f'"{name}", "{kind}", "stranger:X", ""'))
    assert registry.find(kind, name).target == "stranger:X"
    assert [spec.target for spec in registry.specs() if spec.name == name] == ["stranger:X"]
    assert f"{name!r} of stranger replaces the built-in one" in caplog.text


def test_a_files_reward_may_have_the_name_of_a_later_built_in_one():
    source = "import gym_core\nclass Correct(gym_core.Reward):\n    pass\n"
    Path("own_reward.py").write_text(source)
    loader.add_file(Path("own_reward.py"))
    assert registry.find("reward", "correct").target == "own_reward:Correct"


def test_a_missing_extra_gives_the_line_that_installs_it(install):
    install("stranger", HOOK.format('"x", "environment", "absent:X", "", extra="stranger[big]"'))
    with pytest.raises(InputError, match=r"needs absent: .* -m pip install 'stranger\[big\]'"):
        gym_core.make("x")


def test_a_star_never_crosses_a_slash(install):
    install("stranger", HOOK.format('"set/sorting", "environment", "stranger:X", ""'))
    assert registry.match("s*orting") == ["sorting"]
    assert registry.match("set/*") == ["set/sorting"]


@pytest.mark.slow
def test_a_verifiers_failure_is_logged_and_kept_from_the_update(install, caplog, cli):
    install("stranger", FLAKY)
    trainer = {"kind": "simulated", "algorithm": "grpo", "steps": 6, "skill": 0, "learning_rate": 0}
    rehearse(environments=["flaky"], trainer=trainer, limits={"error_share": 1})
    steps = events(kind="step")
    assert sum(step["errors"] for step in steps) > 10
    for step in steps:
        assert step["trained_groups"] == 8 - step["errors"]
        assert sum(step["statuses"].values()) == 8 * (8 - step["errors"])
    assert "KeyError: 'odd'" in caplog.text
    assert all(line["problem"]["left"] % 2 for line in read_lines("run/errors.jsonl"))
    assert {line["status"] for line in cli("score", "run/errors.jsonl", "--json").lines} == {
        "error"
    }


@pytest.mark.slow
def test_a_curriculum_never_sees_a_group_whose_verifier_failed(install, monkeypatch):
    install("stranger", FLAKY)
    seen = []
    monkeypatch.setattr("gym_core.Curriculum.observe", lambda _, group: seen.append(group))
    rehearse(environments=["flaky"], curriculum="static", limits={"error_share": 1})
    assert len(seen) == sum(step["groups"] - step["errors"] for step in events(kind="step"))
    assert not any(group.failed for group in seen)


def test_a_rewards_state_moves_once_a_step_and_survives_resume(install):
    install("stranger", COUNTING)
    for steps in (2, 4):
        trainer = {"kind": "simulated", "algorithm": "grpo", "prompts": 3, "steps": steps}
        rehearse(reward="counting", trainer=trainer)
    assert [step["reward"] for step in events(kind="step")] == [0, 3, 6, 9]


def test_a_curriculum_may_run_several_stages_and_keep_files(install, tmp_path):
    install("stranger", ROUNDS)
    rehearse(curriculum="rounds", trainer={"kind": "simulated", "skill": 15})
    drawn = [(step["stage"], *step["levels"]["sorting"]) for step in events(kind="step")]
    assert drawn == [(0, "0"), (0, "0"), (1, "1"), (1, "1"), (2, "2"), (2, "2")]
    kept = sorted(tmp_path.glob("run/checkpoint/step-000006/curriculum/*"))
    assert [note.read_text() for note in kept] == ["[True, False]"] * 3


LOCAL_FILE = """
from gym_core import Reward
from gym_core_algorithms.sorting import Sorting

class MySorting(Sorting):
    '''Sorting again.'''

class Flat(Reward):
    def value(self, rollout, state):
        return 0.125
"""


@pytest.fixture
def plugin_file(tmp_path):
    def write(source, name="mine"):
        (tmp_path / "study").mkdir(exist_ok=True)
        (path := tmp_path / f"study/{name}.py").write_text(source)
        return path

    yield write
    sys.modules.pop("mine", None)


@pytest.mark.slow
def test_a_config_names_a_file_beside_it_whose_classes_become_plugins(cli, plugin_file):
    config = plugin_file(LOCAL_FILE).with_name("run.yaml")
    config.write_text(
        "plugins: mine.py\nenvironments: my_sorting\ncurriculum: static\nreward: flat\n"
        "trainer: {kind: simulated, steps: 1}\n"
    )
    assert cli("train", config, "--out", "run").code == 0
    assert events("run", "step")[0]["reward"] == 0.125
    assert cli("train", "run/config.yaml", "--out", "run", "--set", "trainer.steps=2").code == 0
    assert len(events("run", "step")) == 2


def test_any_command_takes_a_plugin_file(cli, plugin_file):
    (listed,) = cli("--plugin", plugin_file(LOCAL_FILE), "list", "--json").lines
    summaries = {spec["name"]: spec["summary"] for spec in listed}
    assert summaries["my_sorting"] == "Sorting again."


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("mine", "x = 1\n1 / 0\n", "mine.py:2 raised ZeroDivisionError"),
        ("mine", "x = 1\n", "defines no environment"),
        ("json", LOCAL_FILE, "would hide the module 'json'"),
        ("my-env", LOCAL_FILE, "is not a Python module"),
    ],
)
def test_a_bad_plugin_file_is_bad_input(cli, plugin_file, name, source, message):
    result = cli("--plugin", plugin_file(source, name), "list")
    assert result.code == 2
    assert message in result.err
