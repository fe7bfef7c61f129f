"""Training on stock verl, from a laptop's CPU to many nodes of GPUs."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        PluginSpec(
            "verl",
            "trainer",
            "gym_core_verl.trainer:Verl",
            "GRPO, DAPO and supervised steps on verl, with vLLM rollouts on GPUs.",
            extra="gym-core[verl]",
        )
    ]
