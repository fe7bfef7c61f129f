"""What every interactive environment must do."""

import re
from contextlib import closing
from copy import deepcopy
from functools import cache, partial
from random import Random

import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv
from hypothesis import given, strategies as st

import gym_core
from gym_core import DeadEnd, InputError, OutOfBudget
from gym_core.plugins import loader, registry
from gym_core_mapf.plans import write_plan
from gym_core_planning.sokoban import search

NAMES = [
    spec.name
    for spec in registry.specs()
    if spec.interactive and spec.family != "agents" and not spec.rows
]
each = pytest.mark.parametrize("name", NAMES)


def start(name, level=1, index=0, **settings):
    environment = gym_core.make(name, mode="steps", **settings)
    return environment.episode(environment.sample(level, index=index).problem)


shared_start = cache(start)


def of(name, problem):
    environment = gym_core.make(name)
    return environment.episode(environment.load(problem))


def played(episode, actions):
    for action in actions:
        episode = episode.act(action)
    return episode


def test_the_listing_says_which_are_interactive():
    assert NAMES == ["blocksworld", "household", "mapf", "mapf_makespan", "sokoban", "sudoku"]
    assert [
        s.name
        for s in registry.specs()
        if s.kind == "environment"
        and s.family != "agents"
        and not s.rows
        and loader.load(s).dynamics
    ] == NAMES


@each
def test_the_expert_solves_every_generated_problem_and_the_one_shot_verifier_agrees(name):
    environment = gym_core.make(name)
    top = {"sudoku": 2, "mapf": 12, "mapf_makespan": 12}.get(name, environment.highest_level)
    for level in range(top + 1):
        for index in range(6):
            problem = environment.problem(environment.task(level, index=index))
            actions = list(environment.episode(problem).expert_actions())
            end = played(environment.episode(problem), actions)
            assert (end.verdict().status, end.illegal, end.over) == ("correct", 0, True)
            if name.startswith("mapf"):
                answer = write_plan(list(zip(*end.state.earlier, end.state.cells, strict=True)))
            else:
                answer = end.observation if name == "sudoku" else "\n".join(actions)
            assert environment.verify(problem, answer).status == "correct"


@each
def test_after_any_wandering_the_expert_finishes_or_says_why_not(name):
    endings = set()
    for index in range(30):
        episode, rng = (
            start(name, 1 + index % 3 * (name != "sudoku"), index, max_turns=10_000),
            Random(index),
        )
        for _ in range(rng.randint(1, 25)):
            if episode.over:
                break
            before = deepcopy(episode.state)
            admissible = list(episode.actions())
            assert not any(episode.act(action).refusal for action in admissible[:30])
            assert episode.state == before
            action = episode.random_action(rng)
            assert action in admissible
            episode = episode.act(action)
        try:
            endings.add(played(episode, episode.expert_actions()).verdict().valid)
        except DeadEnd:
            endings.add("dead end")
    assert endings == ({True, "dead end"} if name in ("sokoban", "sudoku") else {True})


def test_sokobans_dead_ends_are_those_of_an_exhaustive_search():
    dynamics = gym_core.make("sokoban").dynamics

    def can_finish(episode):
        seen, waiting = {episode.state}, [episode.state]
        for state in waiting:
            if dynamics.solved(state):
                return True
            fresh = {dynamics.step(state, a) for a in dynamics.actions(state)} - seen
            seen |= fresh
            waiting += fresh
        return False

    found = []
    for index in range(60):
        episode, rng = start("sokoban", 3, index, max_turns=999), Random(index)
        for _ in range(12):
            episode = episode.act(episode.random_action(rng))
        try:
            list(episode.expert_actions())
        except DeadEnd:
            found.append(False)
        else:
            found.append(True)
        assert found[-1] == can_finish(episode)
    assert set(found) == {True, False}


def test_a_spent_budget_is_not_called_a_dead_end():
    with pytest.raises(OutOfBudget):
        search.next_move(start("sokoban", 6).state, budget=1)


