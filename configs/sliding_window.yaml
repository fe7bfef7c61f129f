# RLVE's sliding window over three environments, on a simulated learner.
# Needs nothing more.
environments: [sorting, multiplication, sudoku]
curriculum: {kind: sliding_window, threshold: 0.9, window: 4}
eval: {every: 50, problems: 64, levels: [0, 3]}
trainer: {kind: simulated, algorithm: dapo, steps: 100, prompts: 16, rollouts: 8}
