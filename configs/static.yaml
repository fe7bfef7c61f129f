# quickstart_window on a fixed range of levels.
# Needs the train extra.
extends: quickstart_window
curriculum:
  - {kind: imitation, steps: 6, batch: 8, levels: [0, 1], learning_rate: 1e-4}
  - {kind: static, levels: [0, 2]}
