from dataclasses import replace
from itertools import combinations, permutations, product
from random import Random

import networkx as nx
import pytest
from pysat.formula import CNF
from pysat.solvers import Minisat22

import gym_core


def subsets(items):
    return [part for size in range(1, len(items) + 1) for part in combinations(items, size)]


def graph(problem, kind=nx.Graph):
    result = nx.empty_graph(problem.vertices, kind)
    result.add_edges_from(problem.edges)
    return result


# Each says, of every answer of the right shape, whether it is a solution.
def paths(p):
    g = graph(p, nx.DiGraph)
    return {path: nx.is_simple_path(g, path) for path in permutations(g)}


def valuations(p):
    with Minisat22(bootstrap_with=CNF(from_clauses=map(list, p.clauses))) as solver:
        return {
            values: solver.solve([(2 * value - 1) * name for name, value in enumerate(values, 1)])
            for values in product((0, 1), repeat=p.variables)
        }


def colourings(p):
    return {
        colours: all(len({colours[end] for end in edge}) == 2 for edge in p.edges)
        for colours in product(range(p.colours), repeat=p.vertices)
    }


def cliques(p):
    found = {tuple(sorted(clique)) for clique in nx.enumerate_all_cliques(graph(p))}
    return {part: part in found for part in combinations(range(p.vertices), p.size)}


def sums(p):
    return {part: sum(part) == p.target for part in subsets(p.numbers)}


def covers(p):
    return {
        part: sorted(element for i in part for element in p.sets[i]) == list(range(p.elements))
        for part in subsets(range(len(p.sets)))
    }


def packings(p):
    return {
        places: all(
            sum(size for size, at in zip(p.sizes, places, strict=True) if at == place) <= p.capacity
            for place in range(p.bins)
        )
        for places in product(range(p.bins), repeat=len(p.sizes))
    }


def rows(p):
    return {
        row: all(sorted(clue, key=row.index)[1] == clue[1] for clue in p.clues)
        for row in permutations(range(p.items))
    }


def pairs(p, rng, count):
    return tuple(tuple(rng.sample(range(p.vertices), 2)) for _ in range(count))


def negated(p, rng):
    return tuple(tuple(rng.choice((term, -term)) for term in clause) for clause in p.clauses * 2)[
        :30
    ]


# With each, a change after which a problem may or may not have a solution.
CASES = {
    "hamiltonian_path": (paths, lambda p, rng: {"edges": pairs(p, rng, 10)}),
    "sat": (valuations, lambda p, rng: {"clauses": negated(p, rng)}),
    "graph_colouring": (colourings, lambda p, rng: {"edges": pairs(p, rng, 19)}),
    "clique": (cliques, lambda p, rng: {"edges": pairs(p, rng, 8)}),
    "subset_sum": (sums, lambda p, rng: {"target": rng.randint(1, sum(p.numbers))}),
    "exact_cover": (covers, lambda p, rng: {"sets": p.sets[2:]}),
    "bin_packing": (packings, lambda p, rng: {"capacity": p.capacity + rng.randint(-1, 1)}),
    "betweenness": (rows, lambda p, rng: {"clues": (*p.clues, tuple(rng.sample(range(5), 3)))}),
}


def count_for(name):
    return 8 if name in ("graph_colouring", "bin_packing") else 25


@pytest.mark.parametrize("name", CASES)
def test_exactly_the_solutions_of_a_small_problem_are_correct(name):
    env, (answers, _) = gym_core.make(name), CASES[name]
    for index in range(count_for(name)):
        problem = env.sample(0, index=index).problem
        for answer, right in answers(problem).items():
            verdict = env.score(problem, f"<answer>{list(answer)}</answer>")
            assert verdict.status == ("correct" if right else "wrong")


@pytest.mark.parametrize("name", CASES)
def test_the_search_finds_a_solution_just_where_brute_force_does(name):
    env, (answers, change), rng = gym_core.make(name), CASES[name], Random(0)
    outcomes = set()
    for index in range(2 * count_for(name)):
        problem = env.sample(0, index=index).problem
        problem = replace(problem, planted=(), **change(problem, rng))
        outcomes.add(solvable := any(answers(problem).values()))
        if solvable:
            assert env.score(problem, env.reference(problem)).status == "correct"
        else:
            with pytest.raises(gym_core.DeadEnd):
                env.solve(problem)
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", CASES)
def test_the_planted_solution_is_needed_by_neither_the_prompt_nor_the_search(name):
    env = gym_core.make(name)
    for index in range(5):
        sample = env.sample(8, index=index)
        bare = replace(sample.problem, planted=())
        assert env.question(bare) == sample.prompt
        assert env.score(bare, env.reference(bare)).status == "correct"


def test_the_search_gives_up_on_a_hard_problem():
    env = gym_core.make("subset_sum")
    with pytest.raises(gym_core.OutOfBudget, match="steps of search"):
        env.solve(replace(env.sample(60).problem, planted=()))


@pytest.mark.slow
def test_a_planted_literal_is_true_half_the_time():
    p = gym_core.make("sat").sample(995).problem
    truths = [(term > 0) == p.planted[abs(term) - 1] for clause in p.clauses for term in clause]
    assert sum(truths) / len(truths) == pytest.approx(1 / 2, abs=0.015)  # 4/7, were it not hidden


