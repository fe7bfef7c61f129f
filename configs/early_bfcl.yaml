# Early Experience (arXiv 2510.08558) on BFCL's multi-turn tasks. Only rehearsed.
# It needs bfcl-eval and the vllm extra. It uses all the GPUs that it is given.
# The steps, the rate and the levels are our own choices.
# For the paper's other methods, replace the curriculum with imitation, self_reflection or star.
seed: 0
model: Qwen/Qwen2.5-7B-Instruct
environments: [bfcl/base]

curriculum:
  - kind: iwm
    demonstrations: 120
    levels: [0, 6]
    alternatives: 10
    max_illegal: 3
    validation: 0
    steps: 1500
    batch: 16
    learning_rate: 1e-5

eval:
  every: 0
  problems: 40
  levels: [0, 6]
  benchmarks:                     # all four categories hold the same tasks, so only some are tested
    - {name: bfcl/long_context, settings: {split: test}}
    - {name: bfcl/miss_func, settings: {split: test}}
    - {name: bfcl/miss_param, settings: {split: test}}

trainer:
  kind: verl
  rollout: vllm
  lora: true
  max_prompt_tokens: 16384
  max_response_tokens: 256
  overrides:
    actor_rollout_ref.rollout.max_model_len: 32768     # for the long conversations of the benchmarks
