"""`eval` and `probe` against a real `vllm serve`, and what else vLLM must take from us."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest.mock import MagicMock

import httpx
import pytest
import torch
import zmq
from transformers import GenerationConfig

import gym_core
import learning
import manual
import tiny_model
from gym_core import Demonstration, Play, Setup, TrainerSettings, tool_call
from gym_core_local.trainer import Local
from gym_core_verl import guard, hydra_config, launcher, vllm_cpu
from gym_core_verl.hardware import Hardware
from gym_core_verl.settings import VerlSettings
from gym_core_verl.vllm_cpu import kernels
from run_folders import ROOT, read_lines

SORTING = ("sorting", "-p", "start=2", "-p", "max_value=19", "--max-tokens", 10, "--json")
REHEARSING = {**os.environ, vllm_cpu.SWITCH: "1", "PYTHONPATH": str(ROOT / "tests")}


@contextmanager
def serving(model, log, *options):
    """Start vLLM with the manual's command."""
    (line,) = manual.left_to(__file__, "sh")
    switch, program, verb, _, *shown = line.split()
    assert switch == f"{vllm_cpu.SWITCH}={REHEARSING[vllm_cpu.SWITCH]}"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name(program), verb, model, *shown]
    command += ["--port", str(port), *options]
    with (
        log.open("w") as file,
        subprocess.Popen(command, env=REHEARSING, stdout=file, stderr=file) as server,
    ):
        try:
            for _ in range(1200):
                assert server.poll() is None, log.read_text()
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/health").raise_for_status()
                    break
                time.sleep(0.5)
            yield ("--model", "mine", "--endpoint", f"http://127.0.0.1:{port}")
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def sorter(tmp_path_factory):
    folder = learning.unsure_sorter(tmp_path_factory.mktemp("sorter"))
    own = {"do_sample": True, "top_k": 1, "repetition_penalty": 5.0}  # which eval must turn off
    GenerationConfig(eos_token_id=[1, 2], **own).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def endpoint(sorter, tmp_path_factory):
    with serving(sorter, tmp_path_factory.mktemp("server") / "log") as arguments:
        yield arguments


def responses(folder):
    lines = read_lines(f"{folder}/responses.jsonl")
    return {line["index"]: (line["response"].split(), line["status"]) for line in lines}


def test_eval_gets_from_vllm_the_greedy_responses_of_the_same_model_run_here(cli, sorter, endpoint):
    problems = (*SORTING, "-d", 0, "-n", 30)
    assert cli("eval", *problems, *endpoint, "--out", "served").code == 0
    assert cli("eval", *problems, "--model", sorter, "--out", "here").code == 0
    assert responses("served") == responses("here")
    assert len({" ".join(words) for words, _ in responses("served").values()}) > 20


def test_eval_samples_as_it_says_and_not_as_the_models_generation_config(cli, endpoint):
    assert cli("eval", *SORTING, "-d", 0, "-n", 1, "-k", 32, *endpoint, "--out", "k").code == 0
    assert len({line["response"] for line in read_lines("k/responses.jsonl")}) > 1


def test_probe_finds_that_the_model_is_below_the_first_level(cli, endpoint):
    (found,) = cli("probe", *SORTING, *endpoint, "-n", 48).lines
    sorting = found["environments"]["sorting"]
    assert (sorting["rollouts"], sorting["failed_requests"], sorting["start"]) == (48, 0, 0)
    assert 0 < sorting["levels"]["0"]["correct"] < sorting["levels"]["0"]["rollouts"]


def test_a_limit_that_vllm_refuses_in_every_request_stops_the_job(cli, endpoint):
    result = cli("eval", "sorting", *endpoint, "--max-tokens", 4000)
    assert (result.code, "refused each of the first 8" in result.err) == (1, True)