def test_a_planted_cliques_members_have_the_usual_degree():
    env, degrees = gym_core.make("clique"), []
    for index in range(40):
        p = env.sample(16, index=index).problem
        degrees += [degree for _, degree in graph(p).degree(p.planted)]
    assert sum(degrees) / len(degrees) == pytest.approx(55 / 2, abs=0.6)


def test_a_setting_gives_hamiltonian_path_rlves_sizes():
    env = gym_core.make("hamiltonian_path", start=3)
    assert [env.sample(level).problem.vertices for level in (0, 1, 7)] == [3, 4, 10]


PROBLEMS = {
    "hamiltonian_path": {"vertices": 5, "edges": [[0, 1], [1, 2], [2, 3], [3, 4], [4, 2]]},
    "sat": {"variables": 3, "clauses": [[1, 2]] * 14 + [[-2], [3]]},
    "graph_colouring": {"vertices": 5, "edges": [[0, 1], [1, 2], [2, 3], [3, 4]], "colours": 2},
    "clique": {"vertices": 4, "edges": [[0, 1], [2, 1], [0, 2], [2, 3]], "size": 3},
    "subset_sum": {"numbers": [3, 3, 4, 5], "target": 10},
    "exact_cover": {"elements": 4, "sets": [[0, 1], [1, 2], [2, 3]]},
    "bin_packing": {"sizes": [4, 3, 2, 1], "bins": 2, "capacity": 5},
    "betweenness": {"items": 4, "clues": [[0, 1, 2], [0, 1, 3], [1, 2, 3]]},
}


@pytest.mark.parametrize(
    ("name", "answer", "status", "failure", "score"),
    [
        ("hamiltonian_path", "0 -> 1 -> 2 -> 3 -> 4", "correct", None, 1),
        ("hamiltonian_path", "0 1 3 4 2", "wrong", "edge", 243 / 1024),
        ("hamiltonian_path", "4 3 2 1 0", "wrong", "edge", 0),
        ("hamiltonian_path", "2 3 4 2 3", "invalid", "repeat", 0),
        ("hamiltonian_path", "0 1 2 3", "invalid", "length", 0),
        ("sat", "101", "correct", None, 1),
        ("sat", "x1 = True, x2 = False, x3 = True", "correct", None, 1),
        ("sat", "x2 = 1, x1 = 0, x2 = 1", "malformed", "parse", 0),
        ("sat", "1 0 0", "wrong", "clause", 0.5 / 32),
        ("sat", "0 0 1", "wrong", "clause", 0),
        ("sat", "2 0 1", "invalid", "range", 0),
        ("graph_colouring", "0 1 0 1 1", "wrong", "clash", 0.5 / 32),
        ("graph_colouring", "0 0 0 0 0", "wrong", "clash", 0),
        ("graph_colouring", "0 1 2 3 4", "invalid", "range", 0),
        ("clique", "2 0 1", "correct", None, 1),
        ("clique", "1 2 3", "wrong", "edge", 0),
        ("clique", "0 1", "invalid", "length", 0),
        ("clique", "0 1 -2", "invalid", "range", 0),
        ("subset_sum", "3 + 4 + 3", "correct", None, 1),
        ("subset_sum", "4 5", "wrong", "sum", 0),
        ("subset_sum", "5 5", "invalid", "numbers", 0),
        ("subset_sum", "10", "invalid", "numbers", 0),
        ("exact_cover", "0 1 2", "wrong", "overlap", 0),
        ("exact_cover", "0", "wrong", "uncovered", 0),
        ("exact_cover", "0 -1", "invalid", "range", 0),
        ("bin_packing", "0 0 1 1", "wrong", "capacity", 0),
        ("bin_packing", "0 -1 -1 0", "invalid", "range", 0),
        ("bin_packing", "0 1 1 " + "9" * 3000, "invalid", "range", 0),
        ("betweenness", "3 2 1 0", "correct", None, 1),
        ("betweenness", "0 1 3 2", "wrong", "clue", 0.5 / 32),
    ],
    ids=lambda value: str(value)[:20],
)
def test_verdicts_worked_by_hand(monkeypatch, name, answer, status, failure, score):
    environment = gym_core.make(name)
    monkeypatch.setattr(environment, "cheap_answers", lambda problem: ())  # its own formula alone
    verdict = environment.score(PROBLEMS[name], f"<answer>{answer}</answer>")
    assert (verdict.status, verdict.failures) == (status, (failure,) if failure else ())
    assert verdict.score == pytest.approx(score)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        *((name, {"planted": [0]}, "`planted` is not a solution") for name in PROBLEMS),
        ("hamiltonian_path", {"edges": [[0, 5]]}, "from 0 to 4"),
        ("graph_colouring", {"edges": [[1, 1]]}, "two different vertices"),
        ("clique", {"size": 5}, "may not exceed"),
        ("sat", {"clauses": [[1, 0]]}, "from 1 to 3"),
        ("sat", {"variables": 10**9}, "1000"),
        ("subset_sum", {"numbers": [-1, 11]}, "from 1 to 2"),
        ("subset_sum", {"target": 0}, "the target"),
        ("exact_cover", {"sets": [[0, 0]]}, "distinct elements"),
        ("betweenness", {"clues": [[0, 1, -1]]}, "three distinct items"),
    ],
)
def test_a_bad_problem_is_refused_with_its_cause(name, change, message):
    with pytest.raises(gym_core.InputError, match=message):
        gym_core.make(name).load({**PROBLEMS[name], **change})
