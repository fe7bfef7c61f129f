format: 1
seed: 0
model: null
plugins: []
chat:
  system: null
  template: null
  template_kwargs: {}
environments:
- name: dataset
  id: dataset
  settings:
    path: /tmp/project/rows.jsonl
    split: null
    subset: null
    encoding: utf-8-sig
    question: question
    level: null
    solution: null
    answer: answer
    grader: math
    tolerance: 0.0
    decimal: null
    instruction: null
  params: {}
  levels: null
  allow: []
- name: sorting
  id: sorting
  settings:
    start: 3
  params: {}
  levels: null
  allow: []
curriculum:
- kind: sliding_window
  steps: null
  threshold: 0.9
  window: 4
  min_prompts: 8
  start: null
reward:
  kind: rlve
eval:
  every: 2
  problems: 3
  levels:
  - 0
  - 0
  temperature: 0.0
  top_p: 1.0
  samples: 1
  environments: null
  benchmark: null
  benchmarks:
  - name: dataset
    id: test
    settings:
      path: /tmp/project/test.jsonl
      split: null
      subset: null
      encoding: utf-8-sig
      question: question
      level: null
      solution: null
      answer: answer
      grader: math
      tolerance: 0.0
      decimal: null
      instruction: null
    params: {}
    levels: null
    allow: []
    samples: 1
    temperature: 0.0
    top_p: 1.0
    max_tokens: null
trainer:
  kind: simulated
  algorithm: dapo
  steps: 1
  tokens: null
  prompts: 4
  rollouts: 2
  temperature: 1.0
  top_p: 1.0
  top_k: null
  max_prompt_tokens: 2048
  max_response_tokens: 1024
  thinking_tokens: null
  learning_rate: 0.25
  warmup_steps: 0
  decay: none
  decay_to: 0.0
  weight_decay: 0.01
  max_grad_norm: 1.0
  updates_per_step: 1
  baseline: null
  scale: null
  ratio: null
  clipping: null
  averaging: null
  refill: null
  overlong: null
  advantage: null
  loss: null
  clip_low: 0.2
  clip_high: null
  kl: 0.0
  entropy_bonus: 0.0
  mask_cut_off: false
  importance_cap: null
  reward_floor: 0.0001
  lora: null
  draw_prompts: null
  max_refills: 3
  overlong_tokens: null
  overlong_penalty: 1.0
  save_every: 10
  keep:
    last: 1
    best: 0
  gpus: null
  nodes: 1
  precision: auto
  micro_batch: 8
  generation_batch: 64
  gradient_checkpointing: auto
  skill: 0.0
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
