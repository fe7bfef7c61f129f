"""Stock verl reads an export and grades it, with its own loader, data set and reward managers."""

import asyncio
import json
from pathlib import Path

import datasets
import pytest
import torch
import verl.trainer
from hydra import compose, initialize_config_dir
from verl import DataProto
from verl.trainer.ppo.metric_utils import process_validation_metrics
from verl.trainer.ppo.reward import load_reward_manager
from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn

import tiny_model
from gym_core import RunError, rewards

FUNCTION = "reward.custom_reward_function"
BY_NAME = f"{FUNCTION}.path=pkg://gym_core.rewards"

BROKEN = """
from gym_core_algorithms.sorting import Sorting

class Broken(Sorting):
    def verify(self, problem, answer):
        raise KeyError("oops")
"""


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


def graded(overrides, respond):
    """Each row of rows.parquet as verl loads it, and its manager's result for each response."""
    folder = Path(verl.trainer.__file__).with_name("config")
    with initialize_config_dir(str(folder), version_base=None):
        config = compose("ppo_trainer", overrides)
    tokenizer = tiny_model.byte_tokenizer()
    rows = list(RLHFDataset("rows.parquet", tokenizer, config.data))

    def batch(row, response):
        ids = torch.tensor(tokenizer.encode(response + "<eos>"))
        played = {"responses": ids, "attention_mask": torch.ones_like(ids)}
        return DataProto.from_single_dict(collate_fn([{**row, **played}]))

    async def grade():
        manager = load_reward_manager(config, tokenizer)
        batches = [batch(row, response) for row in rows for response in respond(row)]
        return await asyncio.gather(*map(manager.run_single, batches))

    return rows, asyncio.run(grade())


@pytest.mark.parametrize(
    "overrides",
    [
        [BY_NAME],
        [f"{FUNCTION}.path={rewards.__file__}", f"{FUNCTION}.name=compute_score"],
        [BY_NAME, "reward.reward_manager.name=dapo"],
    ],
    ids=["by name", "by path", "dapo"],
)
def test_verl_loads_the_rows_and_the_reward(cli, overrides):
    arguments = ["-d", 20, "-n", 2, "--system", "Hi", "--out", "rows.parquet"]
    assert cli("export", "sorting", "multiplication", *arguments).code == 0

    def respond(row):
        problem = json.loads(row["reward_model"]["ground_truth"])["problem"]
        if row["data_source"] == "sorting":
            right, poor = " ".join(map(str, sorted(problem["numbers"]))), 1
        else:
            right = problem["left"] * problem["right"]
            poor = right + 1
        return [f"<answer>{right}</answer>", f"<answer>{poor}</answer>", "I give up."]

    rows, results = graded(overrides, respond)
    assert [row["index"] for row in rows] == [0, 1, 2, 3]
    assert [message["role"] for message in rows[0]["raw_prompt"]] == ["system", "user"]
    assert [result["reward_score"] for result in results] == [1, -0.5, -1, 1, 0, -1] * 2

    extras = [result["reward_extra_info"] for result in results]
    metrics = process_validation_metrics(
        [row["data_source"] for row in rows for _ in range(3)],
        [str(row["index"]) for row in rows for _ in range(3)],
        {key: [extra[key] for extra in extras] for key in extras[0]},
    )
    assert metrics["sorting"]["acc"]["mean@3"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("manager", ["Naive", "Dapo"])
def test_our_managers_let_the_reward_see_marks_that_are_special_tokens(cli, manager):
    cli("export", "multiplication", "-n", 1, "--out", "rows.parquet")

    def respond(row):
        problem = json.loads(row["reward_model"]["ground_truth"])["problem"]
        answer = f"<answer>{problem['left'] * problem['right']}</answer>"
        return [f"<think>{answer}", f"<think>{answer}</think>No.", f"<think>Hm.</think>{answer}"]

    keys = [
        "source=importlib",
        f"name={manager}",
        "module.path=pkg://gym_core_verl.reward_managers",
    ]
    _, results = graded([BY_NAME, *(f"reward.reward_manager.{key}" for key in keys)], respond)
    assert [result["reward_score"] for result in results] == [-1, -1, 1]


def test_a_verifiers_failure_in_a_plugin_file_reaches_verl_as_an_exception(cli):
    Path("broken.py").write_text(BROKEN)
    cli("--plugin", "broken.py", "export", "broken", "-n", 2, "--out", "rows.parquet")
    overrides = [BY_NAME, f"+{FUNCTION}.reward_kwargs.plugins=[{Path('broken.py').resolve()}]"]
    with pytest.raises(RunError, match="the verifier of broken failed: KeyError"):
        graded(overrides, lambda row: ["<answer>1</answer>"])
