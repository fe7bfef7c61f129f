# Early Experience (arXiv 2510.08558) on ScienceWorld. Only rehearsed.
# It needs the scienceworld and vllm extras, and Java. It uses all the GPUs that it is given.
# The steps, the rate and the levels are our own choices.
# For the paper's other methods, replace the curriculum with imitation, self_reflection or star.
seed: 0
model: Qwen/Qwen2.5-7B-Instruct
environments:
  - {name: "scienceworld/*", settings: {history: 4}}

curriculum:
  - kind: iwm
    demonstrations: 256
    levels: 0
    proposals: admissible
    alternatives: 3
    validation: 0
    steps: 5000
    batch: 16
    learning_rate: 1e-5

eval:
  every: 0
  problems: 4
  levels: 0
  environments:
    - "scienceworld/*"
    - {name: scienceworld/find-plant, id: unseen, settings: {history: 4, distribution: out}}

trainer:
  kind: verl
  rollout: vllm
  lora: true
  max_prompt_tokens: 4096
  max_response_tokens: 256
