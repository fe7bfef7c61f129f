# RL of SmolLM2-135M-Instruct. Give the base as `model`.
plugins: terse_environments.py
chat: {template: terse.jinja}
environments: distinct_sorting
curriculum: frontier
eval: {every: 0, problems: 160, levels: [1, 4]}
sample_groups: 0
trainer:
  kind: local
  gpus: 0
  precision: bf16
  steps: 100000
  flops: 1.8e13
  prompts: 8
  learning_rate: 2e-5
  max_response_tokens: 32
  micro_batch: 64
  generation_batch: 160
  save_every: 0
