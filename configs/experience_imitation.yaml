# Imitation of the expert (arXiv 2510.08558), for a 360M model on blocksworld.
# Needs the train extra.
# The other experience_* examples change only this one's curriculum.
# For the paper's data-efficiency sweep, lower `demonstrations`.
seed: 0
model: HuggingFaceTB/SmolLM2-360M-Instruct
chat: {system: ""}
environments: [blocksworld]

curriculum:
  - kind: imitation
    demonstrations: 128
    levels: [0, 1]
    steps: 400
    batch: 16
    learning_rate: 5e-5

eval: {every: 0, problems: 64, levels: [0, 3]}     # levels 2 and 3 are never trained on

trainer:
  kind: local
  algorithm: grpo
  prompts: 8
  rollouts: 4
  learning_rate: 1e-5
  max_response_tokens: 192
  save_every: 50
