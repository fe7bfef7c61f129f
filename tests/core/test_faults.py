"""Verifiers and generators that fail, and runs that do not learn."""

import re
import shlex
import threading
from pathlib import Path

import pytest
import yaml

from gym_core import Environment, RunError
from gym_core_simulated.trainer import Simulated
from run_folders import ROOT, events, read_lines, rehearse

PLUGINS = [str(ROOT / "tests/faulty.py")]
GRPO = {"kind": "simulated", "algorithm": "grpo", "steps": 12, "save_every": 0}


def entry(fault, one_in=1, name="repeat"):
    return {"name": name, "settings": {"fault": fault, "one_in": one_in}}


def config(*environments, **blocks):
    usual = {"curriculum": "static", "trainer": GRPO, "eval": {"every": 0, "problems": 10}}
    return {"plugins": PLUGINS, "environments": list(environments), **usual, **blocks}


def break_at(monkeypatch, step):
    """The fault comes during the update of that step."""
    Path("mended").touch()
    update, steps = Simulated.update, iter(range(1, 1000))

    def breaking(trainer, groups):
        if next(steps) == step:
            Path("mended").unlink()
        return update(trainer, groups)

    monkeypatch.setattr(Simulated, "update", breaking)


def saved():
    return [path.name for path in Path("run").glob("checkpoint/step-*")]


@pytest.mark.parametrize(
    ("fault", "cause", "log", "step"),
    [
        ("verifier", "KeyError: 'lost'", "errors.jsonl", 4),
        ("generator", "no luck", "generator_errors.jsonl", 3),
        ("prompt", "no words", "generator_errors.jsonl", 3),
    ],
)
def test_errors_stop_the_run_and_it_goes_on_once_mended(cli, monkeypatch, fault, cause, log, step):
    break_at(monkeypatch, 3)
    Path("c.yaml").write_text(yaml.safe_dump(config(entry(fault))))
    stopped = cli("train", "c.yaml", "--out", "run")
    message = stopped.err.splitlines()[-1]
    assert (stopped.code, saved()) == (1, [f"step-{step:06d}"])
    assert cause in message
    assert "limits.error_share is 0.1" in message

    reproducer = shlex.split(message.partition("To reproduce: gym-core ")[2])
    again = cli(*reproducer, "--json")
    assert (again.code, len(again.lines)) == (1, len(read_lines(f"run/{log}")))
    assert all(cause in line["message"] for line in again.lines)

    Path("mended").touch()
    assert cli(*reproducer).code == 0
    assert cli("train", "c.yaml", "--out", "run").code == 0
    assert [event["step"] for event in events(kind="step")] == list(range(1, 13))


def test_an_evaluation_that_errors_stop_is_done_again_once_mended(monkeypatch):
    Path("mended").touch()
    blocks = config(entry("verifier"), eval={"every": 3, "problems": 10})
    rehearse("whole", **blocks)
    break_at(monkeypatch, 6)
    with pytest.raises(RunError, match="10 of an evaluation's 10 responses"):
        rehearse(**blocks)
    assert saved() == ["step-000006"]
    Path("mended").touch()
    rehearse(**blocks)
    assert events() == events("whole")


def test_a_verifier_that_is_broken_from_the_start_costs_no_step():
    with pytest.raises(RunError, match="2 of an evaluation's 2 responses"):
        rehearse(**config(entry("verifier"), eval={"problems": 2}))
    assert len(read_lines("run/errors.jsonl")) == 2
    assert not Path("run/metrics.jsonl").read_text()


def test_bad_luck_in_the_first_step_stops_nothing():
    rehearse(**config(entry("verifier", 25)))
    assert events(kind="step")[0]["errors"] >= 2


def test_a_long_healthy_past_does_not_hide_new_errors(monkeypatch):
    break_at(monkeypatch, 60)
    trainer = {**GRPO, "steps": 100, "learning_rate": 0}
    with pytest.raises(RunError, match="24 of the last 208 groups"):
        rehearse(**config(entry("verifier"), trainer=trainer))


@pytest.mark.slow
def test_one_broken_environment_among_many_is_named_without_a_flood(caplog):
    healthy = [{"name": "repeat", "id": f"fine{n}"} for n in range(49)]
    trainer = {**GRPO, "steps": 40, "prompts": 32, "rollouts": 2}
    summary = rehearse(**config(entry("verifier"), *healthy, trainer=trainer, eval={"problems": 1}))
    assert summary["errors"] == {"repeat": sum(event["errors"] for event in events())}
    assert summary["errors"]["repeat"] > 20
    assert "repeat looks broken" in caplog.text
    assert len(caplog.records) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"), [("generator", "no luck"), ("hang", "more than 1 s"), ("crash", "code 3")]
)
def test_a_generator_that_fails_on_a_few_tasks_is_drawn_again(fault, cause):
    limits = {"generate_seconds": 1}
    rehearse(**config(entry(fault, 25, "isolated"), limits=limits, trainer={**GRPO, "steps": 8}))
    steps, lines = events(kind="step"), read_lines("run/generator_errors.jsonl")
    assert [step["groups"] for step in steps] == [8] * 8
    in_training = [line for line in lines if line["step"]]
    assert sum(step.get("generator_errors", 0) for step in steps) >= len(in_training) > 0
    assert all(cause in line["message"] for line in lines)


