"""Environments whose problems come from the user's files."""

from gym_core import PluginSpec, hookimpl

_RLVE = {
    "aime24": "AIME 2024",
    "aime25": "AIME 2025",
    "olympiad_bench": "OlympiadBench",
    "omega_500": "OMEGA-500",
    "bbeh": "BIG-Bench Extra Hard",
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    own = {
        "dataset": ("dataset:Questions", "Questions with gold answers, from your file."),
        "code": ("code.environment:Programs", "Programs that must pass your file's tests."),
    }
    return [
        *(
            PluginSpec(name, "environment", f"{__name__}.{target}", text, family="data", rows=True)
            for name, (target, text) in own.items()
        ),
        PluginSpec(
            "scaler/",
            "environment",
            f"{__name__}.scaler.entries:specs",
            "The environments of SCALER, from its file.",
            rows=True,
        ),
        PluginSpec(
            "python", "tool", f"{__name__}.code.python_tool:Python", "Run code in the sandbox."
        ),
        PluginSpec(
            "rlve/livecodebench",
            "environment",
            f"{__name__}.code.livecodebench:LiveCodeBench",
            "LiveCodeBench, from its own file, sampled as in RLVE.",
            family="rlve",
            rows=True,
        ),
        *(
            PluginSpec(
                f"rlve/{name}",
                "environment",
                f"{__name__}.rlve:{name.title().replace('_', '')}",
                f"{title}, as RLVE evaluates on it.",
                family="rlve",
                max_difficulty=0,
                suites=("rlve/benchmarks",),
                rows=True,
            )
            for name, title in _RLVE.items()
        ),
    ]
