model: model
environments: [{name: sorting, params: {max_value: 19}}]
curriculum: [{kind: imitation, steps: 4, batch: 2, learning_rate: 0.01}, {kind: static, levels: 0}]
eval: {every: 0, problems: 1, levels: 0}
trainer: {kind: local, gpus: 0, steps: 1, prompts: 2, rollouts: 2, max_response_tokens: 8, save_every: 2}
