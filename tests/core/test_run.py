import json
import shutil
from pathlib import Path

import pytest
import yaml
from filelock import FileLock

import gym_core
from gym_core import InputError
from gym_core.config.source import open_source
from gym_core.records import files, writer
from gym_core.training.run import TrainingRun
from run_folders import ROOT, events, read_lines, rehearse

STAGES = [
    {"kind": "imitation", "steps": 3},
    {"kind": "sliding_window", "steps": 7, "threshold": 0.7},
    {"kind": "static", "levels": [2, 3]},
]
LONG = {
    "curriculum": STAGES,
    "eval": {"every": 5, "problems": 10},
    "trainer": {"kind": "simulated", "steps": 4, "save_every": 2},
}


def contents(path):
    """All of a finished run that must not depend on how often it was interrupted."""
    names = ["rollouts.jsonl", "evals/*", "checkpoint/step-*/trainer/*"]
    files = {p.relative_to(path): p.read_bytes() for name in names for p in Path(path).glob(name)}
    return events(path), files


def test_stages_run_in_order_and_each_ends_with_one_evaluation():
    summary = rehearse(**LONG)
    steps = [(event["step"], event["stage"], event["kind"]) for event in events(kind="step")]
    assert steps == [
        *((step, 0, "imitate") for step in range(1, 4)),
        *((step, 1, "reinforce") for step in range(4, 11)),
        *((step, 2, "reinforce") for step in range(11, 15)),
    ]
    evals = [(event["step"], event["stage"]) for event in events(kind="eval")]
    assert evals == [(0, 0), (3, 0), (5, 1), (10, 1), (14, 2)]
    rows = [(row["after"], row["step"]) for row in summary["evals"]]
    assert rows == [(None, 0), ("imitate", 3), ("reinforce", 10), ("reinforce", 14)]
    assert [path.name for path in Path("run").glob("checkpoint/step-*")] == ["step-000014"]


def test_metrics_agree_with_the_rollouts_that_were_drawn():
    rehearse(sample_groups=1000, trainer={"kind": "simulated", "steps": 5, "skill": 4})
    rollouts, tokens = read_lines("run/rollouts.jsonl"), 0
    for event in events(kind="step"):
        own = [line for line in rollouts if line["step"] == event["step"]]
        rewards = {}
        for line in own:
            rewards.setdefault(line["seed"], set()).add(line["reward"])
        mixed = sum(len(values) > 1 for values in rewards.values())
        tokens += sum(line["tokens"] for line in own)
        assert event["groups"] == len(rewards) > event["trained_groups"] == min(mixed, 8)
        assert event["effective_prompt_ratio"] == mixed / len(rewards)
        assert event["accuracy"] == sum(line["status"] == "correct" for line in own) / len(own)
        assert event["reward"] == pytest.approx(sum(line["reward"] for line in own) / len(own))
        assert event["tokens"] == tokens


def test_the_summary_agrees_with_each_problems_result():
    after = rehearse(eval={"problems": 100})["evals"][-1]
    first, last = (
        sum(line["status"] == "correct" for line in read_lines(f"run/evals/step-{step:06d}.jsonl"))
        for step in (0, 12)
    )
    assert first < last
    assert (after["accuracy"], after["change"]) == (last / 100, (last - first) / 100)


@pytest.mark.parametrize(("algorithm", "groups"), [("grpo", 8), ("dapo", 32)])
def test_a_uniform_step_is_skipped_with_its_reason_and_still_moves_the_window(algorithm, groups):
    rehearse(trainer={"kind": "simulated", "algorithm": algorithm, "steps": 2, "skill": 500})
    first, second = events(kind="step")
    assert first["skipped"] == "every group was uniform: all right, so the problems are too easy"
    assert (first["groups"], first["trained_groups"], first["effective_prompt_ratio"]) == (
        groups,
        0,
        0,
    )
    assert second["envs"] == {"sorting": {"low": 0, "high": 1}}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"skill": -500}, "too hard"),
        ({"max_response_tokens": 2}, "raise trainer.max_response_tokens"),
    ],
)
def test_a_skipped_step_names_the_likely_cause(settings, cause):
    rehearse(trainer={"kind": "simulated", "steps": 1, **settings})
    assert cause in events(kind="step")[0]["skipped"]


