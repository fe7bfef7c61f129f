import json
from collections import Counter
from itertools import product

import pytest

import gym_core
from gym_core_np_complete import gym_core_plugins

SPECS = {spec.name: spec for spec in gym_core_plugins()}


@pytest.mark.parametrize("name", SPECS)
def test_the_listed_summary_is_the_docstrings(name):
    assert type(gym_core.make(name)).__doc__.splitlines()[0] == SPECS[name].summary


@pytest.mark.parametrize("name", SPECS)
def test_level_0_is_varied_and_its_commonest_answer_seldom_wins(name):
    env = gym_core.make(name)
    samples = [env.sample(0, index=index) for index in range(1000)]
    ((commonest, _),) = Counter(sample.reference for sample in samples).most_common(1)
    assert len({sample.prompt for sample in samples}) > 900
    assert sum(env.score(s.problem, commonest).status == "correct" for s in samples) < 100


@pytest.mark.slow
@pytest.mark.parametrize("name", SPECS)
def test_params_at_their_bounds_give_problems_that_load_and_are_solved(name):
    env = gym_core.make(name)
    knobs = env.Params.model_json_schema()["properties"]
    for corner in product(*((knob["minimum"], knob["maximum"]) for knob in knobs.values())):
        params = dict(zip(knobs, corner, strict=True))
        if name == "clique":
            params["size"] = min(params["size"], params["vertices"] // 2)
        sample = env.sample(0, params)
        data = json.loads(json.dumps(env.dump(sample.problem)))
        assert env.score(data, sample.reference).status == "correct"
