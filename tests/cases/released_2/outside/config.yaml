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
curriculum:
- kind: static
  steps: null
  levels: null
  mix: null
reward:
  kind: rlve
eval:
  every: 2
  problems: 4
  levels:
  - 0
  - 0
  temperature: 1.0
  top_p: 1.0
  samples: 2
  environments: null
  benchmark: null
  benchmarks: []
trainer:
  kind: outside
  steps: 100
  tokens: null
  prompts: 8
  rollouts: 8
  max_response_tokens: 1024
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
