# SmolLM2 after the warm start that all seeds of its study share.
model: HuggingFaceTB/SmolLM2-135M-Instruct
plugins: terse_environments.py
chat: {template: terse.jinja}
environments: distinct_sorting
curriculum: {kind: imitation, levels: [0, 1], steps: 8, batch: 8, learning_rate: 1e-4}
eval: {every: 0, problems: 4, levels: 1}
trainer: {kind: local, gpus: 0, precision: bf16, max_response_tokens: 32, save_every: 0}
