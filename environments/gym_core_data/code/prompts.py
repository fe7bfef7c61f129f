"""What a prompt shows of a function: its starter code or its signature, and an example."""

import ast
import json
from collections.abc import Iterator

from gym_core_data import columns
from gym_core_data.code import asserts, values
from gym_core_data.code.exercises import Exercise

_LONGEST_EXAMPLE = 600


def hints(problem: Exercise) -> Iterator[str]:
    function, starter = problem.function, problem.starter
    if not function or (starter and starter in columns.last_text(problem.question)):
        return
    if f"def {function}" in starter:  # the question has examples, and the tests stay hidden
        yield f"Start from this code.\n```python\n{starter}\n```"
        return
    if code := "\n\n".join(filter(None, (starter, asserts.signature(problem.solution, function)))):
        yield f"Start from this code.\n```python\n{code}\n```"
    examples = _of_harness(problem.harness) if problem.harness else _of_tests(problem)
    if example := next((each for each in examples if len(each) <= _LONGEST_EXAMPLE), None):
        yield f"For example:\n```python\n{example}\n```"


def _of_tests(problem: Exercise) -> Iterator[str]:
    """Spell each test as Python. Its result is left out if returning that would pass them all."""
    varied = any(case.output != problem.tests[0].output for case in problem.tests)
    for case in problem.tests:
        if len(text := json.dumps([case.input, case.output])) <= 4 * _LONGEST_EXAMPLE:
            arguments, result = values.decode(text)
            call = f"{problem.function}({', '.join(map(_spelt, arguments))})"
            yield f"assert {call} == {_spelt(result)}" if varied else call


def _spelt(value: object) -> str:
    """As `repr`, but with a set's items in the same order in every process."""
    if isinstance(value, set) and value:
        return "{" + ", ".join(sorted(map(_spelt, value))) + "}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_spelt(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_spelt, value))}{',' * (len(value) == 1)})"
    return repr(value)


def _of_harness(harness: str) -> Iterator[str]:
    """Give the first of several asserts, with the lines before it."""
    body = tree.body if (tree := asserts.parsed(harness)) else []
    places = [place for place, each in enumerate(body) if isinstance(each, ast.Assert)]
    if len(places) > 1 and not any(isinstance(each, ast.FunctionDef) for each in body):
        yield "\n".join(map(ast.unparse, body[: places[0] + 1]))
        yield ast.unparse(body[places[0]])
