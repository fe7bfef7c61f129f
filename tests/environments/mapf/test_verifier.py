import pytest
from hypothesis import given, settings, strategies as st

import gym_core
import mapf_reference as reference
from gym_core import InputError

mapf = gym_core.make("mapf")
BOARD = {"size": 3, "holes": [[0, 1]], "starts": [[2, 0], [1, 0]], "goals": [[1, 2], [2, 2]]}
A, B = "(2,0), (2,1), (1,1), (1,2)", "(1,0), (2,0), (2,1), (2,2)"


def score(answer, **changes):
    return mapf.score(BOARD | changes, f"<answer>{answer}</answer>")


def square(cells):
    return cells.replace("(", "[").replace(")", "]")


@pytest.mark.parametrize(
    "answer",
    [
        f"Agent 1: [{B}]\nAgent 0: [{A}]",
        f"AGENT 0: {A}\r\nagent 1: {B}.",
        f"Agent 0: {A.replace(', ', ' -> ')}\nAgent 1: {B.replace(', ', ' → ')}",
        f"Agent0 = [{square(A)}]; Agent_1 = [{square(B)}]",
        f"**Agent 0:** [{A}]\n**Agent 1**: `[{B}]`",
        f"Plan:\n- Agent 0: [{A}]\n- Agent 1: [{B}]",
        f"1. Agent 0 - {A}\n2. Agent 1 - {B}",
        f'{{"Agent 0": [{square(A)}], "Agent 1": [{square(B)}]}}',
        f'{{"1": [{square(B)}], "0": [{square(A)}]}}',
        f"A0: {A}\nA1: {B}",
        f"Agent 0's path:\n{A}\n\nAgent 1 path: [\n{B}\n]",
        f"[{A}]\n[{B}]",
        rf"\text{{Agent 0}}: {A.replace(',  ', ' ')} \\ \text{{Agent 1}}: "
        + B.replace(", ", r" \to "),
    ],
)
def test_a_plan_is_read_as_models_write_it(answer):
    verdict = score(answer)
    assert (verdict.status, verdict.metrics) == ("correct", {"cost": 6, "optimal_cost": 6})


@pytest.mark.parametrize(
    "answer",
    [
        f"Agent 0: [{A}] or [{A}]\nAgent 1: [{B}]",
        f"{A}\nAgent 1: [{B}]",
        f"Agent 0: []\nAgent 1: [{B}]",
        f"Agent 0: [(2,0), ..., (1,2)]\nAgent 1: [{B}]",
        f"Agent 0: [(2,0), (2,1.5)]\nAgent 1: [{B}]",
        "Agent N: [(row,column), (row,column), ...]",
    ],
)
def test_what_is_not_one_plan_is_malformed(answer):
    assert score(answer).failures == ("parse",)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (f"Agent 0: {A}", "agent 1 has no paths"),
        (f"Agent 0: {A} Agent 0: {A} Agent 1: {B}", "agent 0 has 2 paths"),
        (
            f"Agent 0: {A} Agent 1: {B} Agent 2: (0,0)",
            "there is no agent 2; they are numbered 0 to 1",
        ),
        (f"Agent 0: {A[7:]} Agent 1: {B}", "agent 0 at step 0 is on (2,1), not on its start (2,0)"),
        (
            f"Agent 0: {A} Agent 1: (1,0)",
            "agent 1 at step 0 is on (1,0), and ends there, not on its goal (2,2)",
        ),
        (
            f"Agent 0: (2,0) (1,2) Agent 1: {B}",
            "agent 0 at step 1 is on (1,2), which is not next to (2,0)",
        ),
        (
            f"Agent 0: {A} (1,3) (1,2) Agent 1: {B}",
            "agent 0 at step 4 is on (1,3), which is off the map",
        ),
        (
            f"Agent 0: {A} (0,2) (0,1) (0,2) (1,2) Agent 1: {B}",
            "agent 0 at step 5 is on (0,1), which is a hole",
        ),
        (f"Agent 0: {A} Agent 1: {B} (1,2) (2,2)", "agents 0 and 1 are both on (1,2) at step 4"),
        (
            f"Agent 0: (2,0) (1,0) (1,1) (1,2) Agent 1: {B}",
            "agents 0 and 1 swap (2,0) and (1,0) at step 1",
        ),
    ],
)
def test_a_message_names_the_agent_step_and_cell(answer, message):
    verdict = score(answer)
    assert (verdict.status, verdict.message) == ("invalid", message)


