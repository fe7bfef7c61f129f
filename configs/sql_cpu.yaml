# A 135M model learns to query a database with tools, by multi-turn GRPO.
# Needs the train extra. It runs on two CPU cores: a short warm start, then whole conversations.
seed: 0
model: HuggingFaceTB/SmolLM2-135M-Instruct
chat: {system: ""}

environments:
  - {name: sql, settings: {max_turns: 2}}

curriculum:
  - {kind: imitation, steps: 4, batch: 8, levels: [0, 2], learning_rate: 1e-4}
  - {kind: static, levels: 0}

eval: {every: 0, problems: 48, levels: 0}

trainer:
  kind: local
  algorithm: grpo
  steps: 12
  prompts: 4
  rollouts: 6
  learning_rate: 1.5e-5
  max_response_tokens: 64
  save_every: 0
