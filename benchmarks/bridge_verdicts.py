"""Check every bridged environment, write the shipped table, and print the docs' tables.

    GYM_CORE_RLVE_PATH=RLVE python benchmarks/bridge_verdicts.py --work runs/bridges

Results are kept in the --work folder, so the same command resumes. Delete a line there to redo it.
An environment with no result is written with the fault `untested`, which keeps it out of globs.
It takes about 90 minutes of CPU.

Each environment is checked from a start: 64 problems at that level, and 16 at each of 1, 2, 4 and 8
levels higher. The lowest start that passes, of 0 to 6, 8, 10, 12 and 16, begins its sound levels.
If only the top of that ladder fails, they end below it. The search is limited in time, so a repeat
may differ in a few, and reasoning-core is held to a stricter `slow`, of 0.1 s a problem. One whose
best guess wins close to a quarter of the time may pass by luck.

`spoiled` is counted by upstream's rule for RLVE's counting environments, which takes a large number
that is merely close. Elsewhere, but for those that pay wrong answers, the changed answer is still
right. `nondeterministic` mostly means a dependence on PYTHONHASHSEED, which workers fix.

A probe can miss an `eval` behind a filter, as in RLVE's two Countdown environments. So this also
finds each environment whose source uses `eval`, `exec` or sympy, and stops unless a list says
whether the answer reaches them. A model wrote those lists from the source. An environment that runs
the answer is not checked further.

For the agreement with upstream, three problems are made at each of levels 0 and 1. Their prompts
are compared, and their verdicts on the reference, on near misses and on guesses.
"""

import argparse
import ast
import inspect
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from gym_core_bridges.reasoning import ladder
from gym_core_bridges.rlve.checkout import VARIABLE, digest
from gym_core_bridges.rlve.held_out import TEST_SET
from gym_core_bridges.table import FILE, Entry, Gym, Source, Table

Results = dict[str, dict[str, Any]]
GYMS = {"rlve": "RLVE-Gym", "reasoning_gym": "reasoning-gym", "reasoning_core": "reasoning-core"}
STATUSES = ("pass on every level", "pass on some levels", "unchecked", "fail")
SUITE_SIZES = (1, 4, 16, 256, 400)
BATCH = 4
# Metamath's tasks download its library, and the games need a package that is not on PyPI.
LEFT_OUT_MODULES = ("math_metamath", "game_playing")

# A probe can miss an eval behind a filter, so the source decides too. Each environment that calls
# one of these, or uses sympy (which evaluates any string it is given), must be in a list below.
EVALUATORS = {"eval", "exec", "sympify", "parse_expr"}
EVALUATE_THE_ANSWER = {
    "rlve/CountdownClose",
    "rlve/CountdownEqual",
    "rlve/Differentiate",
    "rlve/Integral",
    "reasoning_core/inverse_math",
    "reasoning_core/sequential_induction",
    "reasoning_gym/binary_matrix",
    "reasoning_gym/countdown",
    "reasoning_gym/intermediate_integration",
    "reasoning_gym/n_queens",
    "reasoning_gym/polynomial_multiplication",
    "reasoning_gym/puzzle24",
    "reasoning_gym/simple_integration",
    "reasoning_gym/spiral_matrix",
    "reasoning_gym/string_insertion",
}
NEVER_THE_ANSWER = {
    "rlve/PolynomialMinimum",
    "reasoning_core/arithmetics",
    "reasoning_core/code_analysis",
    "reasoning_core/code_runnability",
    "reasoning_core/controlled_code_execution",
    "reasoning_core/equation_system",
    "reasoning_core/function_manipulation",
    "reasoning_core/math_word_problem",
    "reasoning_core/planar_geometry_relations",
    "reasoning_gym/advanced_geometry",
    "reasoning_gym/basic_arithmetic",
    "reasoning_gym/bitwise_arithmetic",
    "reasoning_gym/codeio",
    "reasoning_gym/gsm_symbolic",
    "reasoning_gym/number_sorting",
    "reasoning_gym/polynomial_equations",
    "reasoning_gym/propositional_logic",
    "reasoning_gym/simple_equations",
}


