"""A whole job of stock verl on an export, as the guide has it."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import learning
import manual
from run_folders import ROOT, read_lines

SMALL = """
algorithm.adv_estimator=grpo data.train_batch_size=16 data.max_prompt_length=64
data.max_response_length=10 data.dataloader_num_workers=0 reward.num_workers=1
trainer.device=cpu trainer.n_gpus_per_node=1 trainer.nnodes=1 trainer.total_epochs=1
trainer.logger=[console,file] trainer.test_freq=4 trainer.rollout_data_dir=rollouts
trainer.project_name=p trainer.experiment_name=e
transfer_queue.backend.SimpleStorage.num_data_storage_units=1
@model.use_remove_padding=false +@model.override_config.attn_implementation=sdpa
@actor.strategy=fsdp2 @actor.ppo_mini_batch_size=16 @actor.ppo_micro_batch_size_per_gpu=64
@actor.optim.lr=3e-4 @actor.use_torch_compile=false @actor.fsdp_config.use_torch_compile=false
@rollout.name=vllm @rollout.n=4 @rollout.dtype=float32 @rollout.tensor_model_parallel_size=1
@rollout.log_prob_micro_batch_size_per_gpu=64 @rollout.agent.num_workers=1 @rollout.max_num_seqs=64
@rollout.enforce_eager=true +@rollout.enable_sleep_mode=false @rollout.max_num_batched_tokens=2048
@rollout.checkpoint_engine.update_weights_bucket_megabytes=1
+@rollout.engine_kwargs.vllm.distributed_executor_backend=uni
+@rollout.engine_kwargs.vllm.kv_cache_memory_bytes=16000000
""".replace("@", "actor_rollout_ref.")


def test_main_ppo_trains_on_an_export_with_our_reward(cli):
    manual.save_files("own_trainer")
    (exports,), (added,) = (manual.left_to(__file__, language) for language in ("sh", "text"))
    for line in exports.splitlines():
        assert cli(*shlex.split(line)[1:]).code == 0
    model = Path(learning.unsure_sorter("base")).absolute()
    Path(model, "generation_config.json").write_text('{"eos_token_id": [1, 2]}')
    overrides = [*added.split(), *SMALL.split()]
    command = [
        sys.executable,
        ROOT / "tests/stock_verl.py",
        f"actor_rollout_ref.model.path={model}",
    ]
    with Path("log").open("w") as log:
        variables = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
        done = subprocess.run(
            [*command, *overrides], env=variables, stdout=log, stderr=log, timeout=900
        )
    assert done.returncode == 0, Path("log").read_text()[-5000:]

    steps = [line["data"] for line in read_lines("p/e.jsonl")]
    assert [step["actor/grad_norm"] > 0 for step in steps[1:]] == [True] * 4
    assert "val-core/sorting/acc/mean@1" in steps[-1]
    lines = read_lines("rollouts/4.jsonl")
    for line in lines:
        numbers = sorted(json.loads(line["gts"])["problem"]["numbers"])
        right = line["output"].split() == ["<answer>", *map(str, numbers), "</answer>"]
        assert (line["score"] == 1) == right
    assert 0 < sum(line["score"] == 1 for line in lines) < len(lines) == 64
