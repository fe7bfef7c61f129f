# Early Experience (arXiv 2510.08558) on a generated TravelPlanner, slot by slot. Only rehearsed.
# It needs the vllm extra. It uses all the GPUs that it is given.
# The paper's: 45 plans, every admissible action, the batch, the rate and its decay.
# The steps and the levels are our own choices.
# For self-reflection, change `kind` to self_reflection, remove the keys that only iwm has, and give
# `alternatives: 30` and the larger model that writes: `endpoint: {url: …, model: …}`.
seed: 0
model: Qwen/Qwen2.5-7B-Instruct
environments:
  - {name: travel_planner, settings: {mode: steps}}

curriculum:
  - kind: iwm
    demonstrations: 45
    levels: [2, 7]
    proposals: admissible
    alternatives: 64
    validation: 0
    steps: 1500
    batch: 16
    learning_rate: 1e-5

eval:
  every: 0
  problems: 180
  levels: [2, 7]
  environments:
    - travel_planner
    - {name: travel_planner, id: unseen, settings: {mode: steps, distribution: out}}

trainer:
  kind: verl
  rollout: vllm
  decay: cosine
  max_prompt_tokens: 8192
  max_response_tokens: 256
