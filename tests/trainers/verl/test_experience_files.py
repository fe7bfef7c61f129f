"""Other libraries read `gym-core experience`'s files as they are."""

import datasets
import pytest
from omegaconf import OmegaConf
from verl.trainer.sft_trainer_ray import create_sft_dataset

import tiny_model
from run_folders import read_lines


@pytest.mark.parametrize("name", ["expert", "iwm"])
def test_datasets_and_verls_supervised_trainer_read_them(cli, name):
    cli("experience", "blocksworld", "-n", 2, "--out", "out")
    path = f"out/{name}.jsonl"
    lines, tokenizer = read_lines(path), tiny_model.byte_tokenizer()
    assert list(datasets.Dataset.from_json(path, cache_dir="cache")) == lines

    custom = {"path": "pkg://gym_core_verl.jsonl_dataset", "name": "Messages"}
    config = OmegaConf.create({"custom_cls": custom, "pad_mode": "no_padding"})
    rows = create_sft_dataset(path, config, tokenizer, None)
    assert len(rows) == len(lines)
    taught = tokenizer.decode(rows[0]["input_ids"][rows[0]["loss_mask"].bool()])
    assert taught == lines[0]["messages"][-1]["content"] + "<end>"
