# The engineer on an environment that has no code for it: it turns the params that sorting declares.
# For the baseline, add: --set curriculum.1.engineer=none
seed: 0
model: HuggingFaceTB/SmolLM2-135M-Instruct
chat: {system: ""}

environments:
  - {name: sorting, settings: {start: 2}}

curriculum:
  - {kind: imitation, steps: 6, batch: 8, levels: [0, 1], learning_rate: 1e-4}
  - kind: engineer
    rounds: 3
    instances: 24
    epochs: 2
    validation: 12
    axis: count
    values: [2, 3, 4]
    knobs: {max_value: [20, 99]}
    max_tokens: 400

eval: {every: 0, problems: 96, levels: [0, 2]}
sample_groups: 8                  # keep every group, so that the instances can be measured

trainer:
  kind: local
  algorithm: grpo
  prompts: 8
  rollouts: 4
  temperature: 1.3
  learning_rate: 1.5e-5
  max_response_tokens: 32
  save_every: 0
