import json
import re
import shutil
import subprocess
import sys
import threading
import time
import tracemalloc
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from math import inf
from pathlib import Path

import pytest

import gym_core
from gym_core.records.writer import RunFolder
from gym_core.reporting import heat_maps, live, overview, pictures, report, transcripts
from gym_core.reporting.history import History
from gym_core_simulated.trainer import Simulated
from reporting.real_runs import after_each_step, hinted
from run_folders import ROOT, events, interrupted_after, read_lines, rehearse


def page():
    return Path("run/report.html").read_text(encoding="utf-8")


def status():
    state, step = re.search(r"<b>(\w+)\.</b>[^<]*</span>[^<]* at step (\d+)", page()).groups()
    return state, int(step)


def written():
    return datetime.fromisoformat(re.search(r'id="written"><time datetime="(.*?)"', page())[1])


def held():
    """The rollouts and the pictures that the page holds for its script."""
    return json.loads(re.search(r'>(\{"groups":.*)</script>', page())[1])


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
    assert "<b>Finished.</b>" in page()
    steps = events(kind="step")
    failed = sum(each["failures"].get("numbers", 0) for each in steps)
    rollouts = sum(sum(each["statuses"].values()) for each in steps)
    assert f"<td>numbers</td><td>{failed / rollouts:.1%} ({failed})<" in page()
    assert f"<th>in training ({rollouts:,})</th>" in page()


def test_a_page_that_cannot_be_written_does_not_fail_the_run(monkeypatch, caplog):
    monkeypatch.setattr(report, "History", lambda: 1 / 0)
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
    assert held()["groups"][0]["rollouts"][0]["step"] == 11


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


def test_a_heat_map_has_a_cell_for_each_level_and_step():
    history = History([step(1, {"a": {0: (0, 4)}}), step(2, {"a": {0: (4, 4), 2: (2, 4)}})])
    drawn = heat_maps.heat_maps(history.cells)["a"]
    cells = re.findall(r'"M(\d+) (\d+)H[^"]*" fill="#(\w+)"', drawn.figure())
    dark, middle, bright = "440154", "21918c", "fde725"
    assert cells == [("52", "258", dark), ("295", "258", bright), ("295", "109", middle)]
    assert drawn.mean_levels() == [0, 1]


def test_a_live_page_follows_each_step_and_ends_as_report_writes_it(cli, monkeypatch):
    monkeypatch.setattr(live, "MIN_SECONDS", 0)
    monkeypatch.setattr(live, "TIME_SHARE", inf)
    seen = []
    with after_each_step(lambda step: seen.append(status())):
        rehearse(overrides={"eval.every": 0, "trainer.steps": 4})
    assert seen == [("Running", step) for step in (1, 2, 3, 4)]
    rehearse(overrides={"eval.every": 3, "trainer.steps": 9})
    followed = page()
    cli("report", "run")
    assert re.sub("<time.*?</time>", "", page()) == re.sub("<time.*?</time>", "", followed)


def test_a_page_that_is_slow_to_make_keeps_to_its_share_of_the_runs_time(monkeypatch):
    """By a made-up clock, a step takes 10 s and the page 1 s: 2% is one page in 50 s."""
    clock, draft, drafted = [0.0], report.Page.draft, []

    def slowly(*args, **options):
        clock[0] += 1
        drafted.append(made := draft(*args, **options))
        return made

    monkeypatch.setattr(live, "monotonic", lambda: clock[0])
    monkeypatch.setattr(report.Page, "draft", slowly)
    with after_each_step(lambda step: clock.__setitem__(0, clock[0] + 10)):
        rehearse(overrides={"eval.every": 1, "trainer.steps": 14})
    assert [each.step for each in drafted] == [0, 1, 6, 11, 14]


def test_the_page_is_renewed_during_a_long_step_and_not_after_the_run(monkeypatch):
    monkeypatch.setattr(live, "HEARTBEAT_SECONDS", 0.01)
    renewed = []

    def linger(step):
        first = written()
        renewed.append(any(time.sleep(0.01) or written() > first for _ in range(3000)))

    with after_each_step(linger):
        rehearse(overrides={"trainer.steps": 1})
    assert renewed == [True]
    assert "gym-core page" not in [each.name for each in threading.enumerate()]


