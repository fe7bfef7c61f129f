from itertools import combinations, pairwise, permutations

import pytest
from scipy.optimize import linear_sum_assignment

import gym_core


def subsets(count):
    return [part for size in range(1, count + 1) for part in combinations(range(count), size)]


def grade(name, problem, answer):
    text = answer if isinstance(answer, str) else " ".join(map(str, answer))
    return gym_core.make(name).score(problem, f"<answer>{text}</answer>")


def samples(name, level, count):
    env = gym_core.make(name)
    return [env.sample(level, index=index) for index in range(count)]


def optimum(name, sample):
    verdict = gym_core.make(name).score(sample.problem, sample.reference)
    assert verdict.status == "correct"
    return verdict.metrics["objective"]


# Each gives every answer's cost, or None where it breaks the rules.
def knapsack_costs(p):
    return {
        part: -sum(p.values[i] for i in part)
        if sum(p.weights[i] for i in part) <= p.capacity
        else None
        for part in subsets(len(p.weights))
    }


def booking_costs(p):
    costs = {}
    for part in subsets(len(p.bookings)):
        hours = [hour for i in part for hour in range(*p.bookings[i][:2])]
        costs[part] = (
            -sum(p.bookings[i][2] for i in part) if len(set(hours)) == len(hours) else None
        )
    return costs


def assignment_costs(p):
    return {
        jobs: sum(p.costs[worker][job] for worker, job in enumerate(jobs))
        for jobs in permutations(range(len(p.costs)))
    }


def job_costs(p):
    return {
        order: sum(
            p.weights[job] * p.durations[earlier]
            for place, job in enumerate(order)
            for earlier in order[: place + 1]
        )
        for order in permutations(range(len(p.weights)))
    }


def tour_costs(p):
    return {
        (2, *rest): sum(p.distances[a][b] for a, b in pairwise((2, *rest, 2)))
        for rest in permutations(set(range(len(p.distances))) - {2})
    }


@pytest.mark.parametrize(
    ("name", "costs_of"),
    [
        ("knapsack", knapsack_costs),
        ("interval_scheduling", booking_costs),
        ("assignment", assignment_costs),
        ("job_order", job_costs),
        ("travelling_salesman", tour_costs),
    ],
)
def test_every_answer_to_a_small_problem_gets_the_status_that_brute_force_gives(name, costs_of):
    env = gym_core.make(name)
    for sample in samples(name, 0, 25):
        costs = costs_of(sample.problem)
        least = min(cost for cost in costs.values() if cost is not None)
        for answer, cost in costs.items():
            status = "wrong" if cost is None else "correct" if cost == least else "suboptimal"
            assert env.score(sample.problem, f"<answer>{list(answer)}</answer>").status == status


@pytest.mark.full
@pytest.mark.parametrize("level", [3, 20, 60])
def test_knapsack_agrees_with_or_tools(level):
    from ortools.algorithms.python import knapsack_solver

    for sample in samples("knapsack", level, 5):
        p = sample.problem
        kind = knapsack_solver.SolverType.KNAPSACK_DYNAMIC_PROGRAMMING_SOLVER
        solver = knapsack_solver.KnapsackSolver(kind, "")
        solver.init(list(p.values), [list(p.weights)], [p.capacity])
        assert optimum("knapsack", sample) == solver.solve()


@pytest.mark.parametrize("level", [2, 8, 50])
def test_assignment_agrees_with_scipy(level):
    for sample in samples("assignment", level, 15):
        costs = sample.problem.costs
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        assert optimum("assignment", sample) == sum(costs[worker][job] for worker, job in pairs)


def best_by_cp_sat(model):
    from ortools.sat.python import cp_model

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.linearization_level = 2
    assert solver.solve(model) == cp_model.OPTIMAL
    return solver.objective_value


@pytest.mark.full
def test_interval_scheduling_agrees_with_or_tools():
    from ortools.sat.python import cp_model

    for sample in samples("interval_scheduling", 30, 5):
        model = cp_model.CpModel()
        rows = [(model.new_bool_var(""), *booking) for booking in sample.problem.bookings]
        for _, hour, _, _ in rows:
            model.add_at_most_one(taken for taken, start, end, _ in rows if start <= hour < end)
        model.maximize(sum(taken * value for taken, _, _, value in rows))
        assert optimum("interval_scheduling", sample) == best_by_cp_sat(model)


def shortest_tour(distances):
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    arcs = [(a, b, model.new_bool_var("")) for a, b in permutations(range(len(distances)), 2)]
    model.add_circuit(arcs)
    model.minimize(sum(distances[a][b] * used for a, b, used in arcs))
    return best_by_cp_sat(model)


@pytest.mark.full
def test_the_planted_tour_is_as_short_as_or_tools_finds():
    for sample in samples("travelling_salesman", 14, 4):
        assert optimum("travelling_salesman", sample) == shortest_tour(sample.problem.distances)


