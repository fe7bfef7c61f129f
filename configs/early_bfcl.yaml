# Early Experience on BFCL's multi-turn tasks.
# Needs bfcl-eval, the vllm extra and GPUs. Only rehearsed.
# The steps, the rate and the levels are our own choices.
# For the paper's other methods, replace the curriculum with imitation, self_reflection or star.
extends: early_webshop
environments: [bfcl/base]
curriculum:
  - {kind: iwm, demonstrations: 120, levels: [0, 6], alternatives: 10, max_illegal: 3,
     validation: 0, steps: 1500, batch: 16, learning_rate: 1e-5}
eval:
  environments: null
  problems: 40
  levels: [0, 6]
  benchmarks:                     # all four categories hold the same tasks, so only some are tested
    - {name: bfcl/long_context, settings: {split: test}}
    - {name: bfcl/miss_func, settings: {split: test}}
    - {name: bfcl/miss_param, settings: {split: test}}
trainer:
  lora: true
  max_prompt_tokens: 16384
  overrides:
    actor_rollout_ref.rollout.max_model_len: 32768     # for the long conversations of the benchmarks
