# The sliding_window example with only its curriculum changed, on a simulated learner.
environments: [sorting, multiplication, sudoku]
curriculum: frontier
eval: {every: 50, problems: 64, levels: [0, 3]}
trainer: {kind: simulated, algorithm: dapo, steps: 100, prompts: 16, rollouts: 8}
