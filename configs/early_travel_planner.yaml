# Early Experience on a generated TravelPlanner, slot by slot.
# Needs the vllm extra, and GPUs. Only rehearsed.
# The paper's: 45 plans, every admissible action, the batch, the rate and its decay.
# The steps and the levels are our own choices.
# For self-reflection, see early_webshop, and give `alternatives: 30`.
extends: early_webshop
environments:
  - {name: travel_planner, settings: {mode: steps}}
curriculum:
  - {kind: iwm, demonstrations: 45, levels: [2, 7], proposals: admissible, alternatives: 64,
     validation: 0, steps: 1500, batch: 16, learning_rate: 1e-5}
eval:
  problems: 180
  levels: [2, 7]
  environments:
    - travel_planner
    - {name: travel_planner, id: unseen, settings: {mode: steps, distribution: out}}
trainer: {decay: cosine, max_prompt_tokens: 8192}
