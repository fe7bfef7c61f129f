# SmolLM2-135M-Instruct as published. Its prompt does not say how to answer, so it starts at 0.
model: HuggingFaceTB/SmolLM2-135M-Instruct
plugins: terse_environments.py
chat: {template: terse.jinja}
environments: distinct_sorting
curriculum: frontier
eval: {every: 0, problems: 64, levels: [0, 1]}
sample_groups: 0
trainer:
  kind: local
  gpus: 0
  precision: bf16
  steps: 100000
  flops: 5e12
  prompts: 4
  learning_rate: 5e-5
  max_response_tokens: 18
  micro_batch: 64
  save_every: 0
