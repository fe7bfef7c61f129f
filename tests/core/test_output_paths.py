"""Output goes to a file system, and never to a folder that is named after a URL's scheme."""

from pathlib import Path

import pytest

from gym_core import InputError, OutsideRun
from gym_core.records.paths import output_path

COMMANDS = [
    "benchmark mapf --out",
    "compare run --html",
    "compare run --plot",
    "eval sorting --out",
    "experience sudoku --out",
    "export sorting --out",
    "new",
    "probe sorting --out",
    "report run --out",
    "serve frontier --out",
    "show lines.jsonl --svg",
    "sweep frontier --out",
    "train frontier --out",
    "train frontier --dry-run --out",
    "train frontier --rehearse --out",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_refuses_a_bucket_and_writes_nothing(cli, command):
    result = cli(*command.split(), "s3://bucket/run.jsonl")
    assert (result.code, "cannot write to s3://" in result.err) == (2, True)
    assert not list(Path().iterdir())


def test_an_outside_run_refuses_a_bucket():
    with pytest.raises(InputError, match="cannot write to s3://"):
        OutsideRun("frontier", "s3://bucket/run")


@pytest.mark.parametrize(
    "url",
    ["gs://b/r", Path("s3://b/r"), "HTTPS://u:secret@host/r", "simplecache::s3://b", " az://b"],
)
def test_any_url_is_refused_without_repeating_its_password(url):
    with pytest.raises(InputError, match="only to a file system") as refusal:
        output_path(url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("path", ["runs/12:30/a", "C:/runs", "lr:3", "/mnt/s3:/b", "~no-one"])
def test_a_colon_or_a_tilde_may_be_part_of_a_name(path):
    assert output_path(path) == Path(path)


def test_a_tilde_that_no_shell_expanded_is_the_home_folder(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert cli("export", "sorting", "-n", 1, "--out=~/rows.jsonl").code == 0
    assert (tmp_path / "home/rows.jsonl").is_file()
