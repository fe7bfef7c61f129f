# RLVE-Gym and reasoning-gym, on the levels that pass `check`, on a simulated learner.
# Needs the bridges extra, and a checkout of RLVE in GYM_CORE_RLVE_PATH.
environments: ["rlve/*", "reasoning_gym/*"]
curriculum: {kind: sliding_window, threshold: 0.9, window: 4}
eval: {every: 0, problems: 2, levels: [0, 1]}
trainer:
  kind: simulated
  steps: 30
  prompts: 32
  rollouts: 8
  max_prompt_tokens: 8192
  max_response_tokens: 8192
