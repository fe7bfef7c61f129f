# Self-reflection, then multi-turn GRPO (arXiv 2510.08558). Needs the train extra.
# The six experience_* examples differ only in their curriculum.
# For the paper's data-efficiency sweep, lower `demonstrations`.
seed: 0
model: HuggingFaceTB/SmolLM2-360M-Instruct
chat: {system: ""}
environments: [blocksworld]

curriculum:
  - kind: self_reflection
    demonstrations: 128
    levels: [0, 1]
    steps: 400
    batch: 16
    learning_rate: 5e-5
    alternatives: 2
    max_tokens: 160
  - {kind: static, levels: [0, 1], steps: 50}

eval: {every: 0, problems: 64, levels: [0, 3]}     # levels 2 and 3 are never trained on

trainer:
  kind: local
  algorithm: grpo
  prompts: 8
  rollouts: 4
  learning_rate: 1e-5
  max_response_tokens: 192
  save_every: 50
