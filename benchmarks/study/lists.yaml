# RL on lists that are longer than any that the base model has seen. Give it as `model`.
plugins: [terse_environments.py, list_tasks.py]
environments: select
curriculum: frontier
eval: {every: 0, problems: 72, levels: [4, 9]}
sample_groups: 0
trainer:
  kind: local
  gpus: 0
  steps: 100000
  flops: 4e11
  prompts: 16
  learning_rate: 3e-4
  max_response_tokens: 17
  micro_batch: 128
  generation_batch: 512
  save_every: 0
