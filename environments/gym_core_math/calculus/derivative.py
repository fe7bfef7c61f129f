import re
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from gym_core import Environment, Unsolved, Verdict, parse
from gym_core_families.solutions import solves
from gym_core_math.calculus.circuit import Circuit
from gym_core_math.calculus.equality import judge, target
from gym_core_math.calculus.generator import MAX_NODES, Tree, draw

_SLOPES = {"sin": "cos", "cos": "(-1)*sin"}


@dataclass(frozen=True)
class Function:
    function: str
    derivative: str | None = None

    def __post_init__(self) -> None:
        target(self.function, True)


class Derivative(Environment[Tree, Function]):
    """Differentiate a function of x.

    The answer is a formula, plain or LaTeX. Any form is right that equals the derivative where the
    function is real. Level d is a random tree of d + 2 nodes. Failures: `value`, `undefined`.
    There is no partial credit.
    """

    max_difficulty = MAX_NODES - 2

    def params(self, difficulty: int) -> Tree:
        return Tree(nodes=difficulty + 2)

    def generate(self, params: Tree, rng: Random) -> Function:
        return Function(*draw(params.nodes, rng, ask_function=True))

    def prompt(self, problem: Function) -> str:
        return (
            f"Differentiate f(x) = {problem.function}\n"
            "Give one formula in x, in plain or LaTeX notation. log is the natural logarithm."
        )

    def verify(self, problem: Function, answer: str) -> Verdict:
        given = Circuit(parse.formula(answer), differentiate=False)
        return judge(target(problem.function, True), given, answer, "not the derivative")

    def solve(self, problem: Function) -> str:
        if problem.derivative and solves(self, problem, problem.derivative):
            return problem.derivative
        from gym_core_math.calculus import search  # sympy is slow to import

        found = search.derivative(parse.formula(problem.function))
        if not solves(self, problem, found):
            raise Unsolved("sympy's derivative uses functions that an answer may not")
        return found

    def cheap_answers(self, problem: Function) -> Iterator[tuple[str, str]]:
        yield "copying", problem.function
        swapped = re.sub("sin|cos", lambda name: _SLOPES[name[0]], problem.function)
        yield "swapping sine and cosine, with no chain rule", swapped
