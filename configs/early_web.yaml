# Early Experience (arXiv 2510.08558) on web pages. Only rehearsed.
# It needs the miniwob and vllm extras, and Chromium. It uses all the GPUs that it is given.
# It has the paper's settings for WebArena-Lite: the episodes, the alternatives, the summaries and
# the decay. The pages are MiniWoB's, since WebArena needs your own sites and `trajectories`.
# The steps, the batch and the rate are our own choices.
# For self-reflection, change `kind` to self_reflection, remove the keys that only iwm has, and give
# `alternatives: 5` and the larger model that writes: `endpoint: {url: …, model: …}`.
seed: 0
model: Qwen/Qwen2.5-7B-Instruct
environments:
  - miniwob/click-checkboxes
  - miniwob/click-tab-2
  - miniwob/login-user
  - miniwob/read-table

curriculum:
  - kind: iwm
    demonstrations: 554
    levels: [0, 1]
    alternatives: 5
    summaries: model
    steps: 1500
    batch: 16
    learning_rate: 1e-5

eval:
  every: 0
  problems: 32
  levels: [0, 1]
  environments:                   # one task that is trained on, and two that are not
    - miniwob/click-checkboxes
    - miniwob/click-collapsible-2
    - miniwob/enter-password

trainer:
  kind: verl
  rollout: vllm
  decay: cosine
  max_prompt_tokens: 4096
  max_response_tokens: 256
