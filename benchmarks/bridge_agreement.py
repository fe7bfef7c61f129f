"""Compare bridged problems and verdicts with upstream's own, called as its users call it.

    python benchmarks/bridge_agreement.py rlve/Sorting reasoning_gym/leg_counting

Prints a JSON line for each environment. bridge_verdicts.py runs this on all of them.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from importlib import import_module
from itertools import product
from math import isclose
from pathlib import Path
from typing import Any

import gym_core
from gym_core_bridges.isolation import seeded
from gym_core_bridges.reasoning import ladder
from gym_core_bridges.rlve.checkout import VARIABLE
from gym_core_bridges.rlve.held_out import TEST_SET

LEVELS, PROBLEMS = (0, 1), 3
Scorer = Callable[[str], tuple[str, float]]
"""From a response to the status and score that upstream's result stands for."""


def wrong_answers(reference: str | None) -> list[str]:
    """Near misses, which may earn partial credit, and guesses."""
    guesses = ["0", "1 2", "0 1 2", "nonsense"]
    if reference is None:
        return guesses
    words = reference.split(" ")
    near = [
        re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + 1) % 10), reference),
        " ".join([*words[:-2], *reversed(words[-2:])]),
        " ".join(words[:-1]),
    ]
    return [each for each in near if each.strip() and each != reference] + guesses


def rlve_scorer(environment: Any) -> Scorer:
    def score(response: str) -> tuple[str, float]:
        result = environment.verifier(response)
        if result["accuracy"]:
            return "correct", 1.0
        status = {-1.0: "malformed", -0.5: "invalid"}.get(result["reward"], "wrong")
        return status, max(float(result["reward"]), 0.0)

    return score


def rlve(name: str, problem: Any) -> Scorer | None:
    """None if no parameter of the level gives the bridge's prompt."""
    controller = import_module("Gym.parameter_controllers").identifier2controller[name]()
    for _ in range(problem.level):
        controller.update()
    for parameter in controller.get_parameter_list():
        environment = import_module("Gym.environments").identifier2environment[name]()
        made = environment.generator(problem.seed, parameter)
        if made and environment.prompt_generator() == problem.prompt:
            return rlve_scorer(environment)
    return None


def reasoning_gym(name: str, problem: Any) -> Scorer | None:
    from reasoning_gym import create_dataset, utils

    config = replace(ladder(name)[problem.level], seed=problem.seed, size=1)
    dataset = create_dataset(name, **vars(config))
    entry = dataset[0]

    def score(response: str) -> tuple[str, float]:
        result = float(dataset.score_answer(utils.extract_answer(response), entry))
        return "correct" if result == 1 else "wrong", result

    return score if entry["question"] == problem.prompt else None


def reasoning_core(name: str, problem: Any) -> Scorer | None:
    """By its dispatch on a stored row. It has no seeded way to make a problem again."""
    from reasoning_core import score_answer

    bridge: Any = gym_core.make(f"reasoning_core/{name}")
    if problem.state is None:
        with seeded(problem.seed):
            state = bridge.make(problem.level, problem.seed).state
    else:
        state = json.loads(problem.state)
    row = {**state, "task": name, "metadata": json.dumps({**state["metadata"], "_task": name})}

    def score(response: str) -> tuple[str, float]:
        result = float(score_answer(response[8:-9], import_module("easydict").EasyDict(row)))
        return "correct" if result == 1 else "wrong", result

    return score


def pairs(name: str, bridge: Any) -> Iterator[tuple[Any, Scorer | None]]:
    gym, _, own_name = name.partition("/")
    if own_name == "held_out/test":
        records = json.loads((Path(os.environ[VARIABLE]) / TEST_SET).read_bytes())
        for record, (_, problem) in zip(records, bridge.benchmark(), strict=True):
            metadata = json.loads(record["metadata"])
            classes = import_module("Gym.environments").identifier2environment
            environment = classes[metadata["environment"]]()
            environment.set_config(metadata["config"])
            same = environment.prompt_generator() == problem.prompt
            yield problem, rlve_scorer(environment) if same else None
        return
    upstream = {"rlve": rlve, "reasoning_gym": reasoning_gym, "reasoning_core": reasoning_core}
    for level, index in product(bridge.levels(*LEVELS), range(PROBLEMS)):
        try:
            problem = bridge.problem(bridge.task(level, index=index))
        except gym_core.RunError as error:  # past the time limit, so upstream is not tried
            print(error, file=sys.stderr)
            continue
        yield problem, upstream[gym](own_name, problem)


def compare(name: str) -> dict[str, Any]:
    bridge = gym_core.make(name)
    counts = dict.fromkeys(("problems", "references", "others", "partial"), 0)
    differences = []
    for problem, upstream in pairs(name, bridge):
        counts["problems"] += 1
        if upstream is None:
            differences.append({"kind": "problems"})
            continue
        answers = [("others", each) for each in wrong_answers(problem.reference)]
        if problem.reference is not None:
            answers.append(("references", problem.reference))
        for kind, answer in answers:
            response = f"<answer>{answer}</answer>"
            try:
                status, score = upstream(response)
            except Exception:  # it gave no verdict to agree with
                continue
            verdict = bridge.score(problem, response)
            counts[kind] += 1
            counts["partial"] += 0 < score < 1
            if verdict.status != status or not isclose(verdict.score, score):
                results: dict[str, Any] = {"upstream": [status, score]}
                results["bridge"] = [verdict.status, verdict.score]
                differences.append({"kind": kind, "answer": answer[:80], **results})
    return {"env": name, **counts, "differences": differences}


def main() -> None:
    if os.environ.get("PYTHONHASHSEED") != "0":  # as in the workers: some prompts depend on it
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "PYTHONHASHSEED": "0"})
    os.environ["GYM_CORE_ALLOW"] = "failing,executing"  # the answers are this script's own
    sys.path.append(os.environ.get(VARIABLE, ""))
    for name in sys.argv[1:]:
        with redirect_stdout(sys.stderr):
            result = compare(name)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
