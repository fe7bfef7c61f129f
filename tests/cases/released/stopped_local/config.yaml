format: 1
seed: 0
model: model
plugins: []
chat:
  system: null
  template_kwargs: {}
environments:
- name: sorting
  id: sorting
  settings:
    start: 3
  params:
    max_value: 19
  allow: []
curriculum:
- kind: imitation
  steps: 4
  batch: 2
  levels:
  - 0
  - 1
  learning_rate: 0.01
  demonstrations: null
  trajectories: null
- kind: static
  steps: null
  levels:
  - 0
  - 0
  mix: null
reward:
  kind: rlve
eval:
  every: 0
  problems: 1
  levels:
  - 0
  - 0
  temperature: 0.0
  environments: null
  benchmark: null
trainer:
  kind: local
  algorithm: dapo
  steps: 1
  tokens: null
  prompts: 2
  rollouts: 2
  temperature: 1.0
  max_prompt_tokens: 2048
  max_response_tokens: 8
  learning_rate: 2.0e-06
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
  save_every: 2
  gpus: 0
  nodes: 1
  precision: auto
  micro_batch: 8
  generation_batch: 64
limits:
  verify_seconds: 10.0
  generate_seconds: 60.0
  memory_mb: 2048
  workers: null
  error_share: 0.1
logging:
  tensorboard: false
  wandb: null
sample_groups: 1
versions:
  python: 3.11.7
  gym-core: 0.1.0
  torch: 2.13.0+cpu
  transformers: 5.27.1
  peft: 0.22.0
