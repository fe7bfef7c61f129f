"""A row as an exercise, with the columns that the well-known sets of programs have."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field

from gym_core import InputError
from gym_core_data import columns
from gym_core_data.code import asserts
from gym_core_data.code.cases import Case, cases_in, unpacked
from gym_core_data.code.sandbox import SandboxSettings
from gym_core_data.columns import Cells, ColumnSettings, Incomplete, Question

_UNLESS_EMPTY = Field(exclude_if=lambda value: not value)
_METHOD = re.compile(r"^[ \t]*def (?!__)(\w+)", re.MULTILINE)
_PYTHON_3 = (3, "3", "PYTHON3")  # code_contests numbers its languages


@dataclass(frozen=True)
class Exercise:
    question: Question
    tests: tuple[Case, ...] = ()
    function: Annotated[str | None, Field(pattern=r"^[^\W\d]\w*$"), _UNLESS_EMPTY] = None
    solution: Annotated[str | None, _UNLESS_EMPTY] = None
    starter: Annotated[str, _UNLESS_EMPTY] = ""
    """Code that the prompt shows. With a harness, it also runs before it and before the program."""
    harness: Annotated[str, _UNLESS_EMPTY] = ""
    """Python that calls the function, and raises if it is wrong. It stands in for `tests`."""
    exact: Annotated[bool, _UNLESS_EMPTY] = False
    """The tests were written in Python, so a tuple is not a list."""

    def __post_init__(self) -> None:
        if bool(self.tests) == bool(self.harness):
            raise ValueError("an exercise has either tests or a harness")
        if self.harness and not self.function:
            raise ValueError("a harness needs the name of the function that it calls")


class ProgramSettings(ColumnSettings, SandboxSettings):
    tests: str = Field("tests", description="The column of tests.")
    function: str = Field("function", description="The column of function names, if there is one.")


@dataclass(frozen=True)
class _Layout:
    """The columns of one set. The first of `tests` tells it from the others."""

    questions: tuple[str, ...]
    tests: tuple[str, ...]
    solution: str


_LAYOUTS = {
    "MBPP": _Layout(("text", "prompt"), ("test_list",), "code"),
    "APPS and TACO": _Layout(("question",), ("input_output",), "solutions"),
    "code_contests": _Layout(
        ("description",), ("public_tests", "private_tests", "generated_tests"), "solutions"
    ),
    "LiveCodeBench": _Layout(
        ("question_content",), ("public_test_cases", "private_test_cases"), "solution"
    ),
    "HumanEval": _Layout(("prompt",), ("test",), "canonical_solution"),
}
KNOWN_COLUMNS = [name for each in _LAYOUTS.values() for name in (*each.questions, *each.tests)]


def exercise_in(cells: Cells, settings: ProgramSettings) -> Exercise:
    """Read one row. A column that a setting names comes before those of a known set."""
    layout = _layout(cells, settings)
    asked = settings.question
    if asked == "question" and not cells.has(asked):
        known = (name for each in _LAYOUTS.values() for name in each.questions)
        asked = cells.first(*layout.questions, *known) or asked
    question = columns.question(cells.required(asked, "question"))
    if cells.get("input_file") or cells.get("output_file"):
        raise Incomplete("its program must read or write a file, and the sandbox has none")
    named = cells.get(settings.function) or cells.get("entry_point")
    function = columns.text(named or cells.get("metadata.func_name") or "", "function")
    starter = str(cells.get("starter_code") or "").strip("\n").rstrip()
    solution = _solution(cells, settings.solution or layout.solution, choose=not settings.solution)
    if cells.has("entry_point") and isinstance(question, str) and _defines(question, function):
        # HumanEval's question is the start of the program, and its solution only the rest.
        starter, question = question, f"Complete this code.\n```python\n{question}\n```"
        if solution and not _defines(solution, function):
            solution = f"{starter}\n{solution}"
    if not cells.names(layout.tests[0]) or layout.tests == ("tests",):
        cells.required(layout.tests[0], "tests")
    tests = [columns.structured(unpacked(cells.get(name))) for name in layout.tests]
    solution = solution.strip()
    if source := _python(tests[0]):
        setup = [*columns.structured(cells.get("test_imports") or []), cells.get("test_setup_code")]
        harness = "\n".join(filter(None, [*setup, source]))
        made = _of_python(question, harness, function, solution, starter)
    else:
        made = _of_data(question, tests, function, starter)
    return replace(made, solution=solution or None)


def _layout(cells: Cells, settings: ProgramSettings) -> _Layout:
    if settings.tests == "tests" and not cells.has("tests"):
        for layout in _LAYOUTS.values():
            if cells.names(layout.tests[0]):
                return layout
    return _Layout((), (settings.tests,), "solution")


def _solution(cells: Cells, column: str, *, choose: bool) -> str:
    """Return the first solution in Python 3. A body's indentation is kept."""
    found = columns.structured(cells.get(column))
    if isinstance(found, Mapping) and {"language", "solution"} <= found.keys():
        pairs = zip(found["language"], found["solution"], strict=False)
        found = [text for language, text in pairs if language in _PYTHON_3]
    if isinstance(found, list) and found:
        # Some in APPS have a `return` at the top level, since its grader wraps them in a function.
        found = next((each for each in found if choose and asserts.compiles(str(each))), found[0])
    text = columns.text(found or "", "solution")
    indent = re.match(r"\s*?([ \t]*)\S", found) if isinstance(found, str) else None
    return indent[1] + text if indent else text


