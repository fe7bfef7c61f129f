# Early Experience on web pages.
# Needs the miniwob and vllm extras, Chromium and GPUs. Only rehearsed.
# It has the paper's settings for WebArena-Lite: the episodes, the alternatives, the summaries and
# the decay. The pages are MiniWoB's, since WebArena needs your own sites and `trajectories`.
# The steps, the batch and the rate are our own choices.
# For self-reflection, see early_webshop, and give `alternatives: 5`.
extends: early_webshop
environments:
  - miniwob/click-checkboxes
  - miniwob/click-tab-2
  - miniwob/login-user
  - miniwob/read-table
curriculum:
  - {kind: iwm, demonstrations: 554, levels: [0, 1], alternatives: 5, summaries: model,
     steps: 1500, batch: 16, learning_rate: 1e-5}
eval:
  problems: 32
  levels: [0, 1]
  environments:                   # one task that is trained on, and two that are not
    - miniwob/click-checkboxes
    - miniwob/click-collapsible-2
    - miniwob/enter-password
trainer: {decay: cosine}
