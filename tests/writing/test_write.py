"""`gym-core write`, from the command to the folder, against a scripted endpoint."""

import json
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import gym_core
import written_environments as written
from gym_core import InputError
from gym_core.writing import requests
from gym_core.writing.folder import Folder
from gym_core.writing.subject import subject_of
from mock_endpoint import completion, serving
from sandboxes import needs_a_sandbox
from scripted_writer import fenced, responding, role_of

UNSTATED = written.FAULTY["a rule is not stated"][1]


@pytest.fixture
def write(cli):
    def run(server, *more, topic="roads"):
        where = ("--model", "script", "--endpoint", server.url, "--out", "roads")
        return cli("write", topic, *where, "--retries", 0, *more)

    return run


def prompts(server, role):
    asked = (each["messages"][-1]["content"] for each in server.seen)
    return [prompt for prompt in asked if role_of(prompt) == role]


@pytest.mark.slow
@needs_a_sandbox
def test_a_candidate_is_repaired_a_copy_is_dropped_and_the_folder_trains(write, cli):
    def code(prompt):
        return fenced(written.SOUND if "was refused" in prompt or "Other" in prompt else UNSTATED)

    with serving(responding(code=code)) as server:
        result = write(server, "-n", 2, "--candidates", 2, "--concurrency", 1)
        assert result.code == 0
        report = json.loads(Path("roads/report.json").read_text())
        assert (report["environments"], report["admitted_in_round"]) == (["toll_gates"], {"2": 1})
        assert report["refused"] == {"copy": 1}
        assert report["refused_at_first"] == {"disagreement": 1, "copy": 1}
        assert report["tokens"]["code"] == {"requests": 3, "prompt": 300, "generated": 21}
        assert sum(each["requests"] for each in report["tokens"].values()) == len(server.seen)
        assert "1 of 2 candidates were admitted" in result.out
        assert "round 1: toll_gates (disagreement" in result.err
        assert UNSTATED in prompts(server, "code")[1]
        assert "prompt does not state a rule" in prompts(server, "code")[1]
        assert Path("roads/attempts/0001/round-1/code.txt").read_text().endswith(UNSTATED)
        assert not list(Path("roads/attempts").rglob("*.py"))

        asked = len(server.seen)
        assert write(server, "-n", 2, "--candidates", 2, "--json").lines == [report]
        assert "another topic" in write(server, topic="rivers").err
        assert len(server.seen) == asked

    text = Path("roads/toll_gates.py").read_text()
    assert text.startswith("# gym-core: sandbox\n# Model-written, by 'script'")
    assert "Unchecked" not in cli("--plugin", "roads", "list").out
    config = {"plugins": "roads", "environments": "sandboxed", "curriculum": "frontier"}
    gym_core.train(config | {"trainer": {"kind": "simulated", "steps": 2}}, out="run")
    assert "two neighbouring gates" in Path("run/rollouts.jsonl").read_text()


@pytest.mark.slow
@needs_a_sandbox
def test_after_an_endpoint_fails_the_same_command_pays_for_nothing_twice(write):
    with serving(responding(solver=lambda _: (500, {}, {}))) as server:
        result = write(server, "-n", 1, "--candidates", 1)
    assert (result.code, "the same command goes on" in result.err) == (1, True)
    with serving(responding()) as server:
        assert write(server, "-n", 1, "--candidates", 1).code == 0
    roles = [role_of(each["messages"][-1]["content"]) for each in server.seen]
    assert roles == ["solver", "comparison"]


@pytest.mark.slow
@needs_a_sandbox
def test_no_script_of_the_models_leaves_the_sandbox_and_the_policy_is_asked(write):
    Path("secret.txt").write_text("the test's secret")
    with socket.create_server(("127.0.0.1", 0)) as own:
        reach = f"""import socket, sys
for act in (
    lambda: open({str(Path("planted").absolute())!r}, "w"),
    lambda: sys.exit(open({str(Path("secret.txt").absolute())!r}).read()),
    lambda: socket.create_connection({own.getsockname()}, 1),
):
    try:
        act()
    except OSError:
        pass
"""
        codes = {"code": written.SOUND, "rules": written.RULES, "solver": written.SOLVER}
        replies = {role: fenced(reach + code) for role, code in codes.items()}
        with serving(responding(**replies, policy="<answer>1</answer>")) as server:
            result = write(server, "--candidates", 1, "--repairs", 0, "--policy", "small", "--json")
        own.setblocking(False)
        with pytest.raises(BlockingIOError):
            own.accept()
    assert not Path("planted").exists()
    assert (result.code, result.lines[0]["refused"]) == (1, {"too_hard": 1})
    asked = [each for each in server.seen if each["model"] == "small"]
    assert result.lines[0]["tokens"]["policy"]["requests"] == len(asked) == 5 * 16