def _defines(source: str, function: str) -> bool:
    defined = re.search(rf"^def {re.escape(function)}\(", source, re.MULTILINE)
    return bool(defined and asserts.parsed(source))


def _python(tests: Any) -> str | None:
    """Return the tests' source, if they are Python: one text, or a list of asserts."""
    if isinstance(tests, list) and tests and all(isinstance(test, str) for test in tests):
        return "\n".join(test.strip() for test in tests)
    if not isinstance(tests, str):
        return None
    lines = [line.strip() for line in tests.splitlines() if line.strip()]
    return "\n".join(lines) if all(line.startswith("assert") for line in lines) else tests


def _of_python(
    question: Question, harness: str, function: str, solution: str, starter: str
) -> Exercise:
    if not (tree := asserts.parsed(harness)):
        raise InputError(f"the tests are neither JSON nor Python: {harness.strip()[:60]!r}")
    function = _checked(function or asserts.tested_function(tree, solution))
    if cases := asserts.literal_cases(tree, function):
        return Exercise(question, tuple(cases), function, starter=starter, exact=True)
    if not any(isinstance(node, ast.Call) for node in ast.walk(tree)):
        raise InputError(f"the tests call nothing: {harness.strip()[:60]!r}")
    harness = asserts.with_check_called(harness, tree, function)
    starter = starter or asserts.classes_used(tree, solution)
    return Exercise(question, function=function, starter=starter, harness=harness)


def _of_data(question: Question, cells: list[Any], function: str, starter: str) -> Exercise:
    first = cells[0]
    if isinstance(first, Mapping):
        function = str(first.get("fn_name") or function)
    elif not function and isinstance(first, list) and any(map(_is_functional, first)):
        function = next(iter(_METHOD.findall(starter)), "")
    name = _checked(function) if function else None
    cases = [case for tests in cells if tests for case in cases_in(tests, name, starter)]
    if not cases:
        raise Incomplete("it has no tests")
    if all(case.output is None if name else not str(case.output).strip() for case in cases):
        raise Incomplete("no test expects anything, so a program that does nothing would pass")
    # TACO has starter code for problems that are tested by standard input, where it would mislead.
    return Exercise(question, tuple(cases), name, starter=starter if name else "")


def _is_functional(test: Any) -> bool:
    return isinstance(test, Mapping) and test.get("testtype") == "functional"


def _checked(function: str) -> str:
    if not function.isidentifier():
        raise InputError(f"{function[:40]!r} is not the name of a function")
    return function
