# experience_imitation, and then multi-turn GRPO.
# Needs the train extra. It trains HuggingFaceTB/SmolLM2-360M-Instruct.
extends: experience_imitation
curriculum:
  - {kind: imitation, demonstrations: 128, levels: [0, 1], steps: 400, batch: 16,
     learning_rate: 5e-5}
  - {kind: static, levels: [0, 1], steps: 50}
