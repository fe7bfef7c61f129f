import pytest

from gym_core import Group, Reply, Request, Rollout, Task, Verdict
from gym_core_mapf.reward import AdaptiveLength
from run_folders import read_lines, rehearse

reward = AdaptiveLength(AdaptiveLength.Settings())
RIGHT = Verdict.correct()


def rollout(tokens, verdict=RIGHT):
    return Rollout((Reply("", tokens),), verdict)


@pytest.mark.parametrize(
    ("share", "tokens", "verdict", "value"),
    [
        (None, 10, RIGHT, 0.5),
        (0.2, 1500, RIGHT, 0.5),
        (0.7, 1500, RIGHT, 0.65),
        (1.0, 1500, RIGHT, 0.8),
        (0.9, 2798, RIGHT, 0.8 - 0.2 / 2),
        (0.5, 4096, RIGHT, 0),
        (0.5, 9000, Verdict("invalid"), -0.5),
        (0.9, 10, Verdict("suboptimal", 0.3), 0.24),
        (0.9, 10, Verdict("wrong", 0.5), 0),
    ],
)
def test_values_worked_by_hand(share, tokens, verdict, value):
    state = None if share is None else {"short_share": share}
    assert reward.value(rollout(tokens, verdict), state) == pytest.approx(value)


def test_the_state_is_a_moving_average_of_the_share_of_short_responses():
    def groups(*lengths):
        return [Group(Request((), task=Task("mapf")), tuple(map(rollout, lengths)))]

    state = reward.update(None, groups(1500, 1501))
    assert state == {"short_share": 0.5}
    assert reward.update(state, groups(1, 1)) == {"short_share": pytest.approx(0.55)}
    assert reward.update(state, []) == state


def test_the_weights_shift_in_a_run_and_are_saved_with_it():
    for steps in (1, 2):
        trainer = {"kind": "simulated", "skill": 99, "steps": steps}
        rehearse(environments="mapf", reward="adaptive_length", trainer=trainer)
    rewards = {(line["step"], line["reward"]) for line in read_lines("run/rollouts.jsonl")}
    assert rewards == {(1, 0.5), (2, 0.8)}
