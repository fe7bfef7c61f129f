# The recipe of "From Trainee to Trainer" (arXiv 2606.17682), on verl.
# Needs the mapf and vllm extras, and 8 GPUs. Only rehearsed.
# The learning rate, the GPUs and the validation set are our choice.
seed: 0
model: Qwen/Qwen3-4B

environments:
  - {name: mapf, params: {agents: 2, objective: makespan}}

curriculum:
  kind: engineer
  rounds: 3
  instances: 4000
  epochs: 2
  validation: 50
  axis: size
  values: [3, 4, 5, 6, 7, 8, 9, 10]
  knobs: {hole_ratio: [0.1, 0.5], wait_ratio: [0, 1]}
  engineer: checkpoint
  variant: v6
  constrain: retries              # the first reply is free, so that the model can think
  max_tokens: 8192

reward: {kind: adaptive_length}
eval: {every: 0, benchmark: mapf_makespan}

trainer:
  kind: verl
  gpus: 8
  algorithm: grpo
  prompts: 128
  rollouts: 8
  learning_rate: 1e-6
  max_prompt_tokens: 1024
  max_response_tokens: 5120
  micro_batch: 2
  generation_batch: 256
  overrides:
    actor_rollout_ref.rollout.gpu_memory_utilization: 0.6
    actor_rollout_ref.rollout.max_model_len: 16384
