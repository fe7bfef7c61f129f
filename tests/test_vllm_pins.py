"""What can be known of constraints-vllm.txt with no index. `resolve_vllm.py` checks the rest."""

import tomllib

from packaging.requirements import Requirement

from resolve_vllm import OTHER_VERSIONS, PINS, ROOT, TESTED, canonical, pins


def test_a_gpu_gets_the_versions_that_are_tested_on_cpus_wherever_vllm_allows():
    gpu, cpu = pins(PINS), pins(TESTED)
    assert {name for name in gpu.keys() & cpu.keys() if gpu[name] != cpu[name]} == OTHER_VERSIONS


def test_all_that_the_project_itself_asks_for_is_pinned_within_its_range():
    project, pinned = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"], pins(PINS)
    extras = [project["optional-dependencies"][name] for name in ("train", "verl", "vllm")]
    for each in (
        Requirement(line) for lines in (project["dependencies"], *extras) for line in lines
    ):
        linux = not each.marker or each.marker.evaluate({"sys_platform": "linux"})
        if linux and each.name != "gym-core":
            assert pinned[canonical(each.name)] in each.specifier, each
