"""Each study: what it trains, and the tables that it prints."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import arms
import served
import small_model
import tables
from sweeps import Arm, Sweeps

import gym_core

HERE = Path(__file__).parent
Study = Callable[[Path, int], Iterator[str]]
"""From the folder of all studies and the runs at a time."""

_SMALL_TASKS = ("distinct_sorting", "set_difference", "keyed_records")
_SEEDS = "1-5"
_AFTER_WARM_START = "curriculum.1"
_RATES = (1.5e-4, 3e-4, 6e-4, 1.2e-3)
_HIGHER_RATES = (4e-4, 6e-4, 9e-4, 1.35e-3)
_WARM_STEPS = 38
_FIXED_KNOBS = ((0.2, 0), (0.2, 0.25), (0.3, 0), (0.3, 0.25))  # holes and waits
_ENGINEER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The first one, and the first four, are the smaller sets.
_TRAINED = (
    *("up_all", "down_either", "up_minus", "down_odd"),
    *("down_all", "up_either", "down_both", "up_even", "up_odd"),
    *("down_above", "up_below", "down_below"),
)
_HELD_OUT = ("up_both", "down_minus", "down_even", "up_above")


def small(name: str, root: Path, jobs: int) -> Iterator[str]:
    stage = _AFTER_WARM_START
    rivals = [
        arms.recipe(stage, (7.5e-5, *_RATES[:3])),
        arms.window(stage, "GRPO", "grpo", _RATES[1:]),
        arms.window(stage, "MaxRL", "maxrl", _RATES[1:]),
        arms.window(stage, "batch baseline", "batch_baseline", _RATES[1:]),
        arms.window(stage, "RAFT", "raft", _HIGHER_RATES),
        arms.scaler(stage, _HIGHER_RATES[1:]),
        arms.levels_alone(stage, _HIGHER_RATES[1:]),
    ]
    model = {"model": str(_untrained(root, "numbers"))}
    sweeps = Sweeps(HERE / f"{name}.yaml", model, root / name, jobs)
    # Its curve says when it matches each rival, so it is evaluated more often.
    ours = sweeps.measure(arms.default(stage, _HIGHER_RATES, (8, 32)), _SEEDS, {"eval.every": 10})
    results = [ours, *(sweeps.measure(arm, _SEEDS, {"eval.every": 50}) for arm in rivals)]
    yield tables.at_equal_flops(results, root / f"{name}.svg")
    yield tables.tuning(results)


def smollm2(root: Path, jobs: int) -> Iterator[str]:
    sweeps = Sweeps(HERE / "smollm2.yaml", _base(root, "smollm2"), root / "smollm2", jobs)
    every = [arms.default("curriculum", (1e-5, 2e-5, 3e-5)), arms.any_window("curriculum")]
    results = [sweeps.measure(arm, _SEEDS) for arm in every]
    yield tables.at_the_end(results, itemgetter("accuracy"), against=1)
    yield tables.tuning(results)


def hints(root: Path, jobs: int) -> Iterator[str]:
    """Each arm has the same FLOPs. A supervised step of 8 problems costs about 1.3e11."""
    sweeps = Sweeps(HERE / "hints.yaml", {}, root / "hints", jobs)
    warm = {"kind": "imitation", "levels": [0, 1], "batch": 8, "learning_rate": 1e-4}
    every = [
        Arm("no hints", {"hints": False}),
        Arm("hints", {"hints": True}),
        Arm("a warm start", {"curriculum": {**warm, "steps": _WARM_STEPS}}),
    ]
    results = [sweeps.measure(arm, _SEEDS) for arm in every]
    yield tables.at_the_end(results, itemgetter("accuracy"), against=1)


def environments(root: Path, jobs: int) -> Iterator[str]:
    """The rate that is tuned on twelve environments serves for fewer."""
    base, every = _base(root, "lists"), _selected([*_TRAINED, *_HELD_OUT])

    def on(count: int) -> Sweeps:
        fixed = {**base, "environments": _selected(_TRAINED[:count]), "eval.environments": every}
        return Sweeps(HERE / "lists.yaml", fixed, root / "environments" / str(count), jobs)

    twelve = on(12).measure(arms.default("curriculum", _RATES[:-1]), _SEEDS)
    by_count = [on(n).measure(Arm(f"on {n}", twelve.chosen), _SEEDS) for n in (1, 4)]
    by_count.append(twelve._replace(arm=Arm("on 12", {})))
    yield tables.at_the_end(by_count, partial(tables.accuracy_on, _HELD_OUT), against=0)
    yield tables.tuning([twelve])


def engineer(root: Path, jobs: int) -> Iterator[str]:
    """The rate is tuned for the random config, and serves for all."""
    sweeps = Sweeps(HERE / "lakes.yaml", _base(root, "lakes"), root / "engineer", jobs)
    key, rates = "curriculum.engineer", arms.each(arms.RATE, 1e-4, 2e-4, 4e-4)
    results = [sweeps.measure(Arm("a random fixed mix", {key: "none"}, [rates]), _SEEDS)]
    rate = {arms.RATE: results[0].chosen[arms.RATE]}
    mixes = arms.each("curriculum", *(_mix(*knobs) for knobs in _FIXED_KNOBS))
    knobs = {"size": [4, 7], "hole_ratio": [0, 0.5], "wait_ratio": [0, 1]}
    every = [
        Arm("the best fixed mix", rate, [mixes]),
        Arm("`rule`", {**rate, key: "rule"}),
        Arm("`knob_search`", {**rate, "curriculum": {"kind": "knob_search", "knobs": knobs}}),
    ]
    results += (sweeps.measure(arm, _SEEDS) for arm in every)
    with served.endpoint(_ENGINEER) as endpoint:
        changes = {**rate, key: "endpoint", "curriculum.endpoint": endpoint}
        together = sweeps._replace(jobs=5)
        results.append(together.measure(Arm("SmolLM2-1.7B as engineer", changes), _SEEDS))
    yield tables.at_the_end(results, itemgetter("accuracy"), against=0)
    yield tables.tuning(results)


def _mix(holes: float, waits: float) -> dict[str, Any]:
    knobs = {"hole_ratio": holes, "wait_ratio": waits}
    return {"kind": "static", "mix": [{"params": {"size": n, **knobs}} for n in range(4, 8)]}


def _selected(ids: Sequence[str]) -> list[dict[str, Any]]:
    kinds = (dict(zip(("order", "selection"), id.split("_"), strict=True)) for id in ids)
    return [
        {"name": "select", "id": id, "settings": kind} for id, kind in zip(ids, kinds, strict=True)
    ]


def _untrained(root: Path, shape: str) -> Path:
    folder = root / "untrained" / shape
    if not (folder / "model.safetensors").exists():
        small_model.write(folder, small_model.SHAPES[shape])
    return folder


def _base(root: Path, name: str) -> dict[str, str]:
    """One model for all seeds, as a pretrained one would be."""
    out = root / "bases" / name
    model = {"model": str(_untrained(root, name))} if name in small_model.SHAPES else {}
    if not (out / "summary.json").exists():
        gym_core.train(HERE / f"{name}_base.yaml", out=out, overrides=model, quiet=True)
    return {"model": str(out / "model")}


STUDIES: dict[str, Study] = {
    **{name: partial(small, name) for name in _SMALL_TASKS},
    "smollm2": smollm2,
    "hints": hints,
    "environments": environments,
    "engineer": engineer,
}
