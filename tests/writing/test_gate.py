"""The gate, on a sound environment with one fault planted at a time."""

import re
from itertools import pairwise
from pathlib import Path

import pytest

import gym_core
import written_environments as written
from gym_core import Policy, Reply
from gym_core.plugins import written as files
from gym_core.workers.limits import Limits
from gym_core.writing import ladder
from gym_core.writing.gate import Gate
from gym_core.writing.library import Library, Likeness
from sandboxes import needs_a_sandbox
from scripted_writer import fenced, replying

pytestmark = [needs_a_sandbox, pytest.mark.slow]
HANGING = ("its verifier hangs", "its generator hangs")


def refusals(code, library=None, policy=None, earlier=(), seconds=60, asked=None, **replies):
    Path("candidate.txt").write_text(code)
    gate = Gate(
        library or Library(), Limits(verify_seconds=seconds, generate_seconds=max(seconds, 6))
    )

    def ask(role, prompt):
        ([] if asked is None else asked).append((role, prompt))
        return replying(**replies)(prompt)

    spec = files.spec_of(Path("candidate.txt"), "toll_gates")
    return dict(gate.refusals(spec, code, ask, [*earlier], policy))


def test_the_sound_one_is_admitted_and_its_solver_sees_only_prompts():
    asked = []
    assert refusals(written.SOUND, asked=asked) == {}
    assert [role for role, _ in asked] == ["rules-1", "solver-1"]
    request = asked[1][1]
    assert "totals" not in request
    for tolls in re.findall(r"tolls: ([0-9 ]+)", request):
        numbers = [*map(int, tolls.split())]
        assert str(max(map(sum, pairwise(numbers)))) not in request.split()


@pytest.mark.parametrize("kind", written.FAULTY)
def test_each_planted_fault_is_refused_for_its_own_cause(kind):
    cause, code = written.FAULTY[kind]
    assert cause in refusals(code, seconds=2 if kind in HANGING else 60)


PLACE = written.changed(
    "What is the most that two neighbouring gates cost together?",
    "Give two neighbouring tolls whose sum is the greatest, in either order.",
    "parse.integer(answer) == max(totals(problem.tolls))",
    "RULE",
    "str(max(totals(problem.tolls)))",
    "'%d %d' % max(zip(problem.tolls, problem.tolls[1:]), key=sum)",
)
PLACE_SOLVER = """import re
def pairs(prompt):
    tolls = re.search(r"tolls: ([0-9 ]+)", prompt)[1].split()
    return [(int(a), int(b)) for a, b in zip(tolls, tolls[1:])]
def solve(prompt):
    return "%d %d" % max(pairs(prompt), key=sum)
def is_right(prompt, answer):
    pair = tuple(map(int, answer.split()))
    return sum(pair) == max(map(sum, pairs(prompt))) and bool({pair, pair[::-1]} & {*pairs(prompt)})
"""


def test_a_verifier_that_takes_only_its_own_of_two_right_answers_is_refused():
    """The solver gives the reference's own answer, so only its ruling on the other shows this."""
    code = PLACE.replace(
        "RULE", "list(parse.integers(answer)) == [*map(int, self.solve(problem).split())]"
    )
    found = refusals(code, solver=fenced(PLACE_SOLVER))
    assert "is right, and `verify` says wrong" in found["disagreement"]


def test_one_wrong_solver_and_one_that_fails_do_not_condemn_a_sound_environment():
    codes = iter([written.SOLVER.replace("max(", "min("), "1 / 0\n", written.SOLVER])
    assert refusals(written.SOUND, asked=(asked := []), solver=lambda _: fenced(next(codes))) == {}
    assert "ZeroDivisionError" in asked[-1][1]
    assert "wrong" not in asked[-2][1]


def test_a_games_solver_is_told_why_its_action_was_refused():
    game = "import gym_core_planning.household as old\nclass Chores(old.Household): pass\n"
    found = refusals(game, solver=fenced("def solve(prompt): return 'dance'\n"))
    assert "'dance' was refused (it is none of the five actions)" in found["no_solver"]


def test_an_earlier_attempts_rules_still_count():
    harmless = fenced("def cheap_answers(prompt): return {'zero': '0'}\n")
    _, code = written.FAULTY["a cheap rule wins"]
    assert "the two dearest" in refusals(code, earlier=[written.RULES], rules=harmless)["shortcut"]


def test_a_copy_is_found_by_its_wording_by_its_code_or_by_the_model():
    def library():
        own = Library()
        own.known += [Likeness.of(n, gym_core.make(n)) for n in ("sorting", "multiplication")]
        return own

    renamed = "import gym_core_algorithms.sorting as old\nclass Ordering(old.Sorting): pass\n"
    assert "wording with sorting" in refusals(renamed, library())["copy"]
    assert (
        "is sorting" in refusals(written.SOUND, library(), comparison="SAME AS `sorting`")["copy"]
    )

    assert refusals(written.SOUND, kept := library()) == {}
    reworded = re.sub("[Tt]oll", "Fee", written.SOUND).replace("A road has gates with these", "The")
    reworded = reworded.replace(
        "What is the most that two neighbouring gates cost together", "Top pair"
    )
    assert "code with toll_gates" in refusals(reworded, kept)["copy"]


class Learner(Policy):
    """It is right on roads of up to so many gates."""

    def __init__(self, most):
        self.most = most

    def generate(self, requests, *, samples=1, temperature=0.0):
        exec(written.SOLVER, scope := {})  # noqa: S102
        prompts = [request.messages[-1]["content"] for request in requests]
        able = [len(re.findall("[0-9]+", each)) <= self.most for each in prompts]
        answers = [scope["solve"](p) if can else 0 for p, can in zip(prompts, able, strict=True)]
        return [[Reply(f"<answer>{answer}</answer>", 1)] for answer in answers]


@pytest.mark.parametrize(("most", "causes"), [(0, ["too_hard"]), (16, []), (1000, ["flat"])])
def test_a_policy_must_solve_some_problems_and_fewer_at_higher_levels(most, causes):
    assert list(refusals(written.SOUND, policy=Learner(most))) == causes


def test_the_trend_is_cochran_and_armitages():
    """By hand: ranks 0, 1, 2 with 8, 5 and 2 of 10 give 6 / sqrt(0.25 * 20)."""
    results = {level: [n < right for n in range(10)] for level, right in ((0, 8), (2, 5), (8, 2))}
    assert ladder.falling(results) == pytest.approx(6 / 5**0.5)
