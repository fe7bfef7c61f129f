# Three rounds of MAPF with two agents, from a random first config. Give the base as `model`.
environments:
  - {name: mapf_makespan, settings: {brief: true}, params: {agents: 2}}
curriculum:
  kind: engineer
  engineer: none
  rounds: 3
  instances: 3200
  epochs: 1
  validation: 64
  axis: size
  values: [4, 5, 6, 7]
  knobs: {hole_ratio: [0, 0.5], wait_ratio: [0, 1]}
  max_tokens: 400
eval:
  every: 0
  problems: 700
  levels: [1, 7]
  environments:
    - {name: mapf_makespan, id: test, settings: {brief: true}, params: {agents: 2, hole_ratio: 0.2}}
sample_groups: 0
trainer:
  kind: local
  gpus: 0
  algorithm: grpo
  prompts: 32
  rollouts: 4
  steps: 300
  learning_rate: 2e-4
  max_response_tokens: 32
  micro_batch: 128
  generation_batch: 512
  save_every: 0
