# A 135M model learns to sort in minutes, on two CPU cores.
# Needs the train extra.
seed: 0
model: HuggingFaceTB/SmolLM2-135M-Instruct
chat: {system: ""}                # an empty one replaces the model's own, which costs time

environments:
  - name: sorting
    params: {max_value: 9}        # level 0 has 3 digits, level 1 has 4, and so on

curriculum:
  - {kind: imitation, steps: 5, batch: 8, levels: [0, 0], learning_rate: 1e-4}
  - {kind: frontier}

eval: {every: 0, problems: 96, levels: [0, 2]}

trainer:
  kind: local
  steps: 44
  prompts: 8
  rollouts: 8
  temperature: 1.3                # at 1, most groups soon agree, and so teach nothing
  learning_rate: 3e-5
  decay: linear                   # at a constant rate, the last steps can unlearn when to stop
  max_response_tokens: 24
  micro_batch: 32
  generation_batch: 96
  save_every: 25
