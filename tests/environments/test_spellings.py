"""However an answer is written, it gets the verdict of its plain form, and a hedge gets nothing."""

from random import Random

import pytest

from gym_core.checking import attempts
from gym_core.parse import answers
from gym_core.plugins import loader, registry

HEDGES = (
    "<answer>{0} or {1}</answer>",
    "<answer>x = {0} or x = {1}</answer>",
    "<answer>either {0}, or else: {1}</answer>",
    "<answer>{0}</answer> or <answer>{1}</answer>",
    "\\boxed{{{0}}} or \\boxed{{{1}}}",
    "<answer>\\boxed{{{0}}} \\text{{ or }} \\boxed{{{1}}}</answer>",
)


@pytest.fixture(scope="module", params=registry.match("*"))
def cases(request):
    """The environment, and for some seeded problems a right answer and some that are not."""
    environment = loader.load(registry.find("environment", request.param))(id=request.param)
    rng, found = Random(request.param), []
    for level in (0, 1, 2, 4):
        sample, other = (environment.sample(level, index=rng.randrange(10**6)) for _ in range(2))
        right = answers.extract(sample.reference)
        rivals = [answers.extract(other.reference), *(s.apply(right) for s in attempts.SPOILERS)]
        wrong = [
            rival
            for rival in rivals
            if rival and not environment.score(sample.problem, answers.wrap(rival)).correct
        ]
        found.append((sample.problem, right, wrong))
    assert any(wrong for _, _, wrong in found)
    return environment, found


def test_a_respelled_answer_keeps_its_score(cases):
    environment, found = cases
    number = all(attempts.is_number(right) for _, right, _ in found)
    for problem, right, wrong in found:
        for answer in (right, *wrong):
            score = environment.score(problem, answers.wrap(answer)).score
            assert (score == 1) == (answer == right)
            for way, response in attempts.respelled(answer, number=number).items():
                assert environment.score(problem, response).score == score, (way, response)


def test_a_hedge_earns_nothing_in_either_order(cases):
    environment, found = cases
    for problem, right, wrong in found:
        for rival in wrong[:2]:
            for hedge in HEDGES:
                for response in (hedge.format(right, rival), hedge.format(rival, right)):
                    assert environment.score(problem, response).score == 0, response
