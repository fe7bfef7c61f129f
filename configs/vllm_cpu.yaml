# verl_cpu with vLLM's own engine, server and weight transfer, as on GPUs.
# Needs the verl extra, and then `python -m gym_core_verl.vllm_cpu`.
extends: verl_cpu
trainer: {cpu_ranks: 1, rollout: vllm}