@pytest.mark.slow
def test_eval_plays_tools_through_vllms_own_parser_and_template(cli):
    """A tiny model learns one episode by heart, so it repeats that only from the same prompts."""
    template = (
        "{% for t in tools or [] %}[{{ t.function.name }}]{% endfor %}{% for m in messages %}"
        "<{{ m.role }}>{{ m.content or '' }}{% for c in m.tool_calls or [] %}<tool_call>"
        "{{ {'name': c.function.name, 'arguments': c.function.arguments} | tojson }}</tool_call>"
        "{% endfor %}<end>{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}"
    )
    words = tiny_model.byte_tokenizer(template=template)
    model = tiny_model.save("base", words=words, max_position_embeddings=512, eos_token_id=[1, 2])
    Path("rows.csv").write_text("question,answer\nTwice 21?,42\n")
    entry = {
        "name": "dataset",
        "settings": {"path": "rows.csv", "instruction": ""},
        "tools": "double",
    }
    config = {"environments": "sorting", "plugins": [str(ROOT / "tests/verl_plugins.py")]}
    config |= {"eval": {"environments": [entry], "levels": 0}, "trainer": "local"}
    Path("c.yaml").write_text(json.dumps(config))
    trainer = Local(TrainerSettings(gpus=0, max_response_tokens=90), Setup(model, {}, 0, {}))
    with gym_core.session(config | {"curriculum": "static"}) as session:
        play, taught = Play(session.held_out[0]), []
        for response in (tool_call("double", number=21), "<answer>42</answer>"):
            taught.append(Demonstration(play.request, response))
            play.take(response)
    trainer._learner.set_learning_rate(1e-2)
    assert any(trainer.supervise(taught)["loss"] < 0.005 for _ in range(500))
    trainer.export(Path("taught"))

    parsing = ("--enable-auto-tool-choice", "--tool-call-parser", "hermes")
    with serving("taught", Path("log"), *parsing) as endpoint:
        assert (
            cli("eval", "--config=c.yaml", *endpoint, "--max-tokens=90", "--out=served").code == 0
        )
    (line,) = read_lines("served/responses.jsonl")
    assert [turn["observation"] for turn in line["turns"]] == ["", "42"]
    assert line["status"] == "correct"


