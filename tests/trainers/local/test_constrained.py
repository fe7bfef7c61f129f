"""A model with random weights writes JSON only if the schema makes it."""

import json
from decimal import Decimal
from pathlib import Path

import jsonschema
import pytest
import torch

import gym_core
import tiny_model
from gym_core import Request
from gym_core_engineer.settings import EngineerSettings
from gym_core_engineer.space import Space
from run_folders import events

ASK = ({"role": "user", "content": "Design."},)
DEVICES = [
    0,
    pytest.param(
        1, marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
    ),
]


@pytest.fixture(scope="module")
def random_bytes(tmp_path_factory):
    return tiny_model.save_bytes(tmp_path_factory.mktemp("bytes"))


def rounds(model, out, rate=0.05, **engineer):
    config = {
        "model": model,
        "environments": "sorting",
        "curriculum": [
            {"kind": "imitation", "steps": 1, "batch": 2, "learning_rate": rate},
            {
                "kind": "engineer",
                "rounds": 2,
                "steps": 1,
                "validation": 1,
                "values": [3, 4],
                "max_tokens": 160,
            }
            | engineer,
        ],
        "eval": {"problems": 1},
        "trainer": {
            "kind": "local",
            "gpus": 0,
            "algorithm": "grpo",
            "prompts": 1,
            "max_response_tokens": 2,
        },
    }
    gym_core.train(config, out=out, quiet=True)
    return events(out, "round")[1]


@pytest.mark.parametrize("gpus", DEVICES)
def test_replies_meet_the_schema_and_leave_the_rest_of_their_batch_alone(local, random_bytes, gpus):
    knobs = {"blank_ratio": None, "box_rows": [2, 3]}
    schema = Space(EngineerSettings(values=[2, 3], knobs=knobs), gym_core.make("sudoku")).schema(10)
    trainer, free = local(random_bytes, gpus=gpus, precision="fp32"), Request(ASK, 1)
    bound, beside = trainer.generate(
        [Request(ASK, max_tokens=300, schema=schema), free], samples=8, temperature=1
    )
    for reply in bound:
        assert not reply.cut_off
        # jsonschema tests multipleOf in binary, where 0.07 is no multiple of 0.01.
        exact = {"parse_float": Decimal}
        jsonschema.validate(
            json.loads(reply.text, **exact), json.loads(json.dumps(schema), **exact)
        )
    assert len({reply.text for reply in bound}) == 8
    assert [beside] == trainer.generate([free], samples=8, temperature=1)


@pytest.mark.parametrize(
    ("constrain", "first", "source"),
    [("always", True, "engineer"), ("retries", False, "engineer"), ("never", False, "kept")],
)
def test_only_the_schema_gets_a_usable_proposal_from_random_weights(
    random_bytes, constrain, first, source
):
    assert rounds(random_bytes, "run", constrain=constrain)["source"] == source
    attempts = json.loads(Path("run/rounds/stage-2/attempts.json").read_text())
    assert attempts[0]["constrained"] == first
    assert all(each["refused"] for each in attempts if not each["constrained"])


def test_the_initial_model_designs_as_if_nothing_had_been_learned(random_bytes):
    said = lambda designed: (designed["explanation"], designed["config"])  # noqa: E731
    options = {"variant": ["guidelines"]}
    initial = said(rounds(random_bytes, "initial", engineer="initial", **options))
    assert initial == said(rounds(random_bytes, "untrained", rate=0, **options))
    assert initial != said(rounds(random_bytes, "trained", **options))


def test_a_prompt_that_does_not_fit_is_a_failed_request_and_caps_a_probe(cli, model):
    options = ("sorting", "--model", model, "--max-tokens", 10, "--set", "trainer.gpus=0", "--json")
    result = cli("eval", *options, "-d", "25-28", "-n", 4)
    assert (
        result.code,
        result.lines[0]["failed_requests"] > 0,
        result.lines[0]["problems"] > 0,
    ) == (1, True, True)
    result = cli("probe", *options, "--set", "trainer.max_prompt_tokens=3")
    assert (result.code, result.lines[0]["environments"]["sorting"]["start"]) == (1, None)
    assert "never truncated" in result.err