LAKE = {"size": 3, "holes": [[0, 1]], "starts": [[2, 0], [1, 0]], "goals": [[1, 2], [2, 2]]}
GRID = {"box_rows": 2, "box_cols": 2, "grid": [[1, 0, 0, 4], [0] * 4, [0] * 4, [0] * 4]}
HOUSE = {
    "places": ["fridge", "table"],
    "closed": ["fridge"],
    "things": [["egg", "fridge"]],
    "wanted": "egg",
    "destination": "table",
    "hot": True,
}
BLOCKS = {"start": ["AB", "C"], "goal": ["CBA"]}


@pytest.mark.parametrize(
    ("name", "problem", "actions", "why"),
    [
        ("mapf", LAKE, ["up, down"], "agents 0 and 1 would swap cells"),
        ("mapf", LAKE, ["up, wait"], "would both be on (1,0)"),
        ("mapf", LAKE, ["down, wait"], "agent 0 would leave the lake"),
        ("mapf", LAKE, ["Agent 0: up; Agent 1: up", "wait right"], "fall into the hole at (0,1)"),
        ("mapf", LAKE, ["Agent 1: wait, Agent 0: right"], "in the agents' order"),
        ("sudoku", GRID, ["1 1 2"], "row 1, column 1 is not blank"),
        ("sudoku", GRID, ["row 2, column 2: 1"], "box 1 would repeat 1"),
        ("sudoku", GRID, ["5 1 1"], "each from 1 to 4"),
        ("sokoban", {"rows": ["@$$..", "-----"]}, ["right"], "the box cannot move"),
        ("sokoban", {"rows": ["@$."]}, ["Left"], "a wall is in the way"),
        ("blocksworld", BLOCKS, ["pick up A"], "A is not on top"),
        ("blocksworld", BLOCKS, ["pick up B"], "B is not on the table"),
        ("blocksworld", BLOCKS, ["pick up C", "unstack B from A"], "you are holding C"),
        ("blocksworld", BLOCKS, ["pick up C", "stack C on A"], "A is not on top"),
        ("household", HOUSE, ["go to the fridge", "take egg"], "the fridge is closed"),
        ("household", HOUSE, ["go to table", "take egg"], "you see no such thing"),
        (
            "household",
            HOUSE,
            ["go to fridge", "open fridge", "take egg", "heat egg"],
            "cannot heat it",
        ),
    ],
)
def test_an_illegal_action_changes_nothing_and_the_observation_says_why(
    name, problem, actions, why
):
    before = played(of(name, problem), actions[:-1])
    after = before.act(actions[-1])
    assert (before.illegal, after.state, after.turns) == (0, before.state, len(actions))
    assert why in after.observation


def test_verdicts_of_episodes_worked_by_hand():
    slow = played(of("mapf", LAKE), ["wait, wait", "right, right", "right, right", "wait, wait"])
    assert (slow.over, slow.verdict().failures) == (False, ("turns",))
    best = ["right, right", "right, right"]
    lake = {**LAKE, "goals": [[2, 2], [1, 2]]}
    assert played(of("mapf", lake), best).verdict().status == "correct"
    late = played(of("mapf", lake), ["wait, wait", *best]).verdict()
    assert (late.status, late.metrics["cost"], late.metrics["optimal_cost"]) == ("suboptimal", 6, 4)
    cold = ["go to fridge", "open fridge", "take egg", "go to table", "put egg"]
    assert not played(of("household", HOUSE), cold).solved
    assert played(
        of("household", HOUSE), [*cold[:3], "go to microwave", "heat egg", *cold[3:]]
    ).solved
    assert of("blocksworld", BLOCKS).after("I wonder.").verdict().status == "malformed"


