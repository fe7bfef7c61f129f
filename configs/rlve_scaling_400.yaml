# RLVE's scaling study (arXiv 2511.07317): the authors' 400 environments, and their test set.
# Only rehearsed. Needs the bridges and vllm extras, and the model of rlve_8gpu.yaml.
# The test set holds a verifier that calls eval, so:
#   GYM_CORE_RLVE_PATH=RLVE gym-core --allow executing train rlve_scaling_400
seed: 0
model: ./ProRL-1.5B-v2

environments: [rlve/set_400]
curriculum: {kind: sliding_window, threshold: 0.9, window: 4}
hints: false                      # the paper gives none
reward: {kind: rlve}
eval:
  every: 100
  benchmark: rlve/held_out/test
  temperature: 1
  benchmarks:                     # RLVE's five, with its samples and top_p; needs GYM_CORE_RLVE_PATH
    - {name: rlve/benchmarks, temperature: 0.6, max_tokens: 32768}

trainer:
  kind: verl
  gpus: 8
  algorithm: dapo
  steps: 1000
  prompts: 128
  rollouts: 16
  draw_prompts: 384
  learning_rate: 2e-6
  max_prompt_tokens: 8192
  max_response_tokens: 24576
  overlong_tokens: 0
  micro_batch: 1                  # one longest sequence's worth of tokens in a pass
  generation_batch: 256
  importance_cap: 2               # truncated importance sampling
  carry_steps: 4                  # unfinished rollouts go on in later steps
  overrides:
    actor_rollout_ref.actor.optim.betas: [0.9, 0.98]
    actor_rollout_ref.rollout.gpu_memory_utilization: 0.7
