# Self-reflection, in place of experience_imitation's method.
# Needs the train extra.
extends: experience_imitation
curriculum:
  - {kind: self_reflection, demonstrations: 128, levels: [0, 1], steps: 400, batch: 16,
     learning_rate: 5e-5, alternatives: 2, max_tokens: 160}
