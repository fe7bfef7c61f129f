"""Programs that must pass a row's tests. What is expected never enters the sandbox."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent
from typing import Annotated, Any

from pydantic import Field

from gym_core import Dataset, OverLimit, Row, Unreadable, Verdict, parse
from gym_core_data import columns
from gym_core_data.code.cases import Case, cases_in, same_output, same_value
from gym_core_data.code.sandbox import Outcome, SandboxSettings, sandbox
from gym_core_data.columns import Cells, ColumnSettings, Question

MAX_PROGRAM_CHARS = 200_000
_FENCE = re.compile(r"^[ \t]*+```[ \t]*+(\w*+)[ \t\r]*+$", re.MULTILINE)
_OPENING = re.compile(r"(?<=\S)[ \t]?(```(?:python3?|py)[ \t\r]*+)$", re.MULTILINE | re.IGNORECASE)
_LIMITS = {"time": "took too long", "memory": "needed too much memory", "output": "wrote too much"}


@dataclass(frozen=True)
class Exercise:
    question: Question
    tests: Annotated[tuple[Case, ...], Field(min_length=1)]
    function: Annotated[str | None, Field(pattern=r"^[^\W\d]\w*$", exclude_if=lambda f: not f)] = (
        None
    )
    solution: Annotated[str | None, Field(exclude_if=lambda text: not text)] = None


class ProgramSettings(ColumnSettings, SandboxSettings):
    tests: str = Field("tests", description="The column of tests.")
    function: str = Field("function", description="The column of function names, if there is one.")


class Programs(Dataset[Exercise]):
    """Programs that must pass your file's tests."""

    Settings = ProgramSettings
    settings: ProgramSettings
    instruction = "Put the whole program in one ```python block."

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        limits = self.settings.model_dump(include=set(SandboxSettings.model_fields))
        self._sandbox = sandbox(SandboxSettings(**limits))

    def read(self) -> Iterator[Row[Exercise]]:
        settings = self.settings

        def exercise(cells: Cells) -> Exercise:
            question = columns.question(cells.required(settings.question, "question"))
            name = columns.text(cells.get(settings.function) or "", "function") or None
            tests, function = cases_in(cells.required(settings.tests, "tests"), name)
            solution = columns.structured(cells.get(settings.solution or "solution"))
            solution = solution[0] if isinstance(solution, list) and solution else solution
            return Exercise(
                question, tests, function, columns.text(solution or "", "solution") or None
            )

        return columns.rows_of(settings, [settings.tests], exercise)

    def prompt(self, problem: Exercise) -> str:
        how = "Write a Python program that reads standard input, and prints its answer."
        if problem.function:
            how = f"Write the Python function `{problem.function}`."
        return f"{columns.last_text(problem.question)}\n{how}"

    def context(self, problem: Exercise) -> list[dict[str, str]]:
        return columns.earlier(problem.question)

    def extract(self, response: str) -> str:
        """What the last answer tags hold, or else the last block of Python. Never reasoning."""
        text = parse.outside_reasoning(response)
        end = text.rfind("</answer>")
        tagged = (
            text[start + 8 : end]
            if (start := text.rfind("<answer>", 0, max(end, 0))) >= 0
            else None
        )
        program = _last_block(tagged or "") or tagged or _last_block(text)
        if not (program and program.strip()):
            raise Unreadable("no complete ```python block outside the reasoning")
        if len(program) > MAX_PROGRAM_CHARS:
            raise OverLimit(f"the program is longer than {MAX_PROGRAM_CHARS:,} characters")
        return dedent(program)

    def verify(self, problem: Exercise, answer: str) -> Verdict:
        function, total = problem.function or "", len(problem.tests)
        for passed, case in enumerate(problem.tests):
            given = json.dumps(case.input) if function else str(case.input)
            outcome = self._sandbox.run(answer, given, function, 2 * len(json.dumps(case.output)))
            place, metrics = f"on test {passed + 1} of {total}, the program", {"passed": passed}
            if outcome.ending in _LIMITS:
                message = f"{place} {_LIMITS[outcome.ending]}"
                return Verdict("invalid", 0, ("limit", outcome.ending), message, metrics)
            if outcome.ending == "crashed":
                message = f"{place} failed: {outcome.last_error or 'it gave no reason'}"
                return Verdict("wrong", 0, ("crash",), message, metrics)
            if not _passes(outcome, case, function):
                return Verdict("wrong", 0, ("output",), f"{place} gave another result", metrics)
        return Verdict("correct", 1, metrics={"passed": total})

    def seconds_to_verify(self, problem: Exercise) -> float:
        return len(problem.tests) * (self.settings.wall_seconds + 1)

    def solve(self, problem: Exercise) -> str | None:
        return problem.solution and (_last_block(problem.solution) or problem.solution)

    def worked(self, problem: Exercise) -> str | None:
        if not problem.solution or _last_block(problem.solution):
            return problem.solution
        return f"```python\n{problem.solution}\n```"


def _last_block(text: str) -> str | None:
    """One that says that it is Python wins over one that does not, such as a sample of output."""
    text = _OPENING.sub(r"\n\1", text)
    marks, blocks = _FENCE.finditer(text), {}
    for opening, closing in zip(marks, marks, strict=False):
        language = "python" if opening[1].lower() in ("python", "python3", "py") else opening[1]
        blocks[language] = opening.end(), closing.start()
    span = blocks.get("python") or blocks.get("")
    return text[slice(*span)].lstrip("\r\n") if span else None


def _passes(outcome: Outcome, case: Case, function: str) -> bool:
    if not function:
        return same_output(outcome.output, str(case.output))
    try:
        return same_value(json.loads(outcome.output), [case.output])
    except (ValueError, RecursionError):
        return False
