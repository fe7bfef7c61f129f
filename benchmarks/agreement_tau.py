"""Compare `tau_retail` with tau-bench's own tools and reward, on its 615 retail tasks.

    python benchmarks/agreement_tau.py CLONE

Each side gets the same calls and words. No customer is played: the conversation is simply ended.
A task is played with the gold calls, no calls, the calls in reverse, one write left out, one
argument changed, and an output unsaid. Verdicts and refusals of calls are compared, and all agree.

Ours rounds a price difference to cents, and its `calculate` evaluates no code.
"""

import pickle
import sys
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

import gym_core
from gym_core_agents.tau_retail import published
from gym_core_agents.tau_retail.cases import Case
from gym_core_agents.tau_retail.clerk import Clerk, RetailSettings
from gym_core_agents.tau_retail.store import TRANSFER, is_a_write

Calls = list[tuple[str, dict[str, Any]]]


def official(clone: Path, split: str) -> Any:
    """Make the official environment, without the packages' imports of model clients."""
    for name in ("tau_bench", "tau_bench.envs", "tau_bench.envs.retail"):
        sys.modules.setdefault(name, ModuleType(name)).__path__ = [
            str(clone / name.replace(".", "/"))
        ]
    sys.modules["tau_bench.envs.user"] = MagicMock(UserStrategy=type("Strategy", (), {"LLM": ""}))
    theirs = import_module("tau_bench.envs.retail.env").MockRetailDomainEnv(
        task_split=split, task_index=0
    )
    stored = pickle.dumps(theirs.data)
    theirs.data_load_func = lambda: pickle.loads(stored)
    theirs.get_data_hash = lambda: str(hash(repr(theirs.data)))  # the same test, but quicker
    theirs.user.get_total_cost = lambda: 0
    return theirs


def attempts(task: Any, data: Any, rng: Random) -> Iterator[tuple[str, Calls, list[str]]]:
    gold = [(each.name, each.kwargs) for each in task.actions if each.name != TRANSFER]
    yield "the gold calls", gold, task.outputs
    yield "idling", [], []
    if task.outputs:
        yield "an output unsaid", gold, task.outputs[1:]
    if not (writes := [n for n, (name, _) in enumerate(gold) if is_a_write(name)]):
        return
    name, arguments = gold[place := rng.choice(writes)]
    yield "a write left out", gold[:place] + gold[place + 1 :], task.outputs
    yield "the calls in reverse", gold[::-1], task.outputs
    user = data["users"][task.user_id]
    others = {
        "order_id": user["orders"],
        "payment_method_id": [*user["payment_methods"]],
        "reason": ["no longer needed", "ordered by mistake", "too dear"],
        "zip": ["00000"],
        "item_ids": [arguments.get("item_ids", [])[::-1], arguments.get("item_ids", [])[1:]],
    }
    key = rng.choice([each for each in others if each in arguments])
    changed = (name, arguments | {key: rng.choice(others[key])})
    yield "an argument changed", [*gold[:place], changed, *gold[place + 1 :]], task.outputs


def both(
    theirs: Any, clone: Path, case: Case, calls: Calls, said: list[str]
) -> tuple[bool, bool, list[str]]:
    """Return each side's verdict, and the calls that only one of them refused."""
    action = import_module("tau_bench.types").Action
    ours, apart = Clerk(RetailSettings(path=str(clone))), []
    ours.reset(case)
    theirs.data, theirs.actions = theirs.data_load_func(), []
    for name, arguments in calls:
        result = theirs.step(action(name=name, kwargs=pickle.loads(pickle.dumps(arguments))))
        try:
            ours.call(name, arguments)
            refusal = ""
        except gym_core.Illegal as error:
            refusal = str(error)
        if bool(refusal) != result.observation.startswith("Error"):
            apart.append(f"{name}: {refusal or result.observation}")
    for text in said:
        theirs.actions.append(action(name="respond", kwargs={"content": text}))
        ours.step(text)
    ours.done = True
    return theirs.calculate_reward().reward == 1, ours.verdict().correct, apart


def main(clone: Path) -> None:
    tally, refusals = Counter[Any](), Counter[str]()
    for split in ("train", "test"):
        theirs = official(clone, split)
        for number, case in enumerate(published.cases(clone, split)):
            theirs.task = theirs.tasks[number]
            for kind, calls, said in attempts(theirs.task, theirs.data, Random(number)):
                passed, ours, apart = both(theirs, clone, case, calls, said)
                refusals.update(apart)
                counts = {"count": 1, "official": passed, "ours": ours, "differ": passed != ours}
                tally.update({(kind, name): int(count) for name, count in counts.items()})
                if passed != ours:
                    print(
                        f"{split} {number}, {kind}: official {passed}, ours {ours}",
                        *apart,
                        flush=True,
                    )
    print("calls that only one side refused:", dict(refusals))
    print("| episode | count | official wins | ours wins | differ |\n" + "|---" * 5 + "|")
    for kind in dict.fromkeys(kind for kind, _ in tally):
        print(f"| {kind} | {' | '.join(str(tally[kind, each]) for each in counts)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
