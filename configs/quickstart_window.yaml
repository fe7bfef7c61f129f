# A 135M model learns to sort on RLVE's sliding window, on two CPU cores.
# Needs the train extra.
seed: 0
model: HuggingFaceTB/SmolLM2-135M-Instruct
chat: {system: ""}                # an empty one replaces the model's own, which costs time

environments:
  - name: sorting
    settings: {start: 2}          # level 0 has 2 numbers, level 1 has 3, and so on
    params: {max_value: 99}       # wide enough that held-out problems exist

curriculum:
  - {kind: imitation, steps: 6, batch: 8, levels: [0, 1], learning_rate: 1e-4}
  - {kind: sliding_window, threshold: 0.8, window: 2}

eval: {every: 0, problems: 192, levels: [0, 2]}

trainer:
  kind: local
  algorithm: grpo
  steps: 70
  prompts: 8
  rollouts: 8
  temperature: 1.3                # at 1, most groups soon agree, and so teach nothing
  learning_rate: 1.5e-5
  max_response_tokens: 32
  save_every: 25
