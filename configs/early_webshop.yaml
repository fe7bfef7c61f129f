# Early Experience (arXiv 2510.08558) on a generated WebShop.
# Needs the search and vllm extras, and GPUs. It uses all that it is given. Only rehearsed.
# The paper's: the episodes, the alternatives, the summaries, the batch and the rate.
# The steps and the levels are our own choices.
# For self-reflection, change `kind` to self_reflection, remove the keys that only iwm has, and give
# `alternatives: 3` and the larger model that writes: `endpoint: {url: …, model: …}`.
seed: 0
model: Qwen/Qwen2.5-7B-Instruct
environments:
  - {name: webshop, settings: {history: 2}}

curriculum:
  - kind: iwm
    demonstrations: 1571
    levels: [2, 7]
    alternatives: 5
    summaries: model
    steps: 40000
    batch: 4
    learning_rate: 1e-5

eval:
  every: 0
  problems: 500
  levels: [2, 7]
  environments:
    - webshop
    - {name: webshop, id: unseen, settings: {history: 2, distribution: out}}

trainer:
  kind: verl
  rollout: vllm
  max_prompt_tokens: 4096
  max_response_tokens: 256