def test_a_stopped_run_says_so_and_when_its_page_was_written():
    start = datetime.now(UTC) - timedelta(milliseconds=1)
    with interrupted_after(7):
        rehearse(overrides={"eval.every": 3})
    assert status() == ("Stopped", 7)
    assert "From step 0 to step 6" in page()
    assert start <= written() <= datetime.now(UTC)


@pytest.mark.parametrize(("method", "step"), [("update", 0), ("export", 12)])
def test_a_failed_run_says_why(monkeypatch, method, step):
    def fail(*args):
        raise gym_core.RunError("out of <memory>")

    monkeypatch.setattr(Simulated, method, fail)
    with pytest.raises(gym_core.RunError):
        rehearse()
    assert status() == ("Failed", step)
    assert "out of &lt;memory&gt;" in page()


@pytest.mark.parametrize("share", [1, 0.5])
def test_the_errors_of_a_benchmarks_grader_are_counted(cli, monkeypatch, share):
    """With the lower share, the first evaluation stops the run, and is never logged."""
    Path("set.csv").write_text("question,answer\n" + "".join(f"Say {n}.,{n}\n" for n in range(30)))
    tested = {"name": "dataset", "id": "set", "settings": {"path": "set.csv"}}
    dataset = type(gym_core.make("dataset", path="set.csv"))
    monkeypatch.setattr(dataset, "score", lambda *args: gym_core.Verdict("error", message="down"))
    with nullcontext() if share == 1 else pytest.raises(gym_core.RunError):
        rehearse(
            eval={"every": 0, "problems": 2, "benchmarks": [tested]}, limits={"error_share": share}
        )
    errors = 60 if share == 1 else 30
    for _ in range(2):
        assert f'id="errors">{errors}<' in page()
        assert f"by environment: set {errors}<" in page()
        assert cli("report", "run").code == 0


def test_an_environment_that_is_mastered_is_not_among_those_that_learned_least(cli):
    ids = ("mastered", "stuck", "learned")
    entries = [{"name": "sorting", "id": id} for id in ids]
    rehearse(environments=entries, eval={"problems": 10}, overrides={"trainer.steps": 1})
    for step, right in enumerate([{"mastered"}, {"mastered", "learned"}]):
        lines = read_lines(file := Path(f"run/evals/step-{step:06d}.jsonl"))
        for number, line in enumerate(lines):
            solved = line["id"] == "mastered" or (line["id"] in right and number % 10 < 5)
            line["status"] = "correct" if solved else "wrong"
        file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    cli("report", "run")
    assert re.findall(r'<tbody data-id="(\w+)"', page()) == ["stuck", "learned", "mastered"]


def test_pass_at_k_is_charted_alike_for_held_out_problems_and_for_a_benchmark():
    def evaluation(step, rate):
        rates = {"rate": rate, "interval": rate and [rate - 0.25, rate + 0.25]}
        result = {"accuracy": 0.5, "interval": [0, 1], "problems": 4, "errors": 0, "samples": 2}
        result["pass_at"] = {"1": {"rate": 0.5, "interval": [0, 1]}, "2": rates}
        valid = {"valid_rate": 0.5, "valid_interval": [0, 1]}
        return {"event": "eval", "step": step, **result, **valid, "sets": {"set": result}}

    # At step 5, errors left no problem with two graded samples.
    history = History([evaluation(0, 0.5), evaluation(5, None), evaluation(9, 0.75)])
    held_out, (benchmark,) = overview.learning(history)[-1], overview.benchmarks(history)
    for series in (held_out.series[0], benchmark.series[1]):
        assert series.points == [(0, 0.5), (9, 0.75)]
        assert series.band == [(0, 0.25, 0.75), (9, 0.5, 1)]


def test_hinted_rollouts_are_in_no_share_of_failures():
    hinted()
    logged = read_lines("run/rollouts.jsonl")
    unaided = sum("hint" not in line for line in logged)
    assert unaided < len(logged)
    assert f"<th>logged in training ({unaided})</th>" in page()
    assert f"<th>in training ({unaided})</th>" in page()


def test_a_run_that_did_not_learn_says_so():
    rehearse(overrides={"trainer.learning_rate": 0})
    assert re.search(r"stayed at \S+%: a change of \+0.0 points .* which is within noise", page())


