from collections import Counter

import pytest

from gym_core import InputError
from run_folders import read_lines, rehearse

TRAINER = {"kind": "simulated", "algorithm": "grpo", "steps": 2, "prompts": 600, "rollouts": 2}


def shares(key, environments, **settings):
    curriculum = {"kind": "static", **settings}
    rehearse(environments=environments, curriculum=curriculum, trainer=TRAINER, sample_groups=600)
    counts = Counter(map(key, read_lines("run/rollouts.jsonl")))
    return {value: count / counts.total() for value, count in counts.items()}


def test_a_range_is_drawn_uniformly_with_both_its_ends():
    drawn = shares(lambda line: line["difficulty"], ["sorting"], levels=[2, 5])
    assert drawn == pytest.approx(dict.fromkeys([2, 3, 4, 5], 0.25), abs=0.04)


def test_a_mix_is_drawn_by_its_weights():
    mix = [
        {"weight": 3, "params": {"count": 7}},
        {"weight": 1, "environment": "b", "level": 1},
        {"weight": 0, "params": {"count": 99}},
    ]
    environments = [{"name": "sorting", "id": id} for id in "ab"]
    drawn = shares(
        lambda line: (line["id"], len(line["problem"]["numbers"])), environments, mix=mix
    )
    assert drawn == pytest.approx({("a", 7): 0.375, ("b", 7): 0.375, ("b", 4): 0.25}, abs=0.04)


def test_a_pin_holds_at_every_level():
    pinned = [{"name": "sorting", "params": {"count": 6}}]
    assert shares(lambda line: len(line["problem"]["numbers"]), pinned, levels=[0, 9]) == {6: 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"levels": 1, "mix": [{}]}, "either levels or mix"),
        ({"levels": [200, 300]}, "sorting, with its pinned params, has levels 0 to"),
        ({"mix": []}, "weight is above 0"),
        ({"mix": [{"weight": -1}]}, "mix.0.weight"),
        ({"mix": [{"environment": "sort"}]}, "did you mean 'sorting'"),
        ({"mix": [{}, {"params": {"cuont": 1}}]}, "mix.1.params.cuont"),
        ({"mix": [{"params": {"max_value": 5}}]}, "sorting pins this at 9"),
    ],
)
def test_what_cannot_be_drawn_is_refused(settings, message):
    pinned = [{"name": "sorting", "params": {"max_value": 9}}]
    with pytest.raises(InputError, match=message):
        rehearse(environments=pinned, curriculum={"kind": "static", **settings})
