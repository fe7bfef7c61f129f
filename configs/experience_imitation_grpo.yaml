# experience_imitation, and then multi-turn GRPO.
# Needs the train extra.
extends: experience_imitation
curriculum:
  - {kind: imitation, demonstrations: 128, levels: [0, 1], steps: 400, batch: 16,
     learning_rate: 5e-5}
  - {kind: static, levels: [0, 1], steps: 50}