def source_faults(name: str, file: Path) -> tuple[str, ...]:
    has_own_folder = file.stem in (file.parent.name, "environment")
    words = {
        word
        for each in (file.parent.glob("*.py") if has_own_folder else [file])
        for node in ast.walk(ast.parse(each.read_bytes()))
        for field in ("id", "attr", "module", "name")
        if isinstance(text := getattr(node, field, None), str)
        for word in text.split(".")
    }
    if words & {*EVALUATORS, "sympy"} and name not in EVALUATE_THE_ANSWER | NEVER_THE_ANSWER:
        sys.exit(f"read {file}, and add {name} to EVALUATE_THE_ANSWER or NEVER_THE_ANSWER")
    return ("executes",) if name in EVALUATE_THE_ANSWER else ()


def rlve_suites(root: Path) -> dict[str, set[str]]:
    suites = {}
    for size in SUITE_SIZES:
        scripts = root.glob(f"scripts/training/*/rlve/num-environment={size}.sh")
        # A script's last argument is its list, and every model's script has the same one.
        (names,) = {frozenset(re.findall('"(.*?)"', s.read_text())[-1].split()) for s in scripts}
        assert len(names) == size
        suites[f"set_{size}"] = set(names)
    records = json.loads((root / TEST_SET).read_bytes())
    return suites | {"held_out": {json.loads(each["metadata"])["environment"] for each in records}}


def rlve_top_level(controller: Any) -> int | None:
    """The first level of a controller's last parameters, if they stop changing."""
    rungs = []
    for _ in range(200):
        rungs.append(repr(controller.get_parameter_list()))
        controller.update()
    return rungs.index(rungs[-1]) if rungs[-1] == rungs[-100] else None


def survey_rlve(root: Path) -> Gym:
    sys.path.append(str(root))
    controllers = import_module("Gym.parameter_controllers").identifier2controller
    suites, entries = rlve_suites(root), {}
    for name, plugin in sorted(import_module("Gym.environments").identifier2environment.items()):
        folder = Path(inspect.getfile(plugin)).parent.name
        assert Path(inspect.getfile(controllers[name])).parent.name == folder
        entries[name] = Entry(
            faults=source_faults(f"rlve/{name}", Path(inspect.getfile(plugin))),
            checked=False,
            max_difficulty=rlve_top_level(controllers[name]()),
            suites=tuple(suite for suite, names in suites.items() if name in names),
            source=Source(
                folder=folder,
                environment=plugin.__name__,
                controller=controllers[name].__name__,
                digest=digest(root, folder),
            ),
        )
    commit = subprocess.check_output(["git", "-C", root, "rev-parse", "HEAD"], text=True)
    return Gym(version=commit[:7], environments=entries)


def survey_reasoning_gym() -> Gym:
    from reasoning_gym.factory import DATASETS

    entries = {
        name: Entry(
            faults=source_faults(f"reasoning_gym/{name}", Path(inspect.getfile(plugin))),
            checked=False,
            max_difficulty=len(ladder(name)) - 1,
        )
        for name, (plugin, _) in sorted(DATASETS.items())
        if name != "composite"  # a mix of the others, with no problems of its own
    }
    return Gym(version=metadata.version("reasoning-gym"), environments=entries)


def survey_reasoning_core() -> Gym:
    import reasoning_core

    entries, tasks = {}, Path(reasoning_core.__file__).with_name("tasks")
    for name in sorted(reasoning_core.list_tasks()):
        lazy = reasoning_core.DATASETS[name]
        if lazy.module_name not in LEFT_OUT_MODULES:
            file = tasks / f"{lazy.module_name.replace('.', '/')}.py"
            faults = source_faults(f"reasoning_core/{name}", file)
            target = f"{lazy.module_name}:{lazy.class_name}"
            entries[name] = Entry(faults=faults, checked=False, target=target)
    return Gym(version=metadata.version("reasoning-core"), environments=entries)


def judged(gym: Gym, prefix: str, checks: Results) -> Gym:
    entries = {}
    for name, entry in gym.environments.items():
        result = checks.get(f"{prefix}/{name}", {"faults": ["untested"], "checked": False})
        faults, sound = (
            tuple(sorted({*entry.faults, *result["faults"]})),
            result.get("sound_levels"),
        )
        update = {"faults": faults, "checked": result["checked"]}
        entries[name] = entry.model_copy(
            update=update | {"sound_levels": tuple(sound) if sound and faults else None}
        )
    return Gym(version=gym.version, environments=entries)