def test_the_held_out_set_is_the_same_under_any_curriculum_and_never_trained_on():
    small = [{"name": "sorting", "settings": {"start": 2}}]  # 121 problems at level 0
    shared = {"environments": small, "eval": {"problems": 60, "levels": 0}, "sample_groups": 1000}
    rehearse("a", curriculum={"kind": "static", "levels": 0}, **shared)
    rehearse("b", **shared)
    held_out, other = (
        {line["prompt"] for line in read_lines(f"{run}/evals/step-000000.jsonl")} for run in "ab"
    )
    trained = {line["prompt"] for line in read_lines("a/rollouts.jsonl")}
    assert held_out == other
    assert len(held_out) == 60
    assert len(trained) > 50
    assert not trained & held_out


def test_demonstrations_leave_out_the_held_out_prompts(monkeypatch):
    shown = set()

    def supervise(_, batch):
        shown.update(each.request.messages[-1]["content"] for each in batch)
        return {"loss": 0}

    monkeypatch.setattr("gym_core_simulated.trainer.Simulated.supervise", supervise)
    rehearse(
        environments=[{"name": "sorting", "settings": {"start": 2}}],
        curriculum={"kind": "imitation", "levels": 0},
        eval={"problems": 60, "levels": 0},
    )
    assert len(shown) > 50
    assert not shown & {line["prompt"] for line in read_lines("run/evals/step-000000.jsonl")}


def test_a_level_too_small_to_hold_out_is_reported(caplog):
    rehearse(environments=[{"name": "sorting", "params": {"count": 2, "max_value": 1}}])
    assert "evaluating on 1, not 20" in caplog.text
    assert not any(step["held_out_overlap"] for step in events(kind="step"))


def test_evaluation_may_name_an_environment_that_is_not_trained_on():
    rehearse(eval={"problems": 5, "environments": ["multiplication"]})
    assert {id for event in events(kind="eval") for id in event["levels"]} == {"multiplication"}
    assert {id for event in events(kind="step") for id in event["levels"]} == {"sorting"}


def test_evaluating_more_often_does_not_change_training():
    rehearse("a", eval={"every": 1})
    rehearse("b", eval={"every": 0})
    assert events("a", "step") == events("b", "step")


class Crash(BaseException):
    pass


@pytest.mark.parametrize(
    ("owner", "name"), [(files, "sync"), (writer.RunFolder, "append"), (TrainingRun, "context")]
)
@pytest.mark.slow
@pytest.mark.long
def test_a_run_that_crashes_at_any_write_resumes_to_the_same_end(owner, name, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)  # slow, and no power is cut here
    rehearse("whole", **LONG)
    original, countdown = getattr(owner, name), [0]

    def crashing(*args, **kwargs):
        result = original(*args, **kwargs)
        countdown[0] -= 1
        if countdown[0] == 0:
            raise Crash
        return result

    monkeypatch.setattr(owner, name, crashing)
    for calls in range(1, 200, 3 if owner is files else 1):
        countdown[0] = calls
        try:
            rehearse(f"run{calls}", **LONG)
        except Crash:
            metrics = Path(f"run{calls}/metrics.jsonl")
            if metrics.exists() and not metrics.with_name("summary.json").exists():
                metrics.write_text(metrics.read_text() + '{"event": "torn li')
            rehearse(f"run{calls}", **LONG)
            assert contents(f"run{calls}") == contents("whole")
        else:
            break
    assert 5 < calls < 197


