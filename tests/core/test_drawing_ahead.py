"""Workers make the next problems early, and a saved state keeps those that are under way."""

from concurrent.futures import wait

import pytest

import gym_core
from gym_core.problems import ahead


def steps(session, count):
    """A learner that is right below level 3. Each pause stands for the model's work."""
    drawn, coming = [], lambda: wait(session._held_out.streams.ahead._coming.values())
    for _ in range(count):
        drawn += (requests := session.draw(12))
        coming()
        for request in requests:
            right = gym_core.make(request.task.environment).reference(request.problem)
            session.record([session.score(request, [right if request.task.level < 3 else "?"] * 4)])
        coming()
        session.end_step()
    return [(each.task, each.messages, each.seed) for each in drawn], session.state()


@pytest.mark.parametrize("curriculum", ["frontier", {"kind": "sliding_window", "min_prompts": 1}])
def test_a_moving_curriculum_finds_every_problem_made_and_draws_the_same(curriculum, monkeypatch):
    names = ["sorting", "multiplication"]
    config = {"environments": names, "curriculum": curriculum, "eval": {"problems": 1, "levels": 9}}
    monkeypatch.setattr(ahead.Ahead, "wanted", False)
    plain = steps(gym_core.session(config), 5)
    monkeypatch.setattr(ahead.Ahead, "wanted", True)
    made_here, clock = [], ahead.perf_counter
    monkeypatch.setattr(ahead, "perf_counter", lambda: made_here.append(0.5) or clock())
    with gym_core.session(config) as session:
        assert steps(session, 5) == plain
    assert sum(made_here) == 12  # the first step's
    assert len({task.level for task, _, _ in plain[0]}) > 2


def test_a_curriculum_that_does_not_say_so_is_never_rehearsed(monkeypatch):
    monkeypatch.setattr(ahead.Ahead, "wanted", True)
    session = gym_core.session({"environments": "sorting", "curriculum": "static"})
    session._drawing.curriculum.rehearsable = False
    session.draw(3)
    assert not session._held_out.streams.ahead._coming


def test_carried_requests_are_drawn_again_after_a_resume_and_only_once(caplog):
    config = {"environments": "sorting", "curriculum": "frontier", "trainer": {"top_k": 5}}
    session = gym_core.session(config)
    unfinished = session.draw(5)[1:4]
    session.carry(unfinished)
    resumed = gym_core.session(config, session.state())
    assert resumed.draw(2) + resumed.draw(3) == unfinished + session.draw(2)
    assert "2 groups were unfinished at the checkpoint" in caplog.text
