"""From level 5, no lazy rule pays. The rules here are written apart from those of the source."""

import runpy
from collections import Counter

import networkx
import pytest

import gym_core
from gym_core import Environment, Params, Verdict, parse
from gym_core.plugins import loader, registry
from run_folders import ROOT

measure = runpy.run_path(str(ROOT / "benchmarks/shortcuts.py"))["measure"]


def fills_shortest_paths(pipes):
    graph = networkx.DiGraph([(a, b, {"room": room}) for a, b, room in pipes.edges])
    flows = Counter()
    while networkx.has_path(graph, pipes.source, pipes.target):
        path = networkx.shortest_path(graph, pipes.source, pipes.target)
        edges = list(networkx.utils.pairwise(path))
        amount = min(graph.edges[edge]["room"] - flows[edge] for edge in edges)
        flows.update(dict.fromkeys(edges, amount))
        graph.remove_edges_from([e for e in edges if flows[e] == graph.edges[e]["room"]])
    return [flows[a, b] for a, b, _ in pipes.edges]


def colours_by(strategy):
    def rule(problem):
        graph = networkx.Graph(problem.edges)
        graph.add_nodes_from(range(problem.vertices))
        colours = networkx.greedy_color(graph, strategy)
        return [min(colours[vertex], problem.colours - 1) for vertex in range(problem.vertices)]

    return rule


def visits_the_nearest_city(problem):
    rows = enumerate(problem.distances)
    graph = networkx.Graph((a, b, {"weight": d}) for a, row in rows for b, d in enumerate(row[:a]))
    return networkx.approximation.greedy_tsp(graph)


def approximates_a_clique(problem):
    return sorted(networkx.approximation.max_clique(networkx.Graph(problem.edges)))[: problem.size]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("max_flow", fills_shortest_paths),
        ("graph_colouring", colours_by("largest_first")),
        ("graph_colouring", colours_by("DSATUR")),
        ("graph_colouring", colours_by("smallest_last")),
        ("travelling_salesman", visits_the_nearest_city),
        ("clique", approximates_a_clique),
    ],
)
def test_the_greedy_rules_of_networkx_earn_at_most_a_quarter(name, rule):
    environment, count = gym_core.make(name), 48
    problems = (environment.problem(environment.task(5, index=index)) for index in range(count))
    scores = [environment.score(each, f"<answer>{rule(each)}</answer>").score for each in problems]
    assert sum(scores) <= count / 4


def test_greed_still_works_at_the_lowest_level():
    rules, _ = measure("graph_colouring", 0, 20)
    assert max(right for right, _ in rules.values()) > 0.5


@pytest.mark.parametrize("name", sorted(set(registry.match("*")) - {"mapf"}))
def test_every_environment_but_mapf_declares_rules_that_its_verifier_reads(name):
    environment = loader.load(registry.find("environment", name))(id=name)
    problem = environment.problem(environment.task(4))
    rules = dict(environment.cheap_answers(problem))
    statuses = {environment.score(problem, f"<answer>{a}</answer>").status for a in rules.values()}
    assert statuses - {"malformed"}
    assert "error" not in statuses


class Target(Params):
    pass


class Nearest(Environment[Target, int]):
    """The score is the answer, in hundredths."""

    def params(self, difficulty):
        return Target()

    def generate(self, params, rng):
        return rng.randrange(101)

    def prompt(self, problem):
        return "?"

    def verify(self, problem, answer):
        score = parse.integer(answer) / 100
        return Verdict.correct() if score == 1 else Verdict.wrong("value", "", score)

    def cheap_answers(self, problem):
        yield from (("one", str(problem)), ("less", "20"), ("stuck", ""))


@pytest.mark.parametrize(
    ("cheap", "answer", "score"),
    [(60, 60, 0), (60, 30, 0), (60, 80, 0.5), (60, 100, 1), (100, 60, 0.5)],
)
def test_partial_credit_starts_from_the_best_cheap_rule_that_is_not_right(cheap, answer, score):
    assert Nearest().score(cheap, f"<answer>{answer}</answer>").score == pytest.approx(score)
    assert Nearest().is_cheap(cheap) == (cheap == 100)


@pytest.mark.parametrize("name", ["sokoban", "blocksworld", "household", "sudoku", "mapf"])
def test_a_turns_prompt_gives_the_limit_that_is_enforced(name):
    environment = gym_core.make(name, mode="steps")
    episode = environment.episode(environment.problem(environment.task(1)))
    stated = int(episode.prompt.partition("You have ")[2].split()[0])
    for _ in range(stated):
        assert not episode.over
        episode = episode.act("dance")
    assert episode.verdict().failures == ("turns",)
