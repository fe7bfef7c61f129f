"""Nothing that was trained on is scored as held out, on any path."""

import json
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import gym_core
from gym_core import InputError, OutsideRun, rewards
from gym_core.problems import choosing
from memorising import Memory, config, numbers
from run_folders import events, read_lines

train = partial(gym_core.train, quiet=True)


def seen(run):
    return set(map(int, json.loads(Path(run, "model/seen.json").read_text())))


def values(lines):
    return {line["problem"]["value"] for line in lines}


def test_a_branch_with_more_problems_takes_only_rows_that_its_parent_never_saw(caplog):
    rows = {"environments": [numbers("many", range(200))]}
    train(config(problems=10, steps=8, **rows), out="parent")
    train(config(problems=40, steps=9, **rows), out="child", parent="parent")
    scored = values(read_lines("child/evals/step-000009.jsonl"))
    assert len(scored) == 40
    assert scored.isdisjoint(seen("child"))
    assert values(read_lines("parent/held_out.jsonl")) < scored
    assert "would hold out were trained on" in caplog.text


def test_a_benchmark_that_a_branch_adds_is_scored_without_the_trained_rows(caplog):
    train(config(steps=6), out="parent")
    train(config(steps=7, benchmark=True), out="child", parent="parent")
    whole = {*range(50, 70), *range(1000, 1005)}
    assert (
        values(read_lines("child/evals/sets/step-000007.jsonl")) == whole - seen("parent") != whole
    )
    assert "were trained on, and are left out" in caplog.text


def test_a_state_under_another_seed_holds_out_nothing_that_was_drawn():
    rows = {"environments": [numbers("many", range(400))], "problems": 64}
    first = gym_core.session(config(**rows))
    drawn = {each.problem for each in first.draw(280)}
    second = gym_core.session(config(seed=1, **rows), first.state())
    held_out = {each.problem for each in second.held_out}
    assert len(held_out) == 64
    assert held_out.isdisjoint(drawn | {each.problem for each in second.draw(400)})


def test_a_held_out_request_that_is_recorded_is_scored_no_more():
    session = gym_core.session(config())
    first, *rest = session.held_out
    session.record([session.score(first, ["?"])])
    assert session.end_step()["held_out_overlap"] == 1
    assert session.held_out == rest
    assert first.problem not in {
        r.problem for r in gym_core.session(config(), session.state()).held_out
    }


@pytest.mark.parametrize(("count", "held"), [(2, 1), (10, 2)])
def test_a_tiny_level_is_shared_between_training_and_evaluation(count, held):
    tiny = {"environments": [{"name": "few", "params": {"count": count}}], "problems": 20}
    assert train(config(steps=4, **tiny), out="run")["accuracy"] == 0
    assert len(scored := values(read_lines("run/held_out.jsonl"))) == held
    assert seen("run") == set(range(1000, 1000 + count)) - scored


def test_an_environment_of_one_problem_cannot_be_both_trained_on_and_held_out():
    with pytest.raises(InputError, match="no problem is left to hold out"):
        train(config(environments=[{"name": "few", "params": {"count": 1}}]), out="run")


def test_a_curriculum_that_names_a_held_out_row_does_not_get_it(caplog):
    rows = {"environments": [numbers("ten", range(10))], "problems": 1}
    held = gym_core.session(config(**rows)).held_out[0].problem.value
    mix = [{"params": {"row": row}} for row in range(10)]
    train(config(steps=9, curriculum={"kind": "static", "mix": mix}, **rows), out="run")
    assert seen("run") == set(range(10)) - {held}


def test_eval_of_a_checkpoint_or_its_export_leaves_out_what_it_was_trained_on(cli, caplog):
    train(config(steps=4), out="run")
    Path("c.yaml").write_text(json.dumps(config(seed=5, problems=12)))
    assert cli("export", "run@last", "--config=c.yaml", "--out=exported").code == 0
    for model in ("run@last", "run/model", "exported"):
        (summary,) = cli("eval", f"--model={model}", "--config=c.yaml", "--json").lines
        assert (summary["accuracy"], summary["problems"]) == (0, 24)
    (whole,) = cli("eval", "listed", "-p", "path=rows", "-d0", "--model=run@last", "--json").lines
    assert whole["accuracy"] == 0