@pytest.mark.full
@pytest.mark.parametrize("cities", [3, 7, 10])
def test_a_hand_written_table_gets_the_tour_that_or_tools_finds(cities):
    env = gym_core.make("travelling_salesman")
    rows = [
        [(a * b * 7 + (a + b) ** 3) % 31 * (a != b) for a in range(cities)] for b in range(cities)
    ]
    problem = env.load({"distances": rows})
    assert env.score(problem, env.reference(problem)).metrics["objective"] == shortest_tour(rows)


PACK = {"weights": [5, 4, 4, 7], "values": [8, 6, 6, 10], "capacity": 8}  # greedy 8, at best 12
ROOM = {"bookings": [[0, 3, 5], [0, 3, 6], [3, 6, 6], [2, 5, 8]]}  # greedy 8, at best 12
STAFF = {"costs": [[1, 2, 9], [2, 2, 9], [9, 9, 1]]}  # the mean is 44/3, the least 4
QUEUE = {"durations": [1, 2, 3], "weights": [1, 1, 1]}  # the mean is 12, the least 10
SQUARE = {"distances": [[0, 1, 5, 1], [1, 0, 1, 5], [5, 1, 0, 1], [1, 5, 1, 0]]}


@pytest.mark.parametrize(
    ("name", "problem", "answer", "status", "failure", "score"),
    [
        ("knapsack", PACK, "2 1", "correct", None, 1),
        ("knapsack", PACK, "3", "suboptimal", "objective", 0.5 / 32),
        ("knapsack", PACK, "1", "suboptimal", "objective", 0),
        ("knapsack", PACK, "0", "suboptimal", "objective", 0),
        ("knapsack", PACK, "2 3", "wrong", "capacity", 0),
        ("knapsack", PACK, "1 1", "invalid", "repeat", 0),
        ("knapsack", PACK, "1 -2", "invalid", "range", 0),
        ("knapsack", PACK, "9" * 3000, "invalid", "range", 0),
        ("interval_scheduling", ROOM, "2 1", "correct", None, 1),
        ("interval_scheduling", ROOM, "0 2", "suboptimal", "objective", 0.5 * 0.75**5),
        ("interval_scheduling", ROOM, "1 3", "wrong", "overlap", 0),
        ("interval_scheduling", ROOM, "4", "invalid", "range", 0),
        ("assignment", STAFF, "1 0 2", "suboptimal", "objective", 0.5 * (29 / 32) ** 5),
        ("assignment", STAFF, "0 1", "invalid", "length", 0),
        ("assignment", STAFF, "0 0 2", "invalid", "repeat", 0),
        ("job_order", QUEUE, "1 0 2", "suboptimal", "objective", 0.5 / 32),
        ("job_order", QUEUE, "0 1 -1", "invalid", "range", 0),
        ("travelling_salesman", SQUARE, "2 -> 1 -> 0 -> 3 -> 2", "correct", None, 1),
        ("travelling_salesman", SQUARE, "0 2 1 3", "suboptimal", "objective", 0),
        ("travelling_salesman", SQUARE, "0 1 2 3 1", "invalid", "length", 0),
        ("travelling_salesman", SQUARE, "0 1 2 0", "invalid", "repeat", 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_verdicts_worked_by_hand(monkeypatch, name, problem, answer, status, failure, score):
    plugin = type(gym_core.make(name))
    monkeypatch.setattr(plugin, "cheap_answers", lambda *_: ())  # its own formula alone
    verdict = grade(name, problem, answer)
    assert (verdict.status, verdict.failures) == (status, (failure,) if failure else ())
    assert verdict.score == pytest.approx(score)


@pytest.mark.parametrize(
    ("name", "problem", "message"),
    [
        ("knapsack", {**PACK, "values": [1]}, "as many values"),
        ("knapsack", {**PACK, "capacity": 1}, "no item fits"),
        ("knapsack", {**PACK, "capacity": 10**6}, "at most 2,000,000"),
        ("interval_scheduling", {"bookings": [[3, 3, 1]]}, "start < end"),
        ("assignment", {"costs": [[1, 2]]}, "square"),
        ("job_order", {**QUEUE, "weights": [1]}, "as many weights"),
        ("travelling_salesman", {"distances": [[0, 1, 1], [2, 0, 1], [1, 1, 0]]}, "both direc"),
        ("travelling_salesman", {"distances": [[0] * 14] * 14}, "over 13 cities"),
        ("travelling_salesman", {**SQUARE, "planted": [0, 2, 1, 3]}, "do not prove"),
        # The sum fits the tour, but the discs overlap; then the reverse.
        (
            "travelling_salesman",
            {**SQUARE, "planted": [0, 2, 1, 3], "radii": [3, 3, 0, 0]},
            "prove",
        ),
        (
            "travelling_salesman",
            {**SQUARE, "planted": [0, 2, 1, 3], "radii": [1, 0, 1, 0]},
            "prove",
        ),
    ],
)
def test_a_bad_problem_is_refused_with_its_cause(name, problem, message):
    with pytest.raises(gym_core.InputError, match=message):
        gym_core.make(name).load(problem)