def test_held_out_problems_that_could_not_be_made_stay_out_after_a_resume():
    blocks = config(entry("generator", 15), eval={"problems": 60}, limits={"error_share": 0.3})
    rehearse(overrides={"trainer.steps": 1}, **blocks)
    Path("mended").touch()
    rehearse(**blocks)
    first, last = (read_lines(f"run/evals/step-{step:06d}.jsonl") for step in (0, 12))
    assert [line["prompt"] for line in first] == [line["prompt"] for line in last]
    assert len(first) == 60
    assert all(line["problem"]["value"] % 15 for line in first)


def test_imitation_passes_over_a_problem_that_could_not_be_made():
    blocks = config(entry("generator", 20), curriculum={"kind": "imitation", "steps": 5})
    assert rehearse(**blocks)["errors"]["repeat"] > 1


def test_a_generator_that_always_fails_ends_the_run_under_any_share():
    blocks = config(entry("generator"), limits={"error_share": 1})
    with pytest.raises(RunError, match="no luck"):
        rehearse("a", **blocks)
    with pytest.raises(RunError, match=r"none of the last \d+ tasks could be used"):
        rehearse("b", **{**blocks, "eval": {"problems": 1, "environments": ["sorting"]}})


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing_and_bounded_environments_use_no_thread(monkeypatch):
    threads = {"isolated": set(), "sorting": set()}
    for name in ("problem", "score"):

        def watched(environment, *args, original=getattr(Environment, name)):  # noqa: B008
            threads[environment.id].add(threading.current_thread().name.partition("_")[0])
            return original(environment, *args)

        monkeypatch.setattr(Environment, name, watched)
    trainer = {**GRPO, "steps": 3, "max_prompt_tokens": 350}
    evaluation = {"problems": 12, "levels": [0, 2]}
    for workers in (1, 2, 3):
        limits = {"workers": workers, "error_share": 1}
        blocks = config(entry("generator", 5, "isolated"), "sorting", trainer=trainer)
        rehearse(f"on{workers}", **blocks | {"eval": evaluation}, limits=limits, sample_groups=8)
        assert events(f"on{workers}") == events("on1")
        for log in ("rollouts.jsonl", "generator_errors.jsonl", "evals/step-000003.jsonl"):
            assert Path(f"on{workers}", log).read_text() == Path("on1", log).read_text()
    assert threads == {"isolated": {"MainThread", "gym-core"}, "sorting": {"MainThread"}}


def test_the_simulated_learner_fails_what_has_no_reference_and_says_so_once(caplog):
    rehearse(**config(entry("no_solver"), "sorting"))
    right = {"repeat": 0, "sorting": 0}
    for event in events():
        for id, levels in event["levels"].items():
            right[id] += sum(cell["correct"] for cell in levels.values())
    assert right["repeat"] == 0 < right["sorting"]
    assert caplog.text.count("repeat has no solver") == 1


@pytest.mark.parametrize(
    ("settings", "advice", "steps"),
    [
        ({"max_response_tokens": 2}, "Raise trainer.max_response_tokens", [1, 51]),
        ({"skill": 500}, "Raise the levels", [5, 55]),
        ({"skill": -500}, "no lower level", [5, 55]),
        ({"learning_rate": 0}, "", []),
    ],
)
def test_a_run_that_cannot_learn_is_told_the_fix_now_and_then(caplog, settings, advice, steps):
    endless = {"hints": False, "limits.steps_without_signal": 0}
    rehearse(overrides=endless, **config("repeat", trainer={**GRPO, "steps": 60, **settings}))
    assert [int(re.match(r"step (\d+)", each)[1]) for each in caplog.messages] == steps
    assert all(advice in each for each in caplog.messages)


def test_responses_with_no_answer_are_told_of_imitation(caplog, monkeypatch):
    monkeypatch.setattr("gym_core_simulated.responses.reference", lambda *args: "No idea")
    rehearse(hints=False, **config("repeat"))
    (message,) = caplog.messages
    assert "malformed" in message
    assert "`imitation`" in message
