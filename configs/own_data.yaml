# A 135M model on a file of questions beside a generator, scored on two test files.
# Needs the train extra. It runs on two CPU cores.
# The files in own_data/ were made from templates. No sum in a test file is in the training file.
seed: 0
model: HuggingFaceTB/SmolLM2-135M-Instruct
chat: {system: ""}

environments:
  - name: dataset
    id: stories
    settings: {path: own_data/train.csv, question: problem, answer: solution}
  - {name: sorting, settings: {start: 2}, params: {max_value: 99}}

curriculum:
  - {kind: imitation, steps: 12, batch: 8, levels: [0, 1], learning_rate: 1e-4}
  - frontier

eval:
  every: 0
  problems: 48
  levels: [0, 2]
  benchmarks:
    - {name: dataset, id: test, settings: {path: own_data/test.jsonl}}
    - {name: dataset, id: reworded, settings: {path: own_data/reworded.jsonl}, samples: 4, temperature: 0.6, top_p: 0.95}

trainer:
  kind: local
  algorithm: grpo
  steps: 30
  prompts: 8
  rollouts: 8
  learning_rate: 1.5e-5
  max_response_tokens: 32
  save_every: 0
