"""Programs that must pass a row's tests. What is expected never enters the sandbox."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from textwrap import dedent
from typing import Any

from gym_core import Dataset, InputError, OverLimit, Row, Unreadable, Verdict, parse
from gym_core_data import columns
from gym_core_data.code import grading, prompts, values
from gym_core_data.code.blocks import program_in
from gym_core_data.code.comparing import as_json
from gym_core_data.code.exercises import KNOWN_COLUMNS, Exercise, ProgramSettings, exercise_in
from gym_core_data.code.sandbox import SandboxSettings, sandbox

MAX_PROGRAM_CHARS = 200_000


class Programs(Dataset[Exercise]):
    """Programs that must pass your file's tests."""

    Settings = ProgramSettings
    settings: ProgramSettings
    instruction = "Put the whole program in one ```python block."
    answers_are_programs = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        limits = self.settings.model_dump(include=set(SandboxSettings.model_fields))
        self._sandbox = sandbox(SandboxSettings(**limits))

    def read(self) -> Iterator[Row[Exercise] | InputError]:
        wanted = [self.settings.tests, *KNOWN_COLUMNS]
        return columns.rows_of(self.settings, wanted, partial(exercise_in, settings=self.settings))

    def prompt(self, problem: Exercise) -> str:
        return "\n".join([self.asked(problem), *prompts.hints(problem)])

    def asked(self, problem: Exercise) -> str:
        how = "Write a Python program that reads standard input, and prints its answer."
        if problem.function:
            how = f"Write the Python function `{problem.function}`."
        return f"{columns.last_text(problem.question)}\n{how}"

    def identity(self, data: Any) -> Any:
        """Keep the digest that stored runs have: plain JSON for values, and no starter code."""
        if "harness" in data or data.keys().isdisjoint(("starter", "exact")):
            return data
        kept = {key: value for key, value in data.items() if key not in ("starter", "exact")}
        with suppress(TypeError, ValueError):  # values that no stored run can have had
            kept["tests"] = as_json(values.decode(json.dumps(data["tests"])))
        return kept

    def context(self, problem: Exercise) -> list[dict[str, str]]:
        return columns.earlier(problem.question)

    def extract(self, response: str) -> str:
        """Return what the last answer tags hold, or else the Python blocks. Never reasoning."""
        text = parse.outside_reasoning(response)
        end = text.rfind("</answer>")
        tagged = (
            text[start + 8 : end]
            if (start := text.rfind("<answer>", 0, max(end, 0))) >= 0
            else None
        )
        program = program_in(tagged or "") or tagged or program_in(text)
        if not (program and program.strip()):
            raise Unreadable("no complete ```python block outside the reasoning")
        if len(program) > MAX_PROGRAM_CHARS:
            raise OverLimit(f"the program is longer than {MAX_PROGRAM_CHARS:,} characters")
        return dedent(program)

    def verify(self, problem: Exercise, answer: str) -> Verdict:
        judge = grading.by_harness if problem.harness else grading.by_tests
        return judge(self._sandbox, problem, answer)

    def seconds_to_verify(self, problem: Exercise) -> float:
        return max(1, len(problem.tests)) * (self.settings.wall_seconds + 1)

    def solve(self, problem: Exercise) -> str | None:
        return problem.solution and (program_in(problem.solution) or problem.solution)

    def worked(self, problem: Exercise) -> str | None:
        if not problem.solution or program_in(problem.solution):
            return problem.solution
        return f"```python\n{problem.solution}\n```"
