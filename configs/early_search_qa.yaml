# Early Experience (arXiv 2510.08558) on a generated SearchQA. Only rehearsed.
# It needs the search and vllm extras. It uses all the GPUs that it is given.
# The paper's: the episodes, the alternatives, and summaries mixed 1:1 with imitation.
# The steps, the batch, the rate and the levels are our own choices.
# For self-reflection, change `kind` to self_reflection, remove the keys that only iwm has, and give
# `alternatives: 2` and the larger model that writes: `endpoint: {url: …, model: …}`.
seed: 0
model: Qwen/Qwen2.5-7B-Instruct
environments:
  - search_qa

curriculum:
  - kind: iwm
    demonstrations: 2082
    levels: [1, 4]
    alternatives: 30
    summaries: model
    share: 0.5
    steps: 3500
    batch: 16
    learning_rate: 1e-5

eval:
  every: 0
  problems: 500
  levels: [1, 4]
  environments:
    - search_qa
    - {name: search_qa, id: unseen, settings: {distribution: out}}

trainer:
  kind: verl
  rollout: vllm
  max_prompt_tokens: 8192
  max_response_tokens: 256
