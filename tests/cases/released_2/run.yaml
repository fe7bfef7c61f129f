environments: [{name: dataset, settings: {path: rows.jsonl}}, sorting]
curriculum: sliding_window
eval:
  every: 2
  problems: 3
  levels: 0
  benchmarks: [{name: dataset, id: test, settings: {path: test.jsonl}}]
trainer: {kind: simulated, steps: 4, prompts: 4, rollouts: 2, skill: 0}