def test_vllm_loads_every_weight_of_an_export_from_qwen3_5():
    """Its recurrent layers need vLLM's compiled kernels to run, so this goes no further."""
    trainer = Local(TrainerSettings(gpus=0), Setup(tiny_model.save_qwen3_5("qwen"), {}, 0, {}))
    torch.nn.init.constant_(trainer.network.model.lm_head.weight, 0.5)
    trainer.export(Path("out"))
    done = subprocess.run(
        [sys.executable, __file__], env=REHEARSING, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(Path("loaded.json").read_text()) == ["Qwen3_5ForConditionalGeneration", 0.5]


@pytest.mark.parametrize("switch", [None, "0"])
def test_the_shim_does_nothing_unless_it_is_asked_for(monkeypatch, switch):
    monkeypatch.delenv(vllm_cpu.SWITCH, raising=False)
    if switch:
        monkeypatch.setenv(vllm_cpu.SWITCH, switch)
    before = dict(os.environ)
    assert vllm_cpu.platform() is None
    assert dict(os.environ) == before


def runtime_variables(gpus, ranks=1):
    settings, setup = VerlSettings(gpus=gpus, rollout="vllm"), Setup("m", {}, 0, {})
    hardware = Hardware(gpus, ranks, 1, "vllm")
    config = hydra_config.compose(settings, setup, hardware)
    return launcher._options(config, hardware, setup)["runtime_env"]["env_vars"]


@pytest.mark.parametrize(
    ("cores", "threads", "ranks", "each"),
    [(8, 1, 1, "1"), (8, 4, 2, "2"), (2, 4, 1, "2"), (8, 1, 2, "1")],
)
def test_cpu_ranks_share_no_more_threads_than_the_run_was_given(
    monkeypatch, request, cores, threads, ranks, each
):
    monkeypatch.setattr(launcher, "usable_cores", lambda: cores)
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(threads)
    assert runtime_variables(0, ranks)["OMP_NUM_THREADS"] == each


def test_a_run_on_gpus_turns_the_shim_off_and_two_runs_have_sockets_of_their_own(monkeypatch):
    from gym_core_verl.weight_transfer import Receiver

    receiver = object.__new__(Receiver)
    receiver.local_rank, receiver.model_runner = 0, None
    sockets = set()
    for gpus in (1, 1, 0):
        variables = runtime_variables(gpus)
        assert variables[vllm_cpu.SWITCH] == ("0" if gpus else "1")
        monkeypatch.setenv(guard.RUN_ID, variables[guard.RUN_ID])
        sockets.add(receiver._get_zmq_handle())
    assert len(sockets) == 3


def test_a_transfer_to_an_engine_that_has_failed_raises_and_does_not_wait(monkeypatch):
    from gym_core_verl import weight_transfer

    monkeypatch.setattr(weight_transfer._Socket, "receiving", receiving := Future())
    receiving.set_exception(KeyError("no such weight"))
    sender = weight_transfer._Buckets(f"inproc://{id(receiving)}", use_shm=True)
    sender._init_socket()
    with zmq.Context.instance().socket(zmq.REP) as silent:
        silent.connect(sender.zmq_handle)
        sender.socket.send_pyobj("weights")
        with pytest.raises(KeyError, match="no such weight"):
            sender.socket.recv()
    sender.socket.close()


@pytest.mark.parametrize("window", [-1, 5])
def test_the_paged_attention_is_plain_attention(window):
    """Three requests: a whole prompt, the rest of one, and a single new token."""
    torch.manual_seed(0)
    lengths, new, table = [7, 11, 9], [7, 3, 1], torch.randperm(9).view(3, 3)
    caches = [torch.randn(9, 2, 4, 8) for _ in range(2)]
    keys, values = ([torch.randn(n, 2, 8) for n in lengths] for _ in range(2))
    slots, starts = torch.empty(27, dtype=torch.long), torch.tensor([0, 7, 18, 27])
    kernels.map_slots(starts, torch.cat([torch.arange(n) for n in lengths]), table, slots, 4)
    kernels.store(torch.cat(keys), torch.cat(values), *caches, slots)
    queries, output = [torch.randn(n, 4, 8) for n in new], torch.empty(11, 4, 8)
    step = {"seq_lens": torch.tensor(lengths), "query_start_loc": torch.tensor([0, 7, 10, 11])}
    kernels.attend(
        query=torch.cat(queries),
        key_cache=caches[0],
        value_cache=caches[1],
        output=output,
        scale=0.3,
        sliding_window=window,
        block_table=table,
        scheduler_metadata=kernels.plan(num_reqs=3, **step),
        **dict.fromkeys(["alibi_slopes", "softcap", "s_aux"]),
    )
    expected = []
    for query, key, value in zip(queries, keys, values, strict=True):
        for end, heads in enumerate(query, len(key) - len(query) + 1):
            seen = slice(max(0, end - window) if window > 0 else 0, end)
            for number, one in enumerate(heads):
                shares = (key[seen, number // 2] @ one * 0.3).softmax(0)
                expected.append(shares @ value[seen, number // 2])
    torch.testing.assert_close(output.flatten(0, 1), torch.stack(expected))


if __name__ == "__main__":
    from vllm import EngineArgs
    from vllm.config import set_current_vllm_config
    from vllm.model_executor.models import registry

    # These import torchvision, which a rehearsal lacks, and which only images need.
    for module in ("qwen2_vl.image", "qwen2_vl.video", "qwen3_vl.video"):
        family, kind = module.split(".")
        sys.modules[f"transformers.models.{family}.{kind}_processing_{family}"] = MagicMock()
    registry._run_in_subprocess = lambda function: function()

    config = EngineArgs("out", dtype="float32", language_model_only=True).create_engine_config()
    from gym_core_verl.vllm_cpu.worker import Worker

    with set_current_vllm_config(config):
        worker = Worker(vllm_config=config, local_rank=0, rank=0)
        worker.init_device()
        worker.load_model()  # it raises if the folder lacks a weight, or has a stray one
    model = worker.get_model()
    head = model.language_model.lm_head.weight[0, 0].item()
    Path("loaded.json").write_text(json.dumps([type(model).__name__, head]))
