# The baseline of engineer_qwen3_4b: every round keeps the same random first config.
# Needs the mapf and vllm extras, and 8 GPUs. Only rehearsed.
extends: engineer_qwen3_4b
curriculum: {engineer: none, variant: null, constrain: null, max_tokens: null}
