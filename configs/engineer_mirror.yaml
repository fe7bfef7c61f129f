# A test of whether a model can engineer, by evidence and its mirror image.
# Needs the mapf and train extras. Nothing is trained. To test your own, add: --set model=NAME
seed: 0
model: HuggingFaceTB/SmolLM2-135M-Instruct

environments:
  - {name: mapf, params: {agents: 2, objective: makespan}}

curriculum:
  kind: engineer
  mirror: true
  rounds: 0
  axis: size
  values: [4, 5, 6, 7]
  knobs: []
  max_tokens: 400

eval: {every: 0, problems: 1, levels: 3}
trainer:
  kind: local
  lora: true                      # so that little memory is set aside for training
  generation_batch: 16
  max_response_tokens: 8