def test_a_one_shot_plan_is_judged_by_the_same_dynamics():
    sokoban = gym_core.make("sokoban", mode="one_shot")
    statuses = [
        sokoban.score({"rows": ["@$-."]}, f"<answer>{plan}</answer>").status
        for plan in ("right\nright", "right", "up\nright\nright", "right\nright\nleft")
    ]
    assert statuses == ["correct", "wrong", "invalid", "invalid"]
    assert "one on each line" in sokoban.sample().prompt
    with pytest.raises(InputError, match="partly observed"):
        gym_core.make("household", mode="one_shot")


@each
@given(
    st.text(max_size=40)
    | st.from_regex(
        r"(go to|take|stack|pick up|up|[0-9]{1,600})[ ,][a-zA-Z0-9 ]{0,9}", fullmatch=True
    )
)
def test_no_action_breaks_the_game_or_is_echoed(name, action):
    after = shared_start(name).act(f"{action} zzqx")
    assert "zzqx" not in after.prompt


def test_nothing_that_the_household_shows_depends_on_what_has_not_been_seen():
    """Move the unseen things, and prompts, refusals and the expert stay as they were."""
    household = gym_core.make("household", list_actions=True)
    for index in range(20):
        problem = household.dump(household.sample(4, index=index).problem)
        hide = lambda things, place: [[thing, place] for thing, _ in things]  # noqa: E731
        houses = [{**problem, "things": hide(problem["things"], p)} for p in problem["places"][-2:]]
        one, other = (household.episode(household.load(house)) for house in houses)
        tries = [
            f"{verb} {thing}" for verb in ("take", "heat", "put") for thing, _ in problem["things"]
        ]
        while not one.state.searched & set(problem["places"][-2:]):
            assert one.prompt == other.prompt
            assert [one.act(a).prompt for a in tries] == [other.act(a).prompt for a in tries]
            assert not any(
                re.search(rf"\b{t}\b", one.prompt)
                for t, _ in problem["things"]
                if t != problem["wanted"]
            )
            action = one.expert()
            assert action == other.expert()
            one, other = one.act(action), other.act(action)
        assert one.turns > 5


@each
def test_the_gymnasium_adapter_passes_gymnasiums_checker_and_plays_the_same_game(name):
    environment = gym_core.make(name)
    env = gym_core.to_gymnasium(environment, 1)
    check_env(env, skip_render_check=True)
    problem = environment.sample(1).problem
    env.reset(options={"problem": environment.dump(problem)})
    steps = [env.step(action)[1:4] for action in environment.episode(problem).expert_actions()]
    assert steps == [(0, False, False)] * (len(steps) - 1) + [(1, True, False)]
    env.reset(seed=0)
    *_, last = (env.step("?")[1:4] for _ in range(env._episode.limit))
    assert last == (0, False, True)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"context": "spawn"}, {"shared_memory": False}], ids=str)
def test_gymnasiums_vector_of_processes_sees_what_single_environments_see(options):
    make = partial(gym_core.to_gymnasium, gym_core.make("blocksworld"), 1)
    single = [make(), make()]
    with closing(AsyncVectorEnv([make, make], **options)) as vector:
        first, _ = vector.reset(seed=5)
        second, *_ = vector.step(("é", "pick up A"))
    assert first == tuple(env.reset(seed=5 + n)[0] for n, env in enumerate(single))
    assert second == (single[0].step("é")[0], single[1].step("pick up A")[0]) != first


def test_a_person_can_play(cli, monkeypatch):
    actions = list(start("blocksworld", 0).expert_actions())
    typed = iter(["hint", "\x1b[2J", "undo", "actions", *actions])
    monkeypatch.setattr("builtins.input", lambda: next(typed))
    result = cli("play", "blocksworld")
    assert re.search(f"> {actions[0]}\n.*> That action is not allowed", result.out)
    assert f"correct after {len(actions)} turns" in result.out
    assert cli("play", "sorting").code == 2


def test_a_bug_in_the_dynamics_is_an_error_and_no_wrong_answer(monkeypatch):
    episode = start("blocksworld")
    monkeypatch.setattr(type(episode.handles[0].simulator.rules), "step", lambda *args: 1 / 0)
    assert episode.replay(["<answer>pick up A</answer>"]).status == "error"
