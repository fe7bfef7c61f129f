from collections import Counter

import pytest

import gym_core
from gym_core import Reply, Request
from gym_core.experience import reflection
from gym_core.experience.forks import Brancher

HOUSE = {
    "places": ["table", "shelf"],
    "closed": [],
    "things": [["egg", "table"], ["mug", "shelf"]],
    "wanted": "egg",
    "destination": "shelf",
}
GOOD = "I have not searched anywhere yet, so I should start with the first place."


@pytest.fixture(scope="module")
def fork():
    household = gym_core.make("household")
    request = Request(({},), episode=household.episode(household.load(HOUSE)))
    return Brancher(2, 0, Counter()).fork(request, "go to table", None, [])


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (GOOD, None),
        (f"<think>The expert knows.</think>{GOOD} <answer>Go to the table</answer>", None),
        (f"{GOOD} The egg might be on the table.", None),
        (f"{GOOD} To go to microwave would not help.", None),
        ("Go to table.", "no_explanation"),
        (f"{GOOD} <|im_end|> And more.", "no_explanation"),
        (f"{GOOD} <answer>go to shelf</answer>", "other_action"),
        (f"{GOOD} So I will go to shelf.", "other_action"),
        (f"The expert's move is sound. {GOOD}", "mentions_expert"),
        (f"{GOOD} Option 2 is worse.", "mentions_expert"),
        (f"{GOOD} The egg is on the table.", "unseen_outcome"),
        (f"{GOOD} I do not need a mug.", "unseen_outcome"),
        (f"{GOOD} Trying the other place resulted in nothing.", "unseen_outcome"),
        (f"{GOOD} You are at the microwave. Searched: nothing.", "unseen_outcome"),
        (f"{GOOD} {GOOD}", "repeats"),
        ("I must look and look and " * 9, "repeats"),
    ],
)
def test_each_known_fault_falls_to_its_filter(fork, text, fault):
    assert reflection.fault(fork, Reply(text, 1)) == fault


def test_a_reply_that_was_cut_off_or_never_came(fork):
    assert reflection.fault(fork, Reply(GOOD, 1, cut_off=True)) == "cut_off"
    assert reflection.fault(fork, Reply("", 0, error="HTTP 500")) == "failed_request"
