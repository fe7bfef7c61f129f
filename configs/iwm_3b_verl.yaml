# Implicit world modelling and then multi-turn GRPO for a 3B model, on verl.
# Needs the vllm extra, and 8 GPUs. Only rehearsed.
# It follows the method of arXiv 2510.08558, with settings of our own.
seed: 0
model: Qwen/Qwen2.5-3B-Instruct
environments:
  - {name: household, settings: {list_actions: true}}

curriculum:
  - kind: iwm
    demonstrations: 1024
    levels: [0, 5]
    alternatives: 8
    steps: 1500
    batch: 128
    learning_rate: 1e-5
  - {kind: sliding_window, start: 5, steps: 150}

eval: {every: 250, problems: 256, levels: [0, 9]}

trainer:
  kind: verl
  gpus: 8
  algorithm: grpo
  prompts: 32
  rollouts: 8
  learning_rate: 1e-6
  max_prompt_tokens: 1024
  max_response_tokens: 256
  save_every: 100
  generation_batch: 256
  overrides:
    actor_rollout_ref.rollout.max_model_len: 4096
