# engineer_cpu on sorting, where the engineer turns the params that sorting declares.
# Needs the train extra.
# For the baseline, add: --set curriculum.1.engineer=none
extends: engineer_cpu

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

trainer: {temperature: 1.3, max_response_tokens: 32}
