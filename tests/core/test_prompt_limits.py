"""Prompts that do not fit. Those of `repeat` have about 25 tokens, and 100 more at each level."""

import pytest

from gym_core import InputError, OutsideRun, Play
from run_folders import ROOT, events, read_lines, rehearse


def run(limit, steps=12, **blocks):
    trainer = {"kind": "simulated", "algorithm": "grpo", "skill": 50, "steps": steps}
    usual = {"environments": ["repeat"], "eval": {"problems": 10, "levels": 0}, "sample_groups": 8}
    return rehearse(
        plugins=[str(ROOT / "tests/faulty.py")],
        trainer={**trainer, "max_prompt_tokens": limit},
        **{**usual, **blocks},
    )


def trained_levels():
    return {line["difficulty"] for line in read_lines("run/rollouts.jsonl")}


def test_a_window_stops_below_the_level_that_does_not_fit_until_the_limit_is_raised(caplog):
    window = {"kind": "sliding_window", "min_prompts": 1, "window": 2}
    assert run(290, curriculum=window)["caps"] == {"repeat": 2}
    assert trained_levels() == {0, 1, 2}
    assert caplog.text.count("repeat is capped at level 2") == 1
    assert [step["groups"] for step in events(kind="step")] == [8] * 12

    run(290, 14, curriculum=window)
    assert not any("unfit" in step for step in events(kind="step")[12:])
    assert events(kind="step")[-1]["envs"] == {"repeat": {"low": 1, "high": 2}}

    assert run(590, 24, curriculum=window)["envs"] == {"repeat": {"low": 4, "high": 5}}


@pytest.mark.parametrize(
    ("curriculum", "levels"),
    [
        ({"kind": "static", "levels": [1, 9]}, {1, 2}),
        ({"kind": "static", "levels": [7, 9]}, {2}),
        ({"kind": "static", "mix": [{"level": 0}, {"level": 8}]}, {0, 2}),
        ("stubborn", {2}),
    ],
)
def test_a_cap_holds_for_any_curriculum(caplog, curriculum, levels):
    run(290, 3, curriculum=curriculum)
    assert trained_levels() == levels
    assert caplog.text.count("is capped") == 1


@pytest.mark.parametrize("level", [None, 1])
def test_a_task_that_its_own_params_make_too_long_is_lost_and_caps_nothing(caplog, level):
    mix = [{"level": 2}, {"level": level, "params": {"words": 500}}]
    assert run(290, 3, curriculum={"kind": "static", "mix": mix})["caps"] == {}
    assert trained_levels() == {2}
    assert sum(step.get("unfit", 0) for step in events(kind="step")) > 10
    assert caplog.text.count("no level to go down to") == 1


def test_an_environment_that_never_fits_is_left_out_and_if_alone_ends_the_run(caplog):
    wordy = {"name": "repeat", "id": "wordy", "params": {"words": 500}}
    run(290, 3, environments=[wordy, "repeat"])
    assert {line["id"] for line in read_lines("run/rollouts.jsonl")} == {"repeat"}
    assert "wordy has prompts that do not fit" in caplog.text
    evaluation = {"problems": 1, "environments": ["sorting"]}
    with pytest.raises(InputError, match=r"raise trainer\.max_prompt_tokens from 290"):
        run(290, out="alone", environments=[wordy], eval=evaluation)


def test_held_out_prompts_that_do_not_fit_stay_out_of_every_evaluation(caplog):
    evaluation = {"problems": 10, "levels": [0, 4]}
    run(290, 1, eval=evaluation)
    assert "4 of the 10 held-out prompts do not fit" in caplog.text
    run(900, 2, eval=evaluation)
    assert [(each["problems"], each["unfit"]) for each in events(kind="eval")] == [(6, 4)] * 3
    with pytest.raises(InputError, match="2 of the 6 held-out prompts do not fit"):
        run(190, 3, eval=evaluation)


def test_a_run_with_no_held_out_prompt_that_fits_is_refused():
    with pytest.raises(InputError, match="10 of the 10 held-out prompts do not fit"):
        run(5)


def test_an_episode_ends_where_its_prompt_outgrows_the_limit_and_caps_its_level(caplog):
    summary = run(290, 4, environments=["walk"], curriculum={"kind": "static", "levels": 4})
    lines = read_lines("run/rollouts.jsonl")
    seen = {(line["step"], line["difficulty"], *line["failures"]) for line in lines}
    assert seen == {(1, 4, "prompt_limit"), (2, 3, "prompt_limit"), (3, 2), (4, 2)}
    assert {len(line["turns"]) for line in lines} == {3}
    assert summary["caps"] == {"walk": 2}
    assert caplog.text.count("in a later turn") == 1


def test_a_wordy_rollout_is_lost_and_caps_no_level():
    def refusal(request):
        return "too long" if len(str(request.messages)) > 5000 else None

    entry = {"name": "blocksworld", "settings": {"history": "all"}}
    given = {"environments": [entry], "curriculum": {"kind": "static", "levels": 2}}
    session = OutsideRun({**given, "eval": {"problems": 1}}, refusal=refusal)
    for _ in range(3):
        (request,) = session.draw(1)
        assert request.task.level == 2
        (play := Play(request)).take("Hm. " * 2000 + "<answer>wait</answer>", refusal)
        session.record([session.score(request, [play])])
        assert session.end_step()["failures"] == {"prompt_limit": 1}
