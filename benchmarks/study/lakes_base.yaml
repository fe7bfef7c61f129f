# The model that the study of the engineer starts from: it imitates two agents on nearly open lakes.
environments:
  - name: mapf_makespan
    settings: {brief: true}
    params: {agents: 2, hole_ratio: 0.04, wait_ratio: 0}
curriculum: {kind: imitation, steps: 800, batch: 64, levels: [1, 7]}
eval: {every: 0, problems: 70, levels: [1, 7]}
trainer:
  kind: local
  gpus: 0
  learning_rate: 3e-3
  warmup_steps: 50
  decay: linear
  max_response_tokens: 32
  micro_batch: 128
  generation_batch: 512
  save_every: 0
