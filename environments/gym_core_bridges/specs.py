"""The specs under each prefix. They come from the table, so no upstream code is imported."""

from gym_core import PluginSpec
from gym_core_bridges.table import CLASS_PREFIX, CORE_EXTRA, EXTRA, Gym, shipped

# Of those that `check` finds `spoiled`, the ones where the changed answer is in fact wrong.
_PAYS_WRONG = {
    "reasoning_core/table_qa": "nan for a number in a table",
    "reasoning_gym/complex_arithmetic": "nan",
    "reasoning_gym/game_of_life_halting": "any text at all",
    "reasoning_gym/gsm_symbolic": "a number with the wrong sign",
    "reasoning_gym/kakurasu": "-1 for 1",
    "reasoning_gym/number_sorting": "numbers that are off by 1",
}
_VETTING = "gym_core_bridges.rlve.checkout:changes"


def reasoning_gym() -> list[PluginSpec]:
    return _specs("reasoning_gym", "reasoning-gym", "reasoning", shipped().reasoning_gym)


def reasoning_core() -> list[PluginSpec]:
    gym = shipped().reasoning_core
    return _specs("reasoning_core", "reasoning-core", "core_tasks", gym, CORE_EXTRA)


def rlve() -> list[PluginSpec]:
    # A further slash keeps the test set out of `rlve/*`. CountdownClose is in it, and calls eval.
    test_set = PluginSpec(
        "rlve/held_out/test",
        "environment",
        "gym_core_bridges.rlve.held_out:HeldOut",
        "The test problems of RLVE's authors, as a benchmark.",
        family="rlve",
        max_difficulty=0,
        extra=EXTRA,
        faults=("executes",),
        vetting=_VETTING,
    )
    return [*_specs("rlve", "RLVE-Gym", "rlve.environments", shipped().rlve), test_set]


def _specs(prefix: str, title: str, module: str, gym: Gym, extra: str = EXTRA) -> list[PluginSpec]:
    return [
        PluginSpec(
            f"{prefix}/{name}",
            "environment",
            f"gym_core_bridges.{module}:{CLASS_PREFIX}{name}",
            f"{name}, from {title}.",
            family=prefix,
            max_difficulty=entry.max_difficulty,
            extra=extra,
            faults=entry.faults,
            sound_levels=entry.sound_levels,
            checked=entry.checked,
            suites=tuple(f"{prefix}/{suite}" for suite in entry.suites),
            pays_wrong=_PAYS_WRONG.get(f"{prefix}/{name}"),
            vetting=_VETTING if entry.source else None,
        )
        for name, entry in gym.environments.items()
    ]
