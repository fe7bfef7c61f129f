# RLVE's baseline (arXiv 2511.07317): its recipe on a fixed data set, DeepMath-103K, in place of
# environments. Needs the vllm and datasets extras, and the Hugging Face hub. Only rehearsed.
seed: 0
model: open-thoughts/OpenThinker3-1.5B

environments:
  - name: dataset
    id: deepmath
    settings: {path: zwhe99/DeepMath-103K, answer: final_answer, instruction: ""}
curriculum: static
hints: false                      # the paper gives none
reward: {kind: rlve}
eval:
  every: 20
  problems: 50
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
