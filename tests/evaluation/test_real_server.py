"""`eval` and the engineer against `transformers serve`, on loopback, with a tiny trained model."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
import torch
from transformers import GenerationConfig

import gym_core
import tiny_model
from gym_core import Demonstration, Imitate, Request, Setup, TrainerSettings
from gym_core_local.trainer import Local
from run_folders import events, read_lines

pytestmark = pytest.mark.slow
PROPOSAL = json.dumps({"config": {"2": {"data_ratio": 30}, "3": {"data_ratio": 70}}})
SORTING = {"name": "sorting", "settings": {"start": 2}, "params": {"max_value": 19}}


def rounds(model, **engineer):
    curriculum = {"kind": "engineer", "rounds": 2, "instances": 10, "epochs": 1, "validation": 4}
    return {
        "model": model,
        "environments": [SORTING],
        "curriculum": {
            **curriculum,
            "values": [2, 3],
            "max_tokens": 16,
            "temperature": 0,
            **engineer,
        },
        "eval": {"problems": 4, "levels": 0},
        "trainer": {
            "kind": "local",
            "gpus": 0,
            "algorithm": "grpo",
            "prompts": 10,
            "max_response_tokens": 10,
        },
        "sample_groups": 10,
    }


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It half knows how to sort, and answers an engineer's prompt with a proposal, as one token."""
    torch.set_num_threads(1)
    folder, words = tmp_path_factory.mktemp("served"), tiny_model.tokenizer()
    words.add_tokens([PROPOSAL])
    new = tiny_model.save(folder / "new", words=words, max_position_embeddings=1024)
    gym_core.train(rounds(new, retries=0), out=folder / "run", quiet=True)
    briefing = (folder / "run/rounds/stage-1/prompt.txt").read_text()
    sorting = gym_core.make("sorting", start=2)

    def shown(prompt, response):
        return Demonstration(Request(({"role": "user", "content": prompt},)), response)

    trainer = Local(TrainerSettings(gpus=0, micro_batch=24), Setup(new, {}, 0, {}))
    trainer.begin(Imitate(1, list))
    trainer._learner.set_learning_rate(3e-3)
    for step in range(70):
        samples = [sorting.sample(0, {"max_value": 19}, index=24 * step + n) for n in range(24)]
        trainer.supervise(
            [*(shown(s.prompt, s.reference) for s in samples), *[shown(briefing, PROPOSAL)] * 4]
        )
    trainer.export(folder / "model")
    GenerationConfig(eos_token_id=[1, 2], pad_token_id=0).save_pretrained(folder / "model")
    return str(folder / "model")


@pytest.fixture(scope="module")
def url(model):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", model, "--device", "cpu"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=offline) as server:
        try:
            for _ in range(1200):
                assert server.poll() is None
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health")
                    break
                except httpx.TransportError:
                    time.sleep(0.25)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_the_server_and_the_local_policy_give_the_same_verdicts(cli, model, url):
    command = ("eval", "sorting", "-pstart=2", "-pmax_value=19", "-d", "0-1", "-n", 30, "--json")
    command += ("--model", model, "--max-tokens", 10)
    served, local = cli(*command, "--endpoint", url, "--out", "a"), cli(*command, "--out", "b")
    assert (served.code, local.code) == (0, 0), served.err
    assert 0 < served.lines[0]["accuracy"] < 1
    statuses = [{l["index"]: l["status"] for l in read_lines(f"{f}/responses.jsonl")} for f in "ab"]  # noqa: E741
    assert statuses[0] == statuses[1]


def test_the_served_model_designs_the_next_round(model, url):
    gym_core.train(rounds(model, endpoint={"url": url, "model": model}), out="run", quiet=True)
    designed = events("run", "round")[1]
    assert designed["source"] == "engineer", designed
    assert [row["weight"] for row in designed["config"]] == [0.3, 0.7]
    drawn = {line["seed"]: line for line in read_lines("run/rollouts.jsonl") if line["step"] == 2}
    assert sorted(len(line["problem"]["numbers"]) for line in drawn.values()) == [2] * 3 + [3] * 7