def test_an_export_has_neither_the_configs_benchmark_nor_its_held_out_problems(cli):
    Path("c.yaml").write_text(json.dumps(given := config(benchmark=True)))
    assert cli("export", "--config=c.yaml", "--seed=3", "-n", 400, "--out=o.jsonl").code == 0
    exported = {json.loads(row["problem"])["value"] for row in read_lines("o.jsonl")}
    held_out = {each.problem.value for each in gym_core.session(given).held_out}
    assert exported.isdisjoint({*range(50, 70), *range(1000, 1005), *held_out})
    assert len(exported) > 50


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_an_export_is_rewarded_as_its_config_says(cli, suffix):
    reward = [{"kind": "correct", "weight": 3}, "readable"]
    given = {"environments": "sorting", "reward": reward, "chat": {"opens_think": True}}
    Path("c.yaml").write_text(json.dumps(given))
    command = ["export", "--config=c.yaml", "-n1", "--references", f"--out=o.{suffix}"]
    assert cli(*command).code == 0
    if suffix == "jsonl":
        (row,) = read_lines("o.jsonl")
    else:
        (row,) = pytest.importorskip("pyarrow.parquet").read_table("o.parquet").to_pylist()
    right = row.get("reference") or row["extra_info"]["reference"]
    texts = [f"</think>{right}", "</think><answer>1</answer>", right]
    assert rewards.trl_reward(texts, **{key: [row[key]] * 3 for key in row}) == [4, 1, 0]


def test_an_export_refuses_a_reward_that_a_stock_trainer_cannot_work_out(cli):
    Path("c.yaml").write_text(
        json.dumps({"environments": "sorting", "reward": ["rlve", "brevity"]})
    )
    assert "counts tokens" in cli("export", "--config=c.yaml", "--out=o.jsonl").err


def outside_steps(run, memory, count):
    for _ in range(count):
        requests = run.draw(4)
        run.record(run.score_all(requests, memory.play(requests, samples=2)))
        run.end_step()
        run.evaluate(memory)


def test_an_outside_run_that_goes_back_sets_its_later_results_aside():
    with OutsideRun(config(benchmark=True), "run") as run:
        run.evaluate(memory := Memory())
        outside_steps(run, memory, 1)
        state = run.state()
        outside_steps(run, memory, 2)
        run.finish(memory)
    whole, summary = events(), Path("run/summary.json").read_text()
    assert [event["sets"]["test"]["problems"] for event in events(kind="eval")] == [25] * 4
    with OutsideRun(config(benchmark=True), "run", state):
        assert events() + events("run/earlier/attempt-1") == whole
    assert max(event["step"] for event in events()) == 1
    assert Path("run/earlier/attempt-1/summary.json").read_text() == summary
    assert Path("run/earlier/attempt-1/evals/sets/step-000003.jsonl").exists()


def test_an_outside_run_keeps_its_problems_and_its_curve_under_another_seed():
    with OutsideRun(config(), "run") as run:
        run.evaluate(memory := Memory())
        outside_steps(run, memory, 1)
        state, before = run.state(), run.held_out
    with OutsideRun(config(seed=1), "run", state) as run:
        assert [each.problem for each in run.held_out] == [each.problem for each in before]
    assert not Path("run/earlier").exists()


def test_an_outside_run_says_how_many_held_out_prompts_do_not_fit(caplog):
    def refusal(request):
        return "too long" if request.task.environment == "few" else None

    with OutsideRun(config(), "run", refusal=refusal) as run:
        run.evaluate(Memory())
    assert [(event["problems"], event["unfit"]) for event in events()] == [(4, 4)]
    assert "4 of the 8 held-out prompts do not fit" in caplog.text


def test_an_outside_run_refuses_to_skip_a_warm_start_unless_it_is_told_to():
    with pytest.raises(InputError, match="imitation is supervised"):
        OutsideRun(config(imitation=True))
    assert OutsideRun(config(imitation=True), skip_imitation=True).draw(1)


@pytest.mark.parametrize(
    ("free", "crowded", "draws"),
    [({0}, False, 1), ({1, 3, 9}, False, 4), ({7, 19}, False, 20), ({7}, True, 20)],
)
def test_a_level_is_drawn_from_only_until_it_shows_room_to_train(monkeypatch, free, crowded, draws):
    drawn = []
    streams = SimpleNamespace(
        scope=SimpleNamespace(all_environments={"slow": None}),
        build=lambda task, split, index: drawn.append(index) or index,
    )
    monkeypatch.setattr(choosing, "key_of", lambda environment, index: index)
    assert choosing.is_crowded(streams, "slow", 0, set(range(99)) - free) == crowded
    assert len(drawn) == draws
