import json
import re
import shutil
import subprocess
import sys
import tracemalloc
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

from gym_core.records.writer import RunFolder
from gym_core.reporting import heat_maps, report, samples
from gym_core.reporting.history import History
from run_folders import ROOT, events, interrupted_after, read_lines, rehearse


def page():
    return Path("run/report.html").read_text(encoding="utf-8")


def step(number, levels, groups=1, effective=0.0):
    cells = [cell for each in levels.values() for cell in each.values()]
    right, total = (sum(cell[side] for cell in cells) for side in (0, 1))
    return {
        **{"event": "step", "kind": "reinforce", "step": number, "tokens": 10 * number},
        **{"groups": groups, "errors": 0, "cut_off": 0.0, "reward": 0.0, "failures": {}},
        "accuracy": right / total,
        "effective_prompt_ratio": effective,
        "statuses": {"correct": right, "wrong": total - right},
        "levels": {
            id: {str(level): {"correct": c, "rollouts": n} for level, (c, n) in each.items()}
            for id, each in levels.items()
        },
    }


def test_a_run_ends_with_a_page_that_agrees_with_its_logs(monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    summary = rehearse()
    assert f'id="accuracy">{summary["accuracy"]:.1%}' in page()
    assert f"<dd>{summary['tokens']:,}</dd>" in page()
    assert "No model was trained" in page()
    assert "Unfinished" not in page()
    steps = events(kind="step")
    failed = sum(each["failures"].get("numbers", 0) for each in steps)
    rollouts = sum(sum(each["statuses"].values()) for each in steps)
    assert f"<td>numbers</td><td>{failed / rollouts:.1%}</td>" in page()


def test_a_page_that_cannot_be_written_does_not_fail_the_run(monkeypatch, caplog):
    monkeypatch.setattr(report, "History", lambda events: 1 / 0)
    assert rehearse()["steps"] == 12
    assert Path("run/summary.json").exists()
    assert "report.html was not written: ZeroDivisionError" in caplog.text


def test_a_run_in_progress_is_reported_despite_its_lock_and_torn_lines(cli):
    with interrupted_after(11):
        rehearse()
    for log in ("metrics.jsonl", "rollouts.jsonl"):
        with Path("run", log).open("a") as file:
            file.write('{"step": 12, "resp')
    with RunFolder(Path("run")).locked():
        assert cli("report", "run").code == 0
    assert "as it stood at step 11" in page()
    assert "From training" in page()


def test_a_run_with_nothing_logged_yet_has_a_page(cli):
    Path("run").mkdir()
    shutil.copy(ROOT / "tests/cases/run_format_1/config.yaml", "run")
    assert cli("report", "run").code == 0
    assert "as it stood at step 0" in page()


def test_a_run_of_the_first_format_has_a_page(cli):
    assert cli("report", ROOT / "tests/cases/run_format_1", "--out", "run/report.html").code == 0
    assert "<dd>574</dd>" in page()
    assert "Imitation loss" in page()


def test_what_is_not_a_sound_run_gets_a_message(cli):
    assert "there is no folder run" in cli("report", "run").err
    assert "is not a run folder" in cli("report", ".").err
    shutil.copytree(ROOT / "tests/cases/run_format_1", "run")
    Path("run/metrics.jsonl").write_text("{}\nnonsense\n")
    result = cli("report", "run")
    assert (result.code, "metrics.jsonl, line 2: damaged" in result.err) == (2, True)


def test_a_heat_map_has_a_pixel_for_each_level_and_step():
    history = History([step(1, {"a": {0: (0, 4)}}), step(2, {"a": {0: (4, 4), 2: (2, 4)}})])
    (drawn,) = heat_maps.heat_maps(history)
    image = Image.open(BytesIO(b64decode(drawn.image.partition(",")[2]))).convert("RGB")
    grey, dark, middle, bright = (238, 238, 238), (68, 1, 84), (33, 145, 140), (253, 231, 37)
    rows = [[image.getpixel((x, y)) for x in range(image.width)] for y in range(image.height)]
    assert rows == [[grey, middle], [grey, grey], [dark, bright]]
    assert [label for _, label in drawn.ticks] == ["0", "1", "2"]


def test_merged_steps_are_weighted_by_their_groups():
    odd, even = {"groups": 1, "effective": 1.0}, {"groups": 3, "effective": 0.0}
    history = History(
        step(n, {"a": {0: (1, 2)}}, **(odd if n % 2 else even)) for n in range(1, 129)
    )
    ratio = report.training(history)[0]
    assert ratio.title == "Effective prompt ratio"
    assert ratio.series[0].points == [(n + 0.5, 0.25) for n in range(1, 129, 2)]


def test_memory_does_not_grow_with_the_length_of_the_run():
    def peak(steps):
        evaluation = dict.fromkeys(("accuracy", "interval", "valid_rate", "valid_interval"), 0)
        evaluation |= {"event": "eval", "problems": 1}
        pairs = ((step(n, {"a": {0: (1, 2)}}), {**evaluation, "step": n}) for n in range(steps))
        tracemalloc.start()
        history = History(event for pair in pairs for event in pair)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert [history.evals[0]["step"], history.evals[-1]["step"]] == [0, steps - 1]
        return most

    assert peak(5000) < 1.5 * peak(500)


def test_500_environments_with_long_responses_make_a_small_page(cli):
    rehearse()
    ids = [f"env-{n}" for n in range(500)]
    lines = [step(n, {id: {n // 2: (n % 5, 4)} for id in ids}) for n in range(1, 65)]
    with Path("run/metrics.jsonl").open("a") as file:
        file.writelines(json.dumps(line | {"step": line["step"] + 12}) + "\n" for line in lines)
    results = Path("run/evals/step-000012.jsonl")
    long = [line | {"response": "a" * 200_000 + "the end"} for line in read_lines(results)]
    results.write_text("".join(json.dumps(line) + "\n" for line in long))
    assert cli("report", "run").code == 0
    assert set(re.findall(r'title="(env-\d+)"', page())) == set(ids)
    assert "the end" in page()
    assert len(page()) < 600_000


@pytest.mark.parametrize(
    ("name", "how", "why"),
    [
        ("artist", "raise", "ValueError: no ink"),
        ("artist", "huge", "it is over 200,000 bytes"),
        ("apart", "crash", "Crashed"),
    ],
)
def test_a_plugin_that_fails_to_draw_costs_only_its_picture(artist_run, name, how, why):
    assert f"No picture: {why}" in artist_run(how, name)


def test_a_plugin_that_hangs_is_not_waited_for(artist_run, monkeypatch):
    monkeypatch.setattr(samples, "SECONDS", 0.05)
    assert "No picture: drawing took over 0.05 seconds" in artist_run("hang")


def test_report_imports_a_runs_plugin_file_only_when_asked(artist_run):
    artist_run("<svg/>")
    command = [sys.executable, "-m", "gym_core"]
    subprocess.run([*command, "report", "run"], check=True)
    assert "unknown environment &#39;artist&#39;" in page()
    subprocess.run([*command, "--plugin", "artist.py", "report", "run"], check=True)
    assert "data:image/svg+xml" in page()


def test_a_long_episode_shows_its_first_and_last_turns(cli):
    rehearse()
    turns = [{"observation": f"seen {n}.", "response": f"move {n}."} for n in range(10)]
    results = Path("run/evals/step-000012.jsonl")
    results.write_text(json.dumps(read_lines(results)[0] | {"turns": turns}) + "\n")
    assert cli("report", "run").code == 0
    assert re.findall(r"move (\d)\.", page()) == list("012789")
    assert "4 more turns" in page()