@pytest.mark.parametrize("finished", [True, False])
def test_caps_unfit_prompts_and_errors_are_on_the_page(cli, monkeypatch, finished):
    monkeypatch.setattr(type(gym_core.make("multiplication")), "verify", lambda *args: 1 / 0)
    trainer = {"kind": "simulated", "steps": 2, "max_prompt_tokens": 30}
    blocks = {"environments": ["sorting", "multiplication"], "limits": {"error_share": 1}}
    summary = rehearse(curriculum="static", trainer=trainer, **blocks)
    if not finished:
        Path("run/summary.json").unlink()
        cli("report", "run")
    unfit = sum(each.get("unfit", 0) for each in events(kind="step"))
    assert f"prompts did not fit: {unfit}<" in page()
    assert f"left out, since they did not fit: {events(kind='eval')[0]['unfit']}<" in page()
    assert re.search(f"last level that fits:[^<]* sorting {summary['caps']['sorting']}", page())
    assert f"by environment: multiplication {summary['errors']['multiplication']}<" in page()
    failed = [group for group in held()["groups"] if group["source"] == "errors"]
    assert "ZeroDivisionError" in failed[0]["rollouts"][0]["message"]


def test_merged_steps_are_weighted_by_their_groups():
    odd, even = {"groups": 1, "effective": 1.0}, {"groups": 3, "effective": 0.0}
    history = History(
        step(n, {"a": {0: (1, 2)}}, **(odd if n % 2 else even)) for n in range(1, 129)
    )
    ratio = overview.training(history)[0]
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


def test_a_log_that_does_not_fit_keeps_every_environment_rare_statuses_and_the_latest(cli):
    rehearse()
    line = read_lines("run/rollouts.jsonl")[0] | {"response": "<" * 3000 + "the end"}
    lines = [line | {"id": f"env-{n % 50}", "step": n, "status": "wrong"} for n in range(2000)]
    lines[777]["status"] = "correct"
    Path("run/rollouts.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert cli("report", "run").code == 0
    groups = [group for group in held()["groups"] if group["source"] == "training"]
    steps = [group["rollouts"][0]["step"] for group in groups]
    assert len({group["id"] for group in groups}) == 50
    assert {777, 1999} <= set(steps)
    assert {step // 500 for step in steps} == {0, 1, 2, 3}
    assert f"Of the 2,000 groups logged as training, the page has room for {len(groups)}" in page()
    assert len(page()) < transcripts._BYTES["training"] + 500_000


@pytest.mark.parametrize(
    ("name", "how", "why"),
    [
        ("artist", "raise", "ValueError: no ink"),
        ("artist", "huge", "it is over 200,000 bytes"),
        ("apart", "crash", "Crashed"),
    ],
)
def test_a_plugin_that_fails_to_draw_costs_only_its_picture(artist_run, name, how, why):
    assert f'"why_none":"{why}' in artist_run(how, name)


def test_a_plugin_that_hangs_is_not_waited_for(artist_run, monkeypatch):
    monkeypatch.setattr(pictures, "SECONDS", 0.05)
    assert "drawing took over 0.05 seconds" in artist_run("hang")


def test_report_imports_a_runs_plugin_file_only_when_asked(artist_run):
    artist_run("<svg/>")
    command = [sys.executable, "-m", "gym_core"]
    subprocess.run([*command, "report", "run"], check=True)
    assert "unknown environment 'artist'" in page()
    subprocess.run([*command, "--plugin", "artist.py", "report", "run"], check=True)
    assert held()["pictures"]["0.0"] == {"svg": "<svg/>"}


def test_a_long_episode_or_response_keeps_both_of_its_ends(cli):
    rehearse()
    turns = [{"observation": f"seen {n}.", "response": "a" * 9000 + "end"} for n in range(150)]
    log = Path("run/rollouts.jsonl")
    log.write_text(json.dumps(read_lines(log)[0] | {"turns": turns}) + "\n")
    assert cli("report", "run").code == 0
    shown = held()["groups"][0]["rollouts"][0]["turns"]
    assert [number for number, _, _ in shown] == [*range(1, 51), *range(101, 151)]
    assert re.fullmatch(r"a+\n\[… [\d,]+ characters …\]\na+end", shown[0][2])
