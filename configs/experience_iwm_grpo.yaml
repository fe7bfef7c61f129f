# experience_iwm, and then multi-turn GRPO.
# Needs the train extra.
extends: experience_imitation
curriculum:
  - {kind: iwm, demonstrations: 128, levels: [0, 1], steps: 400, batch: 16,
     learning_rate: 5e-5, alternatives: 3}
  - {kind: static, levels: [0, 1], steps: 50}
