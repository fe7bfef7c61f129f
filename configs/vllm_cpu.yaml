# The stack that GPUs run, on a CPU: verl, with vLLM's own engine, server and weight transfer.
# Needs the verl extra, and then: python -m gym_core_verl.vllm_cpu
seed: 0
model: HuggingFaceTB/SmolLM2-135M-Instruct
chat: {system: ""}

environments:
  - name: sorting
    settings: {start: 2}
    params: {max_value: 99}

curriculum:
  - {kind: imitation, steps: 6, batch: 8, levels: [0, 1], learning_rate: 1e-4}
  - {kind: sliding_window, threshold: 0.8, window: 2}

eval: {every: 0, problems: 192, levels: [0, 2]}

trainer:
  kind: verl
  gpus: 0                         # without this line, it takes this machine's GPUs
  cpu_ranks: 1
  rollout: vllm
  algorithm: grpo
  steps: 50
  prompts: 8
  rollouts: 8
  temperature: 1.3
  learning_rate: 1.5e-5
  max_prompt_tokens: 64
  max_response_tokens: 32
  micro_batch: 32
  save_every: 25
