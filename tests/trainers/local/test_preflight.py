"""What `--dry-run` finds out from a model's files."""

import json
from pathlib import Path

import pytest
from transformers import AutoModelForCausalLM

import gym_core
import tiny_model
from gym_core import Request, Setup, TrainerSettings
from gym_core_local.trainer import Local


def config(model, **trainer):
    trainer = {"kind": "local", "gpus": 0, "steps": 1, "max_response_tokens": 4, **trainer}
    shared = {"environments": "sorting", "curriculum": "static", "eval": {"problems": 2}}
    return {"model": model, "trainer": trainer, **shared}


def dry_run(cli, written):
    Path("config.yaml").write_text(json.dumps(written))
    result = cli("train", "config.yaml", "--dry-run", "--json")
    assert result.code == (2 if result.lines[0]["obstacles"] else 0)
    return result.lines[0]


def test_a_missing_model_and_too_many_gpus_are_reported_together(cli):
    first, second = dry_run(cli, config("./absent", gpus=8))["obstacles"]
    assert "at most one GPU" in first
    assert "there is no folder" in second


def test_a_gpu_that_is_not_at_hand_is_only_a_note(cli, model, monkeypatch):
    monkeypatch.setattr("gym_core_models.devices.usable_gpus", lambda: 0)
    report = dry_run(cli, config(model, gpus=1))
    assert report["obstacles"] == []
    assert "torch sees no CUDA device" in report["notes"][0]
    assert cli("train", "config.yaml").code == 2


def test_weights_that_are_missing_whole_or_in_part_are_named(cli):
    folder = Path(tiny_model.save("m"))
    AutoModelForCausalLM.from_pretrained(folder).save_pretrained(folder, max_shard_size="100KB")
    (folder / "model.safetensors").unlink()
    assert dry_run(cli, config("./m"))["obstacles"] == []
    (shard := sorted(folder.glob("*.safetensors"))[1]).unlink()
    assert shard.name in dry_run(cli, config("./m"))["obstacles"][0]
    (folder / "model.safetensors.index.json").unlink()
    assert "weights are not in the folder" in dry_run(cli, config("./m"))["obstacles"][0]


@pytest.mark.parametrize("settings", [{}, {"kl": 0.1}, {"lora": {"rank": 64}}])
def test_the_disk_is_within_a_tenth_of_what_a_run_writes(settings):
    model = tiny_model.save("m", hidden_size=128)
    written = {**config(model, **settings), "reward": "brevity"}
    gym_core.train(written, out="run", quiet=True)
    inspection = Local.inspect(TrainerSettings(**settings), Setup(model, {}, 0, {}))

    def size(pattern):
        return sum(file.stat().st_size for file in Path("run").glob(pattern))

    assert inspection.checkpoint_bytes == pytest.approx(size("checkpoint/*/trainer/*"), rel=0.1)
    assert inspection.model_bytes == pytest.approx(size("model/*.safetensors"), rel=0.1)


def test_a_benchmarks_response_gets_the_room_that_the_model_leaves_if_that_is_half(cli):
    model = tiny_model.save_bytes("m", max_position_embeddings=400)
    trainer = Local(TrainerSettings(gpus=0), Setup(model, {}, 0, {}))
    trainer.chat.stop_ids = set()
    marks = 3  # <user>, <end> and <assistant>
    asked = Request(({"role": "user", "content": "x" * 197},), max_tokens=400)
    ((reply,),) = trainer.generate([asked])
    assert (reply.tokens, reply.cut_off) == (400 - 197 - marks, True)

    for letters, fits in ((197, True), (198, False)):
        Path("test.jsonl").write_text(json.dumps({"question": "x" * letters, "answer": 1}))
        entry = {"name": "dataset", "settings": {"path": "test.jsonl", "instruction": ""}}
        written = config(model)
        written["eval"]["benchmarks"] = [{**entry, "max_tokens": 400}]
        report = dry_run(cli, written)
        assert ("at least 200 tokens" in str(report["notes"])) == fits
        assert ("is scored whole" in str(report["obstacles"])) != fits


def test_an_engineer_whose_reply_cannot_fit_is_refused_before_any_training(cli, model):
    engineer = {"kind": "engineer", "values": [3, 4], "validation": 1, "max_tokens": 2000}
    (obstacle,) = dry_run(cli, {**config(model), "curriculum": engineer})["obstacles"]
    assert "its max_tokens is too high" in obstacle
