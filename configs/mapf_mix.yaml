# A mix of MAPF boards in the form of "From Trainee to Trainer", on a simulated learner.
# Needs the mapf extra.
# Each size has a row, whose weight is the paper's data_ratio. These values are only an example.
environments:
  - {name: mapf, params: {agents: 2, objective: makespan}}
curriculum:
  kind: static
  mix:
    - {weight: 0.05, params: {size: 3, hole_ratio: 0.1, wait_ratio: 0.25}}
    - {weight: 0.10, params: {size: 4, hole_ratio: 0.2, wait_ratio: 0.25}}
    - {weight: 0.15, params: {size: 5, hole_ratio: 0.2, wait_ratio: 0.5}}
    - {weight: 0.20, params: {size: 6, hole_ratio: 0.3, wait_ratio: 0.5}}
    - {weight: 0.20, params: {size: 7, hole_ratio: 0.3, wait_ratio: 0.5}}
    - {weight: 0.15, params: {size: 8, hole_ratio: 0.3, wait_ratio: 0.75}}
    - {weight: 0.10, params: {size: 9, hole_ratio: 0.4, wait_ratio: 0.75}}
    - {weight: 0.05, params: {size: 10, hole_ratio: 0.5, wait_ratio: 0.75}}
reward: {kind: adaptive_length}
eval: {every: 0, problems: 96, levels: [3, 8]}
trainer: {kind: simulated, algorithm: grpo, steps: 20, prompts: 32, rollouts: 8, skill: 5}
