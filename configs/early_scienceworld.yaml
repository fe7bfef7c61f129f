# Early Experience on ScienceWorld.
# Needs the scienceworld and vllm extras, Java and GPUs. Only rehearsed.
# The steps, the rate and the levels are our own choices.
# For the paper's other methods, replace the curriculum with imitation, self_reflection or star.
extends: early_webshop
environments:
  - {name: "scienceworld/*", settings: {history: 4}}
curriculum:
  - {kind: iwm, demonstrations: 256, levels: 0, proposals: admissible, alternatives: 3,
     validation: 0, steps: 5000, batch: 16, learning_rate: 1e-5}
eval:
  problems: 4
  levels: 0
  environments:
    - "scienceworld/*"
    - {name: scienceworld/find-plant, id: unseen, settings: {history: 4, distribution: out}}
trainer: {lora: true}