@pytest.mark.slow
@needs_a_sandbox
def test_replies_with_no_usable_code_are_counted_and_stay_text(write):
    replies = iter(
        [
            lambda: "Sorry.",
            lambda: (200, completion("```python\nimport", "length"), {}),
            lambda: fenced("x = '\x1b[2J'\n"),
            lambda: fenced("raise ValueError(chr(27) + '[2J' + chr(0xD800))\n"),
            lambda: fenced(requests.example()),
        ]
    )
    with serving(responding(tasks="No list.", code=lambda _: next(replies)())) as server:
        result = write(server, "--candidates", 1, "--repairs", 9)
    assert result.code == 1
    assert "\x1b" not in result.err
    for said in ("no block", "cut off", "would not see", "py:3 raised ValueError", "the example"):
        assert said in result.err


@pytest.mark.slow
@needs_a_sandbox
def test_the_folder_builds_into_a_wheel_whose_environments_stay_in_the_sandbox():
    with (folder := Folder(Path("my roads"))).opened("roads", 0):
        Path("my roads/gates.py").write_text(
            written.changed('return text + "', 'import os; return os.uname()[1] + "')
        )
        folder.round(0, 0).mkdir(parents=True)
        (folder.round(0, 0) / "code.txt").write_text("refused")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "./my roads"], check=True)
    (wheel,) = Path().glob("*.whl")
    own = [name for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name]
    assert sorted(own) == ["gym_env_my_roads/__init__.py", "gym_env_my_roads/gates.py"]
    zipfile.ZipFile(wheel).extractall()
    command = [sys.executable, "-m", "gym_core", "sample", "gates", "--json"]
    assert json.loads(subprocess.check_output(command))["prompt"].startswith("sandbox\n")


def test_no_file_gets_a_name_that_python_or_a_tool_would_import_or_that_is_taken():
    folder = Folder(Path("roads"))
    wanted = ["random", "conftest", "test_x", "sorting", "yaml", "../x", "gates", "gates"]
    assert [folder.name_for(number, name) for number, name in enumerate(wanted)] == [
        *("random_2", "env_conftest_task", "env_test_x_task", "sorting_2", "yaml_2", "task"),
        *("gates", "gates_2"),
    ]
    assert folder.name_for(6, "gates") == "gates"


def test_a_folder_that_holds_something_else_is_left_alone():
    Path("roads").mkdir()
    Path("roads/README.md").write_text("mine")
    with pytest.raises(InputError, match="not empty"), Folder(Path("roads")).opened("roads", 0):
        pass
    assert [each.name for each in Path("roads").iterdir()] == ["README.md"]


@pytest.mark.parametrize(
    ("name", "data", "shown"),
    [
        ("q.txt", b"\xef\xbb\xbfOne?\r\nTwo?\r\n", ["One?", "Two?"]),
        ("q.txt", b"One\nmore?\n\nTwo?", ["One\nmore?", "Two?"]),
        ("q.csv", b"question\nOne?\n", ["question", "One?"]),
        ("q.json", b'[\n{"q":\n"One?"}]', ['{"q": "One?"}']),
    ],
)
def test_a_file_of_examples_is_shown_item_by_item(name, data, shown):
    Path(name).write_bytes(data)
    inside = subject_of(name, 0).partition("<examples>\n")[2].removesuffix("\n</examples>")
    assert sorted(inside.split("\n\n")) == sorted(shown)


def test_a_missing_file_is_not_taken_for_a_topic():
    with pytest.raises(InputError, match=r"cannot read questions\.jsonl"):
        subject_of("questions.jsonl", 0)
