environments: [sorting, blocksworld]
curriculum: [{kind: imitation, steps: 1, batch: 2}, {kind: frontier}]
eval: {every: 0, problems: 1, levels: 0}
trainer: {kind: simulated, steps: 6, prompts: 4, rollouts: 4, save_every: 2}
sample_groups: 0
