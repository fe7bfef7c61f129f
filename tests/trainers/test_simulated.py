import pytest

from run_folders import events, read_lines, rehearse

FROZEN = {"kind": "simulated", "algorithm": "grpo", "learning_rate": 0, "steps": 2, "prompts": 250}


@pytest.mark.parametrize(("level", "chance"), [(2, 0.95), (5, 0.5), (8, 0.05)])
@pytest.mark.parametrize("name", ["sorting", "multiplication"])
def test_success_follows_the_formula(name, level, chance):
    curriculum = {"kind": "static", "levels": level}
    rehearse(environments=name, curriculum=curriculum, trainer={**FROZEN, "skill": 5})
    assert [step["accuracy"] for step in events(kind="step")] == pytest.approx(
        [chance] * 2, abs=0.03
    )


def test_a_task_with_no_level_counts_as_the_nearest():
    # Levels 13 and 14 have 23 and 26 numbers.
    curriculum = {"kind": "static", "mix": [{"params": {"count": 24}}]}
    rehearse(curriculum=curriculum, trainer={**FROZEN, "skill": 13})
    assert events(kind="step")[0]["accuracy"] == pytest.approx(0.5, abs=0.03)


def test_skill_grows_by_the_share_of_informative_groups():
    rehearse(trainer={**FROZEN, "learning_rate": 2, "skill": 3})
    first, second = events(kind="step")
    assert 0 < first["effective_prompt_ratio"] < 1
    assert first["skill"] == pytest.approx(3 + 2 * first["effective_prompt_ratio"])
    assert second["skill"] == pytest.approx(first["skill"] + 2 * second["effective_prompt_ratio"])


def test_a_level_far_too_hard_teaches_nothing():
    summary = rehearse(curriculum={"kind": "static", "levels": 30})
    assert summary["skipped_steps"] == 12
    assert summary["evals"][-1]["change"] == 0


def test_the_responses_are_real_and_get_the_same_verdicts_from_score(cli):
    rehearse(environments=["sorting", "multiplication", "sudoku"], sample_groups=8)
    kept, scored = (
        read_lines("run/rollouts.jsonl"),
        cli("score", "run/rollouts.jsonl", "--json").lines,
    )
    assert [line["status"] for line in kept] == [line["status"] for line in scored]
    assert {line["status"] for line in kept} == {"correct", "wrong", "invalid"}


def test_a_learning_rate_meant_for_a_real_model_gets_a_warning(caplog):
    rehearse(overrides={"trainer.learning_rate": 1e-5})
    assert "barely learn" in caplog.text


@pytest.mark.parametrize("name", ["rlve_multinode", "engineer_qwen3_4b", "iwm_3b_verl"])
def test_a_config_for_verl_is_simulated_with_one_word_changed(cli, name):
    small = ["--set=eval={problems: 1}", "--set=curriculum=static"]
    assert cli("train", name, "--set=trainer.kind=simulated", *small, "--dry-run").code == 0
