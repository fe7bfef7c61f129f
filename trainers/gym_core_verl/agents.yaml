# Registers the agent loop in verl's agent workers.
- name: gym_core
  _target_: gym_core_verl.agent_loop.Turns
