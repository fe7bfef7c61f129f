# A Llama of 88,000 parameters: a warm start on short lists, and then about 1.1e11 FLOPs of RL.
plugins: terse_environments.py
environments: set_difference
curriculum:
  - {kind: imitation, levels: [0, 3], steps: 500, batch: 64, learning_rate: 3e-3}
  - frontier
eval: {every: 0, problems: 480, levels: [0, 11]}
sample_groups: 0
trainer:
  kind: local
  gpus: 0
  steps: 100000
  flops: 3.45e11
  prompts: 16
  learning_rate: 6e-4
  max_response_tokens: 17
  micro_batch: 128
  generation_batch: 512
  save_every: 0
