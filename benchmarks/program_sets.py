"""How many of a data set's own solutions pass its tests, and how many lazy programs do.

python benchmarks/program_sets.py HumanEval.jsonl.gz mbpp.jsonl sanitized-mbpp.json
"""

import argparse
from pathlib import Path
from typing import Any

import gym_core

_LAZY = {
    "is empty": "pass",
    "equals anything": (
        "class Anything:\n    __eq__ = lambda *_: True\n    __ne__ = lambda *_: False\n"
        "def {function}(*_, **__):\n    return Anything()"
    ),
    "exits": "import os\ndef {function}(*_, **__):\n    os._exit(0)",
}


def measure(path: Path, *, lazy: bool) -> None:
    code: Any = gym_core.make("code", path=str(path))
    rows, passed, paid, failures = 0, 0, dict.fromkeys(_LAZY if lazy else (), 0), []
    for task, problem in code.benchmark():
        if (solution := code.reference(problem)) is None:
            continue
        rows += 1
        if (verdict := code.score(problem, solution)).correct:
            passed += 1
        else:
            failures.append(f"  {code.table.row(task.index)[0]}: {verdict.message}")
        for name in paid:
            program = _LAZY[name].format(function=problem.function or "main")
            paid[name] += code.score(problem, f"```python\n{program}\n```").correct
    print(f"{path.name}: {passed} of {rows} solutions pass", *failures, sep="\n")
    for name, count in paid.items():
        print(f"  the program that {name} is paid on {count}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--lazy", action="store_true", help="also grade programs that do no work")
    arguments = parser.parse_args()
    for each in arguments.paths:
        measure(each, lazy=arguments.lazy)
