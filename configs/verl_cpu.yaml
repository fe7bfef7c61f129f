# quickstart_window on Ray, verl and two FSDP ranks, on CPUs.
# Needs the verl extra.
extends: quickstart_window
trainer:
  kind: verl
  gpus: 0                         # without this line, it takes this machine's GPUs and vLLM
  steps: 50
  max_prompt_tokens: 64
  micro_batch: 32
