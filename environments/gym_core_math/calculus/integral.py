import re
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from gym_core import Environment, Unsolved, Verdict, parse
from gym_core_families.solutions import solves
from gym_core_math.calculus.circuit import Circuit
from gym_core_math.calculus.equality import judge, target
from gym_core_math.calculus.generator import MAX_NODES, Tree, draw

_NAMES = ("x", "C", "c", "K", "C_1", "C_{1}", "const", "constant", "Constant")
_ASIDE = re.compile(r"(?:\\left)?\( ?\+ ?[CcK] ?(?:\\right)?\)$")  # `x^2 (+ C)` is no product


@dataclass(frozen=True)
class Integrand:
    integrand: str
    antiderivative: str | None = None

    def __post_init__(self) -> None:
        target(self.integrand, False)


class Integral(Environment[Tree, Integrand]):
    """Find an antiderivative of a function of x.

    The answer is a formula, plain or LaTeX, with or without `+ C`. Any form is right whose
    derivative equals the integrand where that is real. Level d differentiates a random tree of
    d + 2 nodes. Failures: `value`, `undefined`. There is no partial credit.
    """

    max_difficulty = MAX_NODES - 2

    def params(self, difficulty: int) -> Tree:
        return Tree(nodes=difficulty + 2)

    def generate(self, params: Tree, rng: Random) -> Integrand:
        function, slope = draw(params.nodes, rng, ask_function=False)
        return Integrand(slope, function)

    def prompt(self, problem: Integrand) -> str:
        return (
            f"Find an antiderivative of f(x) = {problem.integrand}\n"
            "Give one formula in x, in plain or LaTeX notation. log is the natural logarithm."
        )

    def verify(self, problem: Integrand, answer: str) -> Verdict:
        slope = Circuit(parse.formula(_ASIDE.sub("", answer), _NAMES), differentiate=True)
        wanted = target(problem.integrand, False)
        return judge(wanted, slope, answer, "the answer's derivative is not the integrand")

    def solve(self, problem: Integrand) -> str:
        if problem.antiderivative and solves(self, problem, problem.antiderivative):
            return problem.antiderivative
        from gym_core_math.calculus.search import antiderivatives  # sympy is slow to import

        for candidate in antiderivatives(parse.formula(problem.integrand)):
            if solves(self, problem, candidate):
                return candidate
        raise Unsolved("sympy found no antiderivative in the functions that an answer may use")

    def cheap_answers(self, problem: Integrand) -> Iterator[tuple[str, str]]:
        yield "copying", problem.integrand
        yield "as if it were a constant", f"x*({problem.integrand})"
        yield "as if it were x", f"({problem.integrand})**2/2"
