# Early Experience on ALFWorld.
# Needs the alfworld and vllm extras, and GPUs. Only rehearsed.
# The steps, the rate and the levels are our own choices.
# For the paper's other methods, replace the curriculum with imitation, self_reflection or star.
extends: early_webshop
environments:
  - {name: alfworld, settings: {history: 2, list_actions: true}}
curriculum:
  - {kind: iwm, demonstrations: 1024, levels: [3, 5], proposals: admissible, alternatives: 8,
     steps: 6000, batch: 16, learning_rate: 1e-5}
eval:
  problems: 128
  levels: [3, 5]
  environments:
    - alfworld
    - {name: alfworld, id: unseen, settings: {history: 2, list_actions: true, distribution: out}}
trainer: {lora: true}
