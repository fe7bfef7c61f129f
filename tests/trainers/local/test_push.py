"""`gym-core export --push`, through the real huggingface_hub, to a mock on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants

import gym_core
import mock_hub
from mock_hub import Repo


@pytest.fixture(scope="module")
def trained(model, tmp_path_factory):
    trainer = {"kind": "local", "gpus": 0, "keep": 2, "save_every": 1, "learning_rate": 0.01}
    config = {"model": model, "environments": "sorting", "eval": {"problems": 1, "levels": 0}}
    config |= {"trainer": {**trainer, "max_response_tokens": 2}}
    config |= {"curriculum": {"kind": "imitation", "steps": 2, "batch": 1}}
    gym_core.train(config, out=(folder := tmp_path_factory.mktemp("run")), quiet=True)
    return folder


@pytest.fixture
def run(trained):
    return Path(shutil.copytree(trained, "run"))


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    def only_loopback(host, *args, resolve=socket.getaddrinfo, **kwargs):
        assert host == "127.0.0.1"
        return resolve(host, *args, **kwargs)

    with mock_hub.serving() as server:
        variables = {"HF_ENDPOINT": server.url, "HF_TOKEN": mock_hub.TOKEN, "HF_HOME": tmp_path}
        variables |= {"HF_HUB_OFFLINE": 0, "HF_HUB_DISABLE_XET": 1, "HF_HUB_DISABLE_TELEMETRY": 1}
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        # The library read its variables when it was imported.
        read = {"ENDPOINT": server.url, "HF_TOKEN_PATH": str(tmp_path / "token")}
        read |= {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_XET": True}
        for name, value in {**read, "HF_HUB_DISABLE_TELEMETRY": True}.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
        yield server


def contents(folder):
    """Without the record of what was trained on, which stays at home."""
    own = (path for path in Path(folder).iterdir() if path.name != "gym_core_trained.json")
    return {path.name: path.read_bytes() for path in own}


@pytest.mark.slow
def test_a_finished_runs_model_goes_to_a_private_repository_at_hf_endpoint(run, hub):
    command = [sys.executable, "-m", "gym_core", "export", "run", "--push", "me/sorter"]
    done = subprocess.run(command, env=os.environ, capture_output=True, text=True)
    assert done.stdout == f"pushed to {hub.url}/me/sorter, private\n", done.stderr
    assert hub.repos == {"me/sorter": Repo(private=True, files=contents(run / "model"))}


def test_a_checkpoint_is_pushed_as_it_is_exported_and_leaves_nothing_behind(cli, run, hub):
    before = set(Path().rglob("*"))
    assert cli("export", "run@1", "--push=me/a").code == 0
    assert set(Path().rglob("*")) == before
    (result,) = cli("export", "run@1", "--push=me/b", "--out=kept", "--public", "--json").lines
    assert (result["out"], result["step"], result["private"]) == ("kept", 1, False)
    assert hub.repos == {
        "me/a": Repo(True, contents("kept")),
        "me/b": Repo(False, contents("kept")),
    }
    assert contents("kept")["model.safetensors"] != contents(run / "model")["model.safetensors"]


def test_of_a_folder_only_the_models_files_are_pushed(cli, run, hub):
    own = contents(run / "model")
    for name in (".env", "notes.txt", "credentials.json"):
        (run / "model" / name).write_text("secret")
    assert cli("export", "run/model", "--push=me/a").code == 0
    assert hub.repos["me/a"].files == own


def test_a_public_repository_takes_no_model_unless_that_is_asked_for(cli, run, hub):
    hub.repos["me/a"] = Repo(private=False)
    result = cli("export", "run", "--push=me/a")
    assert (result.code, "is public; give --public" in result.err) == (2, True)
    assert {method for method, _ in hub.seen} == {"GET"}
    assert cli("export", "run", "--push=me/a", "--public").code == 0


def test_an_earlier_model_is_replaced_whole_and_only_with_overwrite(cli, run, hub):
    earlier = {"config.json": b"{}", "model-00001-of-00002.safetensors": b"", "README.md": b"Mine"}
    hub.repos["me/a"] = Repo(True, dict(earlier))
    assert "give --overwrite" in cli("export", "run", "--push=me/a").err
    assert hub.repos["me/a"].files == earlier
    assert cli("export", "run", "--push=me/a", "--overwrite").code == 0
    assert hub.repos["me/a"].files == {**contents(run / "model"), "README.md": b"Mine"}


@pytest.mark.parametrize("name", ["run", "run@1", "run/model", "copy"])
def test_a_rehearsal_is_refused(cli, run, hub, name):
    with (run / "config.yaml").open("a") as file:
        file.write("rehearsal: true\n")
    config = Path(shutil.copytree(run / "model", "copy"), "config.json")
    config.write_text(json.dumps({**json.loads(config.read_text()), "gym_core_stand_in": True}))
    result = cli("export", name, "--push=me/a")
    assert (result.code, "rehearsal" in result.err, hub.repos) == (2, True, {})


@pytest.mark.parametrize(
    ("arguments", "token", "code", "cause"),
    [
        ("run --push=me/a", "", 2, "set HF_TOKEN"),
        ("run --push=me/a", "hf_wrong", 1, "Invalid credentials"),
        ("run --push=sorter", mock_hub.TOKEN, 2, "USER/NAME"),
        ("run --push=", mock_hub.TOKEN, 2, "USER/NAME"),
        ("run/evals --push=me/a", mock_hub.TOKEN, 2, "holds no model"),
        ("sorting --push=me/a", mock_hub.TOKEN, 2, "--push takes a run"),
        ("run --out=model --public", mock_hub.TOKEN, 2, "goes with --push"),
        ("sorting", mock_hub.TOKEN, 2, "--out"),
    ],
)
def test_a_push_that_cannot_work_says_why(
    cli, run, hub, monkeypatch, arguments, token, code, cause
):
    monkeypatch.setenv("HF_TOKEN", token)
    result = cli("export", *arguments.split())
    assert (result.code, cause in result.err, hub.repos) == (code, True, {}), result.err
    assert "hf_wrong" not in result.err
