# A 135M model learns to cross small lakes, on two CPU cores.
# Needs the mapf and train extras.
seed: 0
model: HuggingFaceTB/SmolLM2-135M-Instruct
chat: {system: ""}

environments:
  - name: mapf
    settings: {brief: true}       # the warm start teaches the rules, so the prompt can be short

curriculum:
  - {kind: imitation, steps: 24, batch: 8, levels: [0, 1], learning_rate: 2e-4}
  - {kind: sliding_window, threshold: 0.7, window: 2}

eval: {every: 0, problems: 128, levels: [0, 1]}

trainer:
  kind: local
  algorithm: grpo
  steps: 20
  prompts: 8
  rollouts: 4
  learning_rate: 1.5e-5
  max_response_tokens: 72
  save_every: 0
