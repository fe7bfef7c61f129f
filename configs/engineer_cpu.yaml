# Three short rounds of MAPF on a CPU, with a 135M model as both trainee and engineer.
# Needs the mapf and train extras. For the baseline, add: --set curriculum.1.engineer=none
seed: 0
model: HuggingFaceTB/SmolLM2-135M-Instruct
chat: {system: ""}

environments:
  - name: mapf
    settings: {brief: true}
    params: {agents: 1}           # two would more than double the time

curriculum:
  - {kind: imitation, steps: 24, batch: 8, levels: [0, 1], learning_rate: 2e-4}
  - kind: engineer
    rounds: 3
    instances: 24
    epochs: 2
    validation: 12
    axis: size
    values: [3, 4, 5]
    knobs: {hole_ratio: [0.1, 0.4]}
    max_tokens: 400

eval: {every: 0, problems: 96, levels: [0, 2]}
sample_groups: 8                  # keep every group, so that the instances can be measured

trainer:
  kind: local
  algorithm: grpo
  prompts: 8
  rollouts: 4
  learning_rate: 1.5e-5
  max_response_tokens: 72
  save_every: 0
