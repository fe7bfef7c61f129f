"""An environment's `weight`, under each kind of curriculum."""

from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest

import gym_core
from gym_core import InputError
from gym_core_simulated.trainer import Simulated
from run_folders import events, rehearse

WEIGHED = [{"name": "sorting", "weight": 3}, "multiplication"]
OWN = """
from gym_core import Curriculum, Task

class Plain(Curriculum):
    def sample(self, rng):
        return Task(rng.choice(self.ids), 0)
"""


@pytest.mark.parametrize(
    "curriculum",
    ["static", "sliding_window", "frontier", "scaler", "plain", {"kind": "static", "mix": {}}],
)
def test_draws_follow_the_weights(curriculum):
    Path("own.py").write_text(OWN)
    config = {"plugins": "own.py", "environments": WEIGHED, "curriculum": curriculum}
    drawn = Counter(each.task.environment for each in gym_core.session(config).draw(2000))
    assert drawn["sorting"] / 2000 == pytest.approx(0.75, abs=0.035)


def test_frontier_keeps_the_weight_of_an_environment_that_it_would_leave():
    session = gym_core.session({"environments": WEIGHED, "curriculum": "frontier"})
    for _ in range(15):
        for each in (requests := session.draw(64)):
            right = session._scope.environments[each.task.environment].reference(each.problem)
            dead = each.task.environment == "sorting"
            session.record([session.score(each, ["no", "no" if dead else right])])
        event = session.end_step()
    assert event["envs"]["sorting"]["share"] == 0.75
    assert sum(each.task.environment == "sorting" for each in requests) > 36


def test_imitation_follows_the_weights():
    with patch.object(Simulated, "supervise", return_value={"loss": 0}) as supervise:
        rehearse(environments=WEIGHED, curriculum={"kind": "imitation", "steps": 1, "batch": 800})
    ids = [each.request.task.environment for each in supervise.call_args.args[0]]
    assert ids.count("sorting") / 800 == pytest.approx(0.75, abs=0.05)


def test_a_weight_does_not_change_what_is_held_out_and_may_not_change_on_resume():
    rehearse("plain", environments=["sorting", "multiplication"])
    rehearse(
        environments=WEIGHED,
        eval={
            "problems": 20,
            "environments": [{"name": "sorting"}, {"name": "multiplication", "settings": {}}],
        },
    )
    assert events()[0]["levels"] == events("plain")[0]["levels"]
    with pytest.raises(InputError, match="weight"):
        rehearse("plain", environments=WEIGHED)


@pytest.mark.parametrize("weight", [0, -1, "nan", 1e9])
def test_a_weight_that_is_no_share_is_refused(weight):
    with pytest.raises(InputError, match="weight"):
        rehearse(environments={"name": "sorting", "weight": weight})


def test_runs_with_other_weights_are_groups_of_one_panel(cli):
    rehearse("runs/even", environments=["sorting", "multiplication"])
    rehearse("runs/weighed", environments=WEIGHED)
    (panel,) = cli("compare", "runs", "--json").lines[0]["panels"]
    assert len(panel["groups"]) == 2
