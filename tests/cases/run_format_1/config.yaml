format: 1
seed: 0
model: null
chat:
  system: null
  template_kwargs: {}
environments:
- name: sorting
  id: sorting
  settings:
    start: 3
  params: {}
curriculum:
- kind: imitation
  steps: 1
  batch: 16
  levels:
  - 0
  - 1
  learning_rate: null
- kind: sliding_window
  steps: null
  threshold: 0.7
  window: 4
  min_prompts: 8
reward:
  kind: rlve
eval:
  every: 10
  problems: 2
  levels:
  - 0
  - 4
  temperature: 0.0
  environments: null
  benchmark: null
trainer:
  kind: simulated
  algorithm: grpo
  steps: 3
  prompts: 8
  rollouts: 2
  temperature: 1.0
  max_prompt_tokens: 2048
  max_response_tokens: 1024
  learning_rate: 0.25
  weight_decay: 0.01
  max_grad_norm: 1.0
  updates_per_step: 1
  clip_low: 0.2
  clip_high: null
  kl: 0.0
  lora: null
  draw_prompts: null
  max_refills: 3
  overlong_tokens: null
  overlong_penalty: 1.0
  save_every: 10
  gpus: null
  nodes: 1
  precision: auto
  micro_batch: 8
  generation_batch: 64
  skill: 2.0
sample_groups: 1
versions:
  python: 3.11.7
  gym-core: 0.1.0
