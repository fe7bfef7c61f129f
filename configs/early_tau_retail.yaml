# Early Experience on a generated tau-bench shop.
# Needs the vllm extra, and GPUs. Only rehearsed.
# The paper's: the episodes, five alternatives with the expert's tool hidden, the batch and the rate.
# The steps and the levels are our own choices.
# For self-reflection, see early_webshop, and give `alternatives: 3`.
extends: early_webshop
environments:
  - tau_retail
curriculum:
  - {kind: iwm, demonstrations: 452, levels: [2, 6], alternatives: 5, hide_tool: true,
     max_illegal: 2, steps: 6000, batch: 16, learning_rate: 1e-5}
eval:
  problems: 115
  levels: [2, 6]
  environments:
    - tau_retail
    - {name: tau_retail, id: unseen, settings: {distribution: out}}
trainer: {max_prompt_tokens: 16384}