def test_all_seven_checks_can_fail_at_once():
    verdict = score("Agent 0: (0,1) (5,5) Agent 1: (0,1) Agent 7: (0,0)")
    assert verdict.failures == (
        "agent_count",
        "start",
        "goal",
        "move",
        "bounds",
        "hole",
        "conflict",
    )


@settings(max_examples=500)
@given(reference.boards(), st.data())
def test_the_failures_are_those_that_the_rules_give(board, data):
    steps = st.lists(st.sampled_from([*reference.STEPS * 4, (0, 0), (0, 0), (1, 1)]), max_size=5)
    paths = []
    for start in board["starts"]:
        paths.append([data.draw(st.sampled_from([start] * 9 + board["goals"]))])
        for dr, dc in data.draw(steps):
            paths[-1].append((paths[-1][-1][0] + dr, paths[-1][-1][1] + dc))
    answer = "\n".join(f"Agent {agent}: {path}" for agent, path in enumerate(paths))
    verdict = mapf.score(board, f"<answer>{answer}</answer>")
    assert set(verdict.failures) == reference.failures(board, paths)


@pytest.mark.parametrize(
    ("waits", "objective", "cost", "expected"),
    [
        (3, "sum_of_costs", 9, 0.825),
        (3, "makespan", 6, 0.65),
        (12, "sum_of_costs", 18, 0.3),
        (40, "makespan", 43, 0.3),
    ],
)
def test_a_suboptimal_plan_scores_by_the_papers_formula(waits, objective, cost, expected):
    verdict = score(f"Agent 0: {A} Agent 1: {'(1,0) ' * waits}{B}", objective=objective)
    assert (verdict.status, verdict.metrics["cost"]) == ("suboptimal", cost)
    assert verdict.score == pytest.approx(expected)


def test_leaving_the_goal_and_coming_back_costs_until_the_last_arrival():
    assert score(f"Agent 0: {A} (1,2) (0,2) (1,2) (1,2) Agent 1: {B}").metrics["cost"] == 9


def test_a_stated_optimum_that_a_plan_beats_is_an_error():
    verdict = score(f"Agent 0: {A} Agent 1: {B}", optimal_cost=7)
    assert verdict.status == "error"
    assert "optimal_cost of 7 is wrong" in verdict.message


def test_hostile_plans_get_a_short_verdict():
    for answer, status in [
        (f"Agent 0: {A}{'(1,2)' * 200_000} Agent 1: {B}", "correct"),
        (f"Agent 0: ({'9' * 3999},0) Agent 1: {B}", "invalid"),
        ("Agent 0: (0,0)" * 100_000, "invalid"),
        ("agent " * 170_000, "malformed"),
        ("1" * 1_000_000 + " Agent 0: x", "malformed"),
        (f"Agent 0: ({'1' * 1_000_000}", "malformed"),
    ]:
        verdict = score(answer)
        assert verdict.status == status
        assert len(verdict.message) < 700


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"starts": [[0, 1], [1, 0]]}, "agent 0's start (0,1) is on a hole"),
        ({"goals": [[1, 2], [0, 1]]}, "agent 1's goal (0,1) is on a hole"),
        ({"starts": [[1, 0], [1, 0]]}, "agents 0 and 1 have the same start (1,0)"),
        ({"goals": [[2, 2], [2, 2]]}, "agents 0 and 1 have the same goal (2,2)"),
        ({"goals": [[1, 2], [3, 2]]}, "agent 1's goal (3,2) is off the map"),
        ({"starts": [[-1, 0], [1, 0]]}, "agent 0's start (-1,0) is off the map"),
        ({"holes": [[0, 3]]}, "the hole (0,3) is off the map"),
        ({"goals": [[1, 2]]}, "there are 2 starts but 1 goals"),
        ({"size": 33}, "less than or equal to 32"),
        ({"objective": "time"}, "'sum_of_costs' or 'makespan'"),
    ],
)
def test_a_bad_hand_written_board_gets_a_message_that_says_so(changes, message):
    with pytest.raises(InputError) as error:
        mapf.load(BOARD | changes)
    assert message in str(error.value)
