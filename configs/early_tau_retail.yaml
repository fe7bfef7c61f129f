# Early Experience (arXiv 2510.08558) on a generated tau-bench shop. Only rehearsed.
# It needs the vllm extra. It uses all the GPUs that it is given.
# The paper's: the episodes, five alternatives with the expert's tool hidden, the batch and the rate.
# The steps and the levels are our own choices.
# For self-reflection, change `kind` to self_reflection, remove the keys that only iwm has, and give
# `alternatives: 3` and the larger model that writes: `endpoint: {url: …, model: …}`.
seed: 0
model: Qwen/Qwen2.5-7B-Instruct
environments:
  - tau_retail

curriculum:
  - kind: iwm
    demonstrations: 452
    levels: [2, 6]
    alternatives: 5
    hide_tool: true
    max_illegal: 2
    steps: 6000
    batch: 16
    learning_rate: 1e-5

eval:
  every: 0
  problems: 115
  levels: [2, 6]
  environments:
    - tau_retail
    - {name: tau_retail, id: unseen, settings: {distribution: out}}

trainer:
  kind: verl
  rollout: vllm
  max_prompt_tokens: 16384
  max_response_tokens: 256
