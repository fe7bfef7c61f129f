environments: [{name: dataset, settings: {path: rows.jsonl}}]
curriculum: static
eval: {every: 2, problems: 4, levels: 0, samples: 2}
