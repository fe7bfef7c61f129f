environments: [walk, gap]
curriculum: tally
reward: rising
eval: {every: 0, problems: 2, levels: 0}
trainer: {kind: stepper, algorithm: grpo, steps: 4, prompts: 4, rollouts: 2}
