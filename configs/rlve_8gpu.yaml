# RLVE's recipe (arXiv 2511.07317) on one machine.
# Needs the vllm extra, 8 GPUs, a checkout of RLVE and the paper's model. Only rehearsed.
# The paper's model is revision v2, so download it first:
#   hf download nvidia/Nemotron-Research-Reasoning-Qwen-1.5B --revision v2 --local-dir ProRL-1.5B-v2
seed: 0
model: ./ProRL-1.5B-v2

environments: [sorting, multiplication, sudoku]     # for the paper's 400, see rlve_scaling_400.yaml
curriculum: {kind: sliding_window, threshold: 0.9, window: 4}
hints: false                      # the paper gives none
reward: {kind: rlve}
eval:
  every: 20
  problems: 50
  levels: [0, 4]
  temperature: 1
  benchmarks:                     # RLVE's five, with its samples and top_p; needs GYM_CORE_RLVE_PATH
    - {name: rlve/benchmarks, temperature: 0.6, max_tokens: 32768}

trainer:
  kind: verl
  gpus: 8
  algorithm: dapo
  steps: 1000
  prompts: 128
  rollouts: 16
  draw_prompts: 384
  learning_rate: 2e-6
  max_prompt_tokens: 8192
  max_response_tokens: 24576
  overlong_tokens: 0
  micro_batch: 1                  # one longest sequence's worth of tokens in a pass
  generation_batch: 256
  importance_cap: 2               # truncated importance sampling
  carry_steps: 4                  # unfinished rollouts go on in later steps
  overrides:
    actor_rollout_ref.actor.optim.betas: [0.9, 0.98]
    actor_rollout_ref.rollout.gpu_memory_utilization: 0.7