def test_a_finished_run_is_left_as_it_is():
    summary = rehearse()
    written = Path("run/metrics.jsonl").read_bytes()
    assert rehearse() == summary
    assert Path("run/metrics.jsonl").read_bytes() == written


def test_raising_the_steps_trains_on():
    rehearse("whole", {"trainer.steps": 20})
    rehearse("grown", {"trainer.steps": 10})
    rehearse("grown", {"trainer.steps": 20})
    assert contents("grown") == contents("whole")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed: 0 -> 1"),
        ({"curriculum.1.threshold": 0.5}, "curriculum.1.threshold: 0.7 -> 0.5"),
        ({"curriculum.1": "static"}, "curriculum.1.kind: 'sliding_window' -> 'static'"),
        ({"curriculum.0.steps": 9}, "curriculum.0 has finished its 3 steps"),
        ({"trainer.steps": 2}, "curriculum.2 is at step 4, so cannot end at 2"),
        ({"trainer.rollouts": 4}, "trainer.rollouts: 8 -> 4"),
    ],
)
def test_resume_refuses_another_experiment_and_touches_nothing(change, message):
    rehearse(**LONG)
    before = {path: path.read_bytes() for path in Path("run").rglob("*.*") if path.is_file()}
    with pytest.raises(InputError) as error:
        rehearse(overrides=change, **LONG)
    assert message in str(error.value)
    assert {path: path.read_bytes() for path in before} == before


def test_the_stored_config_is_resolved_stamped_and_runs_as_it_is():
    rehearse(chat={"system": "1e5"})
    stored = yaml.safe_load(Path("run/config.yaml").read_text())
    assert (stored["format"], stored["curriculum"][0]["window"]) == (1, 4)
    assert {"gym-core", "python"} <= set(stored["versions"])
    gym_core.train("run/config.yaml", out="again", quiet=True)
    assert contents("again") == contents("run")


def test_a_format_1_run_folder_resumes():
    shutil.copytree(ROOT / "tests/cases/run_format_1", "old")
    gym_core.train("old/config.yaml", out="new", overrides={"trainer.steps": 6}, quiet=True)
    gym_core.train("old/config.yaml", out="old", overrides={"trainer.steps": 6}, quiet=True)
    old, new = events("old", "step"), events("new", "step")
    assert [event["step"] for event in old] == list(range(1, 8))
    for key in ("accuracy", "tokens", "envs"):
        assert [event.get(key) for event in old] == [event.get(key) for event in new]


def test_a_later_format_is_refused():
    rehearse()
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace("format: 1", "format: 2"))
    with pytest.raises(InputError, match="has run format 2"):
        rehearse()


@pytest.mark.parametrize("name", ["notes.txt", "config.yaml"])
def test_a_folder_with_the_users_own_files_is_refused(name):
    Path("run").mkdir()
    Path("run", name).write_text("mine: true")
    with pytest.raises(InputError, match="not a run folder"):
        rehearse()
    assert [path.name for path in Path("run").iterdir()] == [name]


def test_a_second_process_on_one_folder_is_refused():
    Path("run").mkdir()
    with FileLock("run/.lock"), pytest.raises(InputError, match="another process"):
        rehearse()


def test_replacing_only_the_curriculum_block_makes_an_example_static():
    adaptive, static = (open_source(name, {}).data for name in ("quickstart_window", "static"))
    assert {key for key in adaptive | static if adaptive[key] != static[key]} == {"curriculum"}
    rehearsal = {"trainer.kind": "simulated", "trainer.learning_rate": 0.25}
    for name in ("quickstart_window", "static"):
        gym_core.train(name, overrides=rehearsal, quiet=True)
    adaptive, static = (
        {json.dumps(event["envs"]) for event in events(f"runs/{name}-seed0") if "envs" in event}
        for name in ("quickstart_window", "static")
    )
    assert len(static) == 1 < len(adaptive)
