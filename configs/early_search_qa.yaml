# Early Experience on a generated SearchQA.
# Needs the search and vllm extras, and GPUs. Only rehearsed.
# The paper's: the episodes, the alternatives, and summaries mixed 1:1 with imitation.
# The steps, the batch, the rate and the levels are our own choices.
# For self-reflection, see early_webshop, and give `alternatives: 2`.
extends: early_webshop
environments:
  - search_qa
curriculum:
  - {kind: iwm, demonstrations: 2082, levels: [1, 4], alternatives: 30, summaries: model,
     share: 0.5, steps: 3500, batch: 16, learning_rate: 1e-5}
eval:
  problems: 500
  levels: [1, 4]
  environments:
    - search_qa
    - {name: search_qa, id: unseen, settings: {distribution: out}}
trainer: {max_prompt_tokens: 8192}
