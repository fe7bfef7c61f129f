"""Groups whose sizes and baselines the curriculum sets."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean, median

import pytest
import yaml

import gym_core
from gym_core import Allotment, InputError, Reply, Request, RunError, Task
from gym_core_difficulty.frontier import baselines
from gym_core_difficulty.frontier.curriculum import Frontier
from gym_core_simulated.trainer import Simulated
from run_folders import events, group, interrupted_after, read_lines, rehearse

AUTO = {"kind": "frontier", "rollouts": "auto"}
TRAINER = {"kind": "simulated", "algorithm": "grpo", "steps": 6, "prompts": 5, "rollouts": 4}


def frontier(ids="a"):
    environments = dict.fromkeys(ids, gym_core.make("multiplication"))
    return Frontier(Frontier.Settings(rollouts="auto"), environments)


def see(curriculum, task, reward):
    request = Request((), task=task, allotment=curriculum.allot(task))
    curriculum.observe(replace(group([reward], task.environment, task.level), request=request))


def play(curriculum, chance, steps, rng):
    drawn = []
    for _ in range(steps):
        drawn += (tasks := [curriculum.sample(rng) for _ in range(64)])
        for task in tasks:
            see(curriculum, task, int(rng.random() < chance(task)))
        curriculum.end_step()
    return drawn


def sizes_by_step():
    lines = read_lines("run/rollouts.jsonl")
    groups = Counter((line["step"], line["id"], line["seed"]) for line in lines)
    steps = {}
    for (step, id, _), size in groups.items():
        steps.setdefault(step, []).append((id, size))
    return list(steps.values())


@pytest.mark.parametrize(
    ("size", "groups"), [("auto", 10), (1, 20), (2, 10), (3, 7), (50, 1), (None, 5)]
)
def test_a_step_keeps_its_rollouts_whatever_the_size_of_its_groups(size, groups):
    rehearse(curriculum={**AUTO, "rollouts": size}, trainer=TRAINER, sample_groups="all")
    each = {"auto": 2, None: 4}.get(size, size)
    assert sizes_by_step() == [[("sorting", each)] * groups] * 6


def test_a_data_sets_rows_keep_the_trainers_groups_beside_a_generators_pairs():
    Path("rows.csv").write_text("question,answer\n" + "".join(f"q{n},{n}\n" for n in range(200)))
    environments = ["sorting", {"name": "dataset", "settings": {"path": "rows.csv"}}]
    rehearse(environments=environments, curriculum=AUTO, trainer=TRAINER, sample_groups="all")
    steps = sizes_by_step()
    assert {each for step in steps for each in step} == {("sorting", 2), ("dataset", 4)}
    assert all(20 <= sum(size for _, size in step) < 24 for step in steps)


def test_a_refill_fills_the_step_with_rollouts_and_not_with_groups():
    rehearse(curriculum=AUTO, trainer={**TRAINER, "algorithm": "dapo", "skill": 0})
    assert events(kind="step")[-1]["trained_groups"] == 10


def test_a_resumed_run_equals_one_that_never_stopped():
    blocks = {"curriculum": AUTO, "trainer": {**TRAINER, "save_every": 2, "skill": 3}}
    rehearse("whole", **blocks)
    with interrupted_after(3):
        rehearse(**blocks)
    rehearse(**blocks)
    assert events() == events("whole")


def test_a_baseline_is_its_levels_mean_with_a_wrong_answer_counted_eight_times():
    curriculum = frontier()
    assert curriculum.allot(Task("a", 0)) == Allotment(2, 0, 1, thinned=True)
    for level, reward in [(0, 1), (0, 1), (4, 1), (4, 1), (4, -0.5)]:
        see(curriculum, Task("a", level), reward)
    assert curriculum.allot(Task("a", 4)).baseline == 0  # no rollout moves its own step's
    curriculum.end_step()
    found = [curriculum.allot(Task("a", level)).baseline for level in (0, 1, 4, 9)]
    assert found == pytest.approx([1, 1, (2 - 4) / 10, (2 - 4) / 10])


def test_a_rewards_weight_halves_in_256_rollouts_and_is_dropped_in_the_end():
    sums = baselines.updated({"3": [2.0, 2.0]}, [(0, 1, True)] * 255 + [(3, 0, True)])
    assert baselines.of(sums, 3) == pytest.approx(0.5)
    assert set(baselines.updated(sums, [(0, 1, True)] * 5000)) == {"0"}


@pytest.mark.parametrize(("reward", "informative"), [(0.5, False), (0.50001, False), (0, True)])
def test_one_rollout_is_informative_if_it_differs_from_its_baseline(reward, informative):
    request = Request((), allotment=Allotment(1, 0.5))
    assert replace(group([reward]), request=request).informative == informative


@pytest.mark.parametrize("seed", range(5))
def test_single_rollouts_find_the_edge_and_leave_a_dead_environment(seed):
    def chance(task):
        return (task.environment == "a") / (1 + 2.7 ** min(task.level - 20, 50))

    late = play(frontier("ab"), chance, 30, Random(seed))[-640:]
    assert 19 <= median(task.level for task in late if task.environment == "a") <= 21
    assert fmean(task.environment == "b" for task in late) < 0.15


def test_a_trainer_that_cannot_heed_sizes_refuses_them_and_takes_the_usual(monkeypatch):
    monkeypatch.delattr(Simulated, "takes_allotments")
    with pytest.raises(InputError, match="sets the sizes of groups"):
        rehearse(curriculum=AUTO)
    assert rehearse(curriculum="frontier")["steps"] == 12


def test_a_session_passes_the_allotment_on_and_an_outside_trainer_is_told_that_it_has_none(caplog):
    config = {"environments": "sorting", "curriculum": AUTO}
    assert [each.rollouts(8) for each in gym_core.session(config).draw(2)] == [2, 2]
    assert [each.allotment for each in gym_core.OutsideRun(config).draw(2)] == [None] * 2
    assert "sizes its own groups" in caplog.text


@pytest.mark.parametrize("terms", [(1,), (0, 0.5), (2000,), (2, float("nan"))])
def test_an_allotment_that_could_teach_nothing_is_refused(terms):
    with pytest.raises(RunError, match="rollouts"):
        Allotment(*terms)


def stored(folder="run"):
    config = yaml.safe_load(Path(folder, "config.yaml").read_text())
    return config["curriculum"][0]["rollouts"], config["trainer"]["algorithm"]


@pytest.mark.parametrize(
    ("curriculum", "trainer", "chosen"),
    [
        ({}, {}, ("auto", "grpo")),
        ({}, {"rollouts": 4}, (4, "grpo")),
        ({}, {"algorithm": "dapo"}, (None, "dapo")),
        ({}, {"scale": "none"}, (None, "dapo")),
        ({"rollouts": None}, {}, (None, "dapo")),
    ],
)
def test_frontier_chooses_the_update_unless_the_config_does(curriculum, trainer, chosen):
    trainer = {"kind": "simulated", "steps": 1, **trainer}
    rehearse(curriculum={"kind": "frontier", **curriculum}, trainer=trainer)
    assert stored() == chosen


def test_a_run_stored_under_the_trainers_objective_resumes_under_it():
    rehearse(curriculum={"kind": "frontier", "rollouts": None})
    rehearse(curriculum="frontier", overrides={"trainer.steps": 14})
    assert stored() == (None, "dapo")
    assert events(kind="step")[-1]["groups"] % 8 == 0


def test_a_state_from_before_the_means_keeps_its_single_rollouts():
    curriculum = frontier()
    del curriculum.state["envs"]["a"]["means"]
    play(curriculum, lambda task: 0.5, 3, Random(0))
    allotment = curriculum.allot(Task("a", 0))
    assert (allotment.rollouts, allotment.failure_weight, allotment.thinned) == (1, 1, False)


def measure(curriculum, accuracy=0.5, prompt=10, steps=1):
    """Steps of 100 responses of 10 tokens."""
    task = Task("a", 0)
    for _ in range(steps):
        seen = group([int(n < 100 * accuracy) for n in range(100)], "a")
        turns = (Reply("", 10, prompt_tokens=prompt),)
        rollouts = tuple(replace(each, turns=turns) for each in seen.rollouts)
        request = Request((), task=task, allotment=curriculum.allot(task))
        curriculum.observe(replace(seen, request=request, rollouts=rollouts))
        curriculum.end_step()
    return curriculum.allot(task)


@pytest.mark.parametrize(("prompt", "size"), [(1, 2), (10, 2), (80, 4), (320, 8), (9000, 8)])
def test_a_group_grows_with_the_root_of_its_prompts_cost(prompt, size):
    assert measure(frontier(), prompt=prompt).rollouts == size


@pytest.mark.parametrize(("accuracy", "weight"), [(0, 1), (0.05, 0.5), (0.1, 0), (0.6, 0)])
def test_failures_count_only_while_successes_are_few(accuracy, weight):
    assert measure(frontier(), accuracy).failure_weight == pytest.approx(weight)
