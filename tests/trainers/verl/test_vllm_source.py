"""What gym-core sends to vLLM, against the source of the version that verl pins."""

import ast
import asyncio
import sys
from importlib.metadata import requires
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
import verl
from verl.workers.rollout.replica import TokenOutput

import tiny_model
from gym_core import Request, Setup
from gym_core.run.loop import dry_run
from gym_core_models.loading import load_chat
from gym_core_verl import guard, rollouts
from gym_core_verl.agent_loop import Turns
from gym_core_verl.settings import VerlSettings

SERVER = Path(verl.__file__).parent / "workers/rollout/vllm_rollout/vllm_async_server.py"


@pytest.fixture(scope="module")
def source():
    (pin,) = (each for each in requires("verl") if each.startswith("vllm==") and '"vllm"' in each)
    version = pin.partition(";")[0].removeprefix("vllm==")
    (wheel,) = Path(sys.prefix, "wheels").glob(f"vllm-{version}-*.whl")
    with ZipFile(wheel) as archive:
        yield lambda name: archive.read(f"vllm/{name}").decode()


def fields(text, name):
    (found,) = (node for node in ast.walk(ast.parse(text)) if getattr(node, "name", "") == name)
    return {line.target.id for line in found.body if isinstance(line, ast.AnnAssign)}


def sent_to_vllm(model, request):
    """The sampling parameters of one rollout, and what the agent loop makes of its tokens."""
    settings, sent = VerlSettings(max_response_tokens=9), {}

    async def generate(request_id, *, prompt_ids, sampling_params):
        sent.update(sampling_params)
        return TokenOutput(token_ids=[17, 2], stop_reason="completed")

    rollout = SimpleNamespace(name="vllm")
    config = SimpleNamespace(
        config=SimpleNamespace(actor_rollout_ref=SimpleNamespace(rollout=rollout))
    )
    agent = Turns(config, SimpleNamespace(generate=generate), tiny_model.tokenizer())
    chat = load_chat(model, settings, Setup(model, {}, 0, {}))
    order = rollouts.order(chat, request, rollouts.unfiltered(0.5))
    return sent, asyncio.run(agent.run({}, order=order, uid="a", session_id=0))[0]


def test_every_sampling_parameter_is_one_of_vllms(source, untrained):
    sent, output = sent_to_vllm(untrained, Request(({"role": "user", "content": "3"},)))
    assert {"stop_token_ids", "max_tokens", "top_k"} <= set(sent)
    assert set(sent) <= fields(source("sampling_params.py"), "SamplingParams")
    assert "if self.top_k < -1:" in source("sampling_params.py")
    assert (output.extra_fields["text"], output.extra_fields["cut_off"]) == ("7", False)


def test_a_schema_goes_to_vllm_as_its_structured_outputs(source, untrained, monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", SimpleNamespace())
    stub = SimpleNamespace(StructuredOutputsParams=dict)
    monkeypatch.setitem(sys.modules, "vllm.sampling_params", stub)
    request = Request(({"role": "user", "content": "3"},), schema={"type": "object"})
    sent, _ = sent_to_vllm(untrained, request)
    assert set(sent) <= fields(source("sampling_params.py"), "SamplingParams")
    assert sent["structured_outputs"] == {"json": '{"type": "object"}'}
    assert "json" in fields(source("sampling_params.py"), "StructuredOutputsParams")
    assert "'skip_tokenizer_init': False" in ast.unparse(ast.parse(SERVER.read_text()))


@pytest.mark.parametrize(
    "name", ["rlve_8gpu", "rlve_multinode", "engineer_qwen3_4b", "iwm_3b_verl"]
)
def test_every_engine_setting_is_passed_on_by_verl_and_taken_by_vllm(source, name):
    resolved = dry_run(name, None, {})
    rollout = resolved["verl"]["actor_rollout_ref"]["rollout"]
    prefix = "actor_rollout_ref.rollout."
    overridden = [key for key in resolved["config"]["trainer"]["overrides"] if prefix in key]
    ours = {"dtype", "max_num_seqs", "tensor_model_parallel_size", "seed"}
    ours |= {key.removeprefix(prefix) for key in overridden}
    (arguments,) = (
        node.value
        for node in ast.walk(ast.parse(SERVER.read_text()))
        if isinstance(node, ast.Assign) and ast.unparse(node).startswith("args = {'dtype'")
    )
    passed = {
        ast.unparse(value).rpartition("self.config.")[2]: key.value
        for key, value in zip(arguments.keys, arguments.values, strict=True)
        if key
    }
    assert {passed[key] for key in ours} <= fields(source("engine/arg_utils.py"), "EngineArgs")
    (dtypes,) = (line for line in source("config/model.py").splitlines() if "ModelDType =" in line)
    assert f'"{rollout["dtype"]}"' in dtypes
    assert rollout["prompt_length"] + rollout["response_length"] <= rollout["max_model_len"]
    assert rollout["max_num_seqs"] <= rollout["max_num_batched_tokens"]


def test_the_guards_variables_are_ones_that_vllm_reads(source):
    with guard.private_home() as variables:
        names = [name for name in variables if name.startswith("VLLM_")]
    assert len(names) == 2
    assert all(f'"{name}": lambda' in source("envs.py") for name in names)
