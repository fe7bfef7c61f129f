# Early Experience (arXiv 2510.08558) on ALFWorld. Only rehearsed.
# It needs the alfworld and vllm extras. It uses all the GPUs that it is given.
# The steps, the rate and the levels are our own choices.
# For the paper's other methods, replace the curriculum with imitation, self_reflection or star.
seed: 0
model: Qwen/Qwen2.5-7B-Instruct
environments:
  - {name: alfworld, settings: {history: 2, list_actions: true}}

curriculum:
  - kind: iwm
    demonstrations: 1024
    levels: [3, 5]
    proposals: admissible
    alternatives: 8
    steps: 6000
    batch: 16
    learning_rate: 1e-5

eval:
  every: 0
  problems: 128
  levels: [3, 5]
  environments:
    - alfworld
    - {name: alfworld, id: unseen, settings: {history: 2, list_actions: true, distribution: out}}

trainer:
  kind: verl
  rollout: vllm
  lora: true
  max_prompt_tokens: 4096
  max_response_tokens: 256
