import json
import os
import random
import subprocess
import sys
from dataclasses import asdict

import pytest

import gym_core
from gym_core import InputError, Task, Verdict
from gym_core.plugins import registry

SPECS = [
    spec
    for spec in registry.specs()
    if spec.kind == "environment" and not (spec.rows or spec.named_only)
]
each_environment = pytest.mark.parametrize("name", [spec.name for spec in SPECS])


@each_environment
def test_references_are_right_and_problems_survive_json(name):
    environment = gym_core.make(name)
    for level in (0, 1, 3, min(environment.highest_level, 40)):
        for index in range(5):
            sample = environment.sample(level, index=index)
            stored = json.loads(json.dumps(environment.dump(sample.problem)))
            assert environment.load(stored) == sample.problem
            assert environment.score(stored, sample.reference).status == "correct"
            task = Task(**json.loads(json.dumps(asdict(sample.task))))
            assert environment.problem(task) == sample.problem


@pytest.mark.slow
@each_environment
def test_the_highest_level_works_and_the_next_is_refused(name):
    environment = gym_core.make(name)
    top = environment.highest_level
    sample = environment.sample(top)
    assert environment.score(sample.problem, sample.reference).status == "correct"
    with pytest.raises(InputError, match=f"levels 0 to {top}, not {top + 1}"):
        environment.sample(top + 1)


@each_environment
def test_echoing_the_prompt_earns_nothing(name):
    environment = gym_core.make(name)
    sample = environment.sample(2)
    assert environment.score(sample.problem, sample.prompt).status == "malformed"


@pytest.mark.slow
def test_problems_are_the_same_in_any_process():
    code = (
        "import sys, gym_core\n"
        "for name in sys.argv[1:]:\n"
        "    for index in range(5):\n"
        "        print(name, gym_core.make(name).sample(2, index=index))"
    )
    command = [sys.executable, "-c", code, *(spec.name for spec in SPECS)]
    first, second = (
        subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed}).splitlines()
        for seed in ("1", "2")
    )
    assert len(first) == 5 * len(SPECS)
    assert first == second


@each_environment
def test_the_global_rng_is_left_alone(name):
    before = random.getstate()
    gym_core.make(name).sample(2)
    assert random.getstate() == before


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_a_spec_agrees_with_its_class(spec):
    assert spec.max_difficulty == gym_core.make(spec.name).max_difficulty


def test_streams_of_other_seeds_splits_and_ids_share_nothing():
    first = gym_core.make("multiplication")
    second = type(first)(id="other")
    problems = [
        environment.sample(8, seed=seed, split=split, index=index).problem
        for environment in (first, second)
        for seed in (1, 2)
        for split in ("train", "eval")
        for index in range(50)
    ]
    assert len(set(problems)) == 400


def test_a_tasks_seed_is_the_documented_hash():
    # printf '[0, "train", "sorting", 0]' | b2sum -l 64
    assert gym_core.make("sorting").task(0).seed == 0xEA7871DA77FEB21C >> 11


@pytest.mark.parametrize(
    "verify",
    [
        lambda *_: 1 / 0,
        lambda *_: True,
        lambda *_: Verdict.wrong("order", "", float("nan")),
        lambda *_: Verdict("wrong", 1.0),
        lambda *_: Verdict("invalid", 0.5),
        lambda *_: Verdict("correct", 0.9),
        lambda *_: Verdict("malformed"),
        lambda *_: Verdict("right", 1.0),
    ],
)
def test_a_verifier_that_fails_or_breaks_the_contract_gives_error(verify, monkeypatch):
    environment = gym_core.make("sorting")
    monkeypatch.setattr(environment, "verify", verify)
    verdict = environment.score({"numbers": [1]}, "<answer>1</answer>")
    assert (verdict.status, verdict.score) == ("error", 0)
    assert "Error" in verdict.message


@pytest.mark.parametrize(
    ("wanted", "written", "status"),
    [
        ("**.**", "**.**", "correct"),
        ("**.**", "```\n**.**\n```", "correct"),
        ("*..*.", "*..*.", "correct"),
        ("*..*", "*..*.", "correct"),
        ("*..*.", "*..*", "wrong"),
        ("*..*.", " ", "malformed"),
    ],
)
def test_a_verbatim_answer_keeps_what_looks_like_decoration(wanted, written, status):
    class Stars(type(gym_core.make("multiplication"))):
        verbatim = True

        def verify(self, problem, answer):
            return gym_core.Verdict.exact(answer == wanted)

    assert Stars().score({"left": 1, "right": 1}, f"<answer>{written}</answer>").status == status