def write(surveys: dict[str, Gym], checks: Results) -> Table:
    table = Table(format=1, **{name: judged(gym, name, checks) for name, gym in surveys.items()})
    text = json.dumps(table.model_dump(exclude_defaults=True))
    lined = re.sub(r' ?("\w+": \{"(faults|version)")', r"\n\1", text)  # a line each, for diffs
    FILE.with_suffix(".new").write_text(lined + "\n", encoding="utf-8")
    FILE.with_suffix(".new").replace(FILE)
    return table


def read(file: Path) -> Results:
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return {result["env"]: result for result in map(json.loads, lines)}


def fill(file: Path, command: Sequence[str], names: Iterable[str]) -> Results:
    """Run the command on the names that the file lacks, a batch to a core. It prints JSON lines."""
    done = read(file)
    wanted = [name for name in names if name not in done]

    def run(start: int) -> None:
        print(f"{file.stem}: {start} of {len(wanted)}, at {wanted[start]}", file=sys.stderr)
        with file.open("a", encoding="utf-8") as out:
            # In the work folder, as codeio runs programs of its own that may write files.
            batch = [sys.executable, *command, *wanted[start : start + BATCH]]
            subprocess.run(batch, cwd=file.parent, stdout=out)

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(run, range(0, len(wanted), BATCH)))
    return read(file)


def show(columns: dict[str, Counter[str]], rows: Iterable[str]) -> None:
    print(f"\n| | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for row in rows:
        print(f"| {row} | {' | '.join(f'{each[row]:,}' for each in columns.values())} |")


def status_of(entry: Entry) -> str:
    if entry.faults and not entry.sound_levels:
        return STATUSES[3]
    return STATUSES[bool(entry.faults)] if entry.checked else STATUSES[2]


def show_verdicts(table: Table) -> None:
    columns: dict[str, Counter[str]] = {}
    for prefix, title in GYMS.items():
        counts = columns[title] = Counter()
        for entry in getattr(table, prefix).environments.values():
            counts.update(["bridged", status_of(entry), *(f"`{fault}`" for fault in entry.faults)])
    faults = sorted({row for counts in columns.values() for row in counts if "`" in row})
    show(columns, ["bridged", *STATUSES, *faults])


def show_agreement(agreements: Results) -> None:
    kinds, differing = ("problems", "references", "others"), set()
    columns = {title: Counter[str]() for title in (*GYMS.values(), "RLVE's test set")}
    for name, result in agreements.items():
        gym, _, rest = name.partition("/")
        counts = columns["RLVE's test set" if "/" in rest else GYMS[gym]]
        counts.update({kind: result[kind] for kind in (*kinds, "partial")})
        counts.update(f"{each['kind']} that differ" for each in result["differences"])
        differing |= {name} if result["differences"] else set()
    show(columns, [*(row for kind in kinds for row in (kind, f"{kind} that differ")), "partial"])
    print(f"\nDifferences are in: {', '.join(sorted(differing)) or 'none'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--every", type=int, default=1, help="try only one environment in N")
    parser.add_argument("--skip", choices=("check", "agreement"), action="append", default=[])
    args = parser.parse_args()
    if not os.environ.get(VARIABLE):
        parser.error(f"name an RLVE checkout in {VARIABLE}")
    root, work = Path(os.environ[VARIABLE]).resolve(), args.work.resolve()
    os.environ[VARIABLE] = str(root)
    work.mkdir(parents=True, exist_ok=True)

    surveys = {"rlve": survey_rlve(root), "reasoning_gym": survey_reasoning_gym()}
    surveys["reasoning_core"] = survey_reasoning_core()
    names = [f"{prefix}/{name}" for prefix, gym in surveys.items() for name in gym.environments]

    def run(step: str, script: str, *more: str) -> Results:
        wanted = [] if step in args.skip else [*names[:: args.every], *more]
        return fill(
            work / f"{step}.jsonl", [str(Path(__file__).resolve().with_name(script))], wanted
        )

    write(surveys, {})  # the steps find their names in it, and the faults that the source shows
    table = write(surveys, run("check", "sound_levels.py"))
    agreements = run("agreement", "bridge_agreement.py", "rlve/held_out/test")
    show_verdicts(table)
    show_agreement(agreements)


if __name__ == "__main__":
    main()
