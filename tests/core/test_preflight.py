"""`--dry-run`, on the simulated learner. tests/trainers/local/test_preflight.py has the models."""

from pathlib import Path

import pytest
import yaml

from run_folders import events, rehearse, snapshot

SOUND = {"environments": ["sorting"], "curriculum": "static", "trainer": {"kind": "simulated"}}


def dry_run(cli, *options, **blocks):
    Path("config.yaml").write_text(yaml.safe_dump({**SOUND, **blocks}, sort_keys=False))
    return cli("train", "config.yaml", "--dry-run", "--json", *options)


def test_every_fault_is_reported_together_with_its_line(cli, monkeypatch):
    monkeypatch.delenv("GYM_CORE_RLVE_PATH", raising=False)
    absent = {"name": "dataset", "settings": {"path": "absent.csv"}}
    result = dry_run(
        cli,
        environments=["sorting", absent, "rlve/set_4"],
        trainer={"kind": "simulated", "rollouts": 0, "stpes": 3, "max_prompt_tokens": 5},
        reward="rlv",
        eval={"benchmarks": ["rlve/aime24"]},
    )
    assert result.code == 2
    expected = [
        "absent.csv",
        "config.yaml:6: environments.2: RLVE's environments need a checkout",
        "did you mean 'rlve'?",
        "config.yaml:11: trainer.stpes: unknown key",
        "config.yaml:10: trainer.rollouts: should be greater",
        "rlve/aime24 needs data/BENCHMARKS",
        "held-out prompts do not fit",
    ]
    found = result.lines[0]["obstacles"]
    assert len(found) == len(expected)
    for text, obstacle in zip(expected, found, strict=True):
        assert text in obstacle
        assert obstacle in result.err
    assert [path.name for path in Path().iterdir()] == ["config.yaml"]


def test_a_fault_does_not_come_again_as_the_faults_that_follow_from_it(cli):
    own = {"name": "dataset", "id": "own", "settings": {"path": "absent.csv"}}
    blocks = {"curriculum": "engineer", "eval": {"environments": ["own"]}}
    assert len(dry_run(cli, environments=[own], **blocks).lines[0]["obstacles"]) == 1


def test_a_run_that_could_not_resume_fails_its_dry_run_and_is_left_alone(cli):
    rehearse(trainer={"kind": "simulated", "steps": 2})
    before, same = snapshot("run"), {"curriculum": "sliding_window", "eval": {"problems": 20}}
    same["trainer"] = {"kind": "simulated", "steps": 5}
    assert "resume after step 2" in dry_run(cli, "--out=run", **same).lines[0]["notes"][0]
    result = dry_run(cli, "--out=run", seed=1, **same)
    assert (result.code, "seed: 0 -> 1" in result.err) == (2, True)
    assert "is not empty" in dry_run(cli, "--out=.").err
    assert snapshot("run") == before


@pytest.mark.slow
def test_the_most_tokens_are_those_worked_by_hand(cli):
    trainer = {"kind": "simulated", "algorithm": "dapo", "steps": 20, "prompts": 4, "rollouts": 8}
    trainer |= {"draw_prompts": 6, "max_refills": 2, "max_response_tokens": 100}
    Path("test.csv").write_text("question,answer\nOne?,1\nTwo?,2\n")
    test = {"name": "dataset", "settings": {"path": "test.csv"}, "samples": 3, "max_tokens": 1000}
    blocks = {"curriculum": [{"kind": "imitation", "steps": 5}, "static"], "trainer": trainer}
    blocks["eval"] = {"every": 10, "problems": 7, "benchmarks": [test]}
    evaluated_after = [0, 5, 10, 20, 25]
    assert dry_run(cli, **blocks).lines[0]["at_most"] == {
        "steps": 25,
        "training_tokens": 20 * (3 * 6) * 8 * 100,
        "evaluations": len(evaluated_after),
        "evaluation_tokens": len(evaluated_after) * (7 * 100 + 2 * 3 * 1000),
    }
    assert cli("train", "config.yaml", "--out=run").code == 0
    assert [each["step"] for each in events(kind="eval")] == evaluated_after


@pytest.mark.parametrize(
    "curriculum",
    [
        {"kind": "engineer", "rounds": 2, "instances": 9, "validation": 1, "values": [3, 4]},
        {"kind": "imitation", "steps": 3},
    ],
)
def test_the_steps_that_are_forecast_are_those_that_the_run_takes(cli, curriculum):
    report = dry_run(cli, curriculum=curriculum, eval={"every": 0, "problems": 2}).lines[0]
    assert cli("train", "config.yaml", "--out=run").code == 0
    taken = [len(events(kind=kind)) for kind in ("step", "eval")]
    assert [report["at_most"]["steps"], report["at_most"]["evaluations"]] == taken
