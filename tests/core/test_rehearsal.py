"""A rehearsal is never taken for a run. tests/trainers/local/test_rehearsal.py has the models."""

from pathlib import Path

import pytest

from run_folders import events, read_lines, rehearse, snapshot


def test_it_is_labelled_everywhere_and_has_a_folder_of_its_own(cli):
    result = cli("train", "frontier", "--rehearse", "--json")
    folder = Path("runs/frontier-seed0-rehearsal")
    assert list(Path("runs").iterdir()) == [folder]
    assert result.lines[0]["rehearsal"] is True
    assert all(line.startswith("[simulated] [rehearsal]") for line in result.err.splitlines())
    assert all(line["rehearsal"] for file in folder.rglob("*.jsonl") for line in read_lines(file))
    assert "<b>Rehearsal.</b>" in (folder / "report.html").read_text()


def test_it_never_overwrites_a_run(cli):
    rehearse()
    before = snapshot("run")
    result = cli("train", "frontier", "--rehearse", "--out=run")
    assert (result.code, "holds a run" in result.err) == (2, True)
    assert snapshot("run") == before


def test_a_second_one_starts_afresh_and_leaves_the_users_files(cli):
    cli("train", "frontier", "--rehearse", "--out=tried")
    Path("tried/notes.txt").write_text("mine")
    assert cli("train", "sliding_window", "--rehearse", "--out=tried").code == 0
    assert [step["step"] for step in events("tried", "step")] == [1, 2, 3]
    assert Path("tried/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "command",
    [
        "train frontier --out tried",
        "train tried/config.yaml --out other",
        "train frontier --from tried --out other",
        "eval sorting --model tried",
        "export tried --out model",
        "compare tried",
    ],
)
def test_no_command_takes_it_for_a_run(cli, command):
    cli("train", "frontier", "--rehearse", "--out=tried")
    before, result = snapshot("tried"), cli(*command.split())
    assert (result.code, "rehearsal" in result.err) == (2, True)
    assert snapshot("tried") == before


def test_a_comparison_of_a_folder_passes_it_over(cli):
    rehearse("runs/real")
    cli("train", "frontier", "--rehearse")
    result = cli("compare", "runs", "--json")
    assert (result.code, "real" in result.out, "rehearsal" in result.out) == (0, True, False)


def test_it_tries_each_environment_though_its_steps_draw_from_few(cli):
    Path("broken.py").write_text(
        "from gym_core_algorithms.sorting import Sorting as _Sorting\n"
        "class Broken(_Sorting):\n"
        "    def generate(self, params, rng):\n"
        "        raise KeyError('lost')\n"
    )
    changes = ["--set=environments=[sorting, broken]", "--set=eval.environments=sorting"]
    result = cli("--plugin=broken.py", "train", "frontier", "--rehearse", "--out=tried", *changes)
    assert (result.code, "lost" in result.err) == (1, True)
    assert not Path("tried/checkpoint/step-000001").exists()
