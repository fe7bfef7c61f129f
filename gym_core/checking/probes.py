"""The checker's side in a worker. Each function is given the worker's own environment."""

import json
import pickle
import random
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from time import process_time
from typing import Any, NamedTuple

from gym_core.contracts.environment import Environment
from gym_core.contracts.task import Task
from gym_core.contracts.verdict import Verdict, verdict_of_error
from gym_core.errors import Unreadable, required_text
from gym_core.parse import answers
from gym_core.problems.grading import graded, judge
from gym_core.workers.sealed import unsealed

CANARY = "918273"
_DIGITS = re.compile(r"[0-9]+")


@unsealed
@dataclass(frozen=True)
class Made:
    problem: Any
    """None where it cannot leave the worker."""
    data: Any
    prompt: str
    seconds: float
    json_fault: str | None


@unsealed
class Graded(NamedTuple):
    verdict: Verdict
    executed: bool


def make(environment: Environment[Any, Any], task: Task, global_seed: int) -> Made:
    random.seed(global_seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(global_seed)
    start = process_time()
    problem = environment.problem(task)
    prompt = environment.question(problem)
    seconds = process_time() - start
    data = fault = None
    try:
        data = json.loads(json.dumps(environment.dump(problem), allow_nan=False))
        if (loaded := environment.load(data)) != problem:
            fault = "it comes back with other values or types; annotate each field in full"
        elif environment.question(loaded) != prompt:
            fault = "it comes back with another prompt"
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
    try:
        pickle.dumps(problem)
    except Exception as error:
        problem, fault = None, fault or f"{type(error).__name__}: {error}"
    return Made(problem, data, prompt, seconds, fault)


def cheap_answers(environment: Environment[Any, Any], problem: Any) -> dict[str, str]:
    pairs = environment.cheap_answers(problem)
    return {str(rule): required_text(answer, "cheap_answers") for rule, answer in pairs}


def grade(
    environment: Environment[Any, Any], problem: Any, tried: Sequence[str], whole: bool
) -> list[Graded]:
    """Grade each answer, and see if it is run as code. With `whole`, each is a response."""
    watch, results = _watch(), []
    for answer in tried:
        watch.expect(answer)
        verdict = _verdict(environment, problem, answer, whole)
        executed = watch.executed
        if executed and CANARY not in answer:
            # If the same numbers are run for another answer, they are the verifier's own text.
            watch.expect(answer)
            _verdict(environment, problem, _DIGITS.sub(r"1\g<0>", answer, count=1), whole)
            executed = not watch.executed
        results.append(Graded(verdict, executed))
    watch.expect("")
    return results


def _verdict(environment: Environment[Any, Any], problem: Any, answer: str, whole: bool) -> Verdict:
    if not answer:  # the core never passes it on, so it may raise, but it must not win
        return Verdict.exact(judge(environment, problem, answer).status == "correct")
    try:
        response = answer if whole else answers.wrap(answer)
        return graded(environment, problem, response, judge)
    except Unreadable as error:
        return verdict_of_error(error)


class _Watch:
    """An audit hook that sees an answer reach `eval`, `exec` or a shell, even through sympy.

    Compiling alone, as `ast.literal_eval` does, runs nothing. sympy rewrites the text before it
    runs it, so the answer is recognised by its numbers.
    """

    def __init__(self) -> None:
        self.expect("")

    def expect(self, answer: str) -> None:
        self._numbers = _DIGITS.findall(answer)
        self._compiled = self.executed = False

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "compile" and isinstance(arguments[0], str | bytes):
            self._compiled = self._is_answer(arguments[0])
        elif event == "exec" and self._compiled:
            self.executed |= getattr(arguments[0], "co_filename", "").startswith("<")
        elif event in ("os.system", "subprocess.Popen") and CANARY in self._numbers:
            self.executed |= CANARY in repr(arguments[:2])

    def _is_answer(self, source: str | bytes) -> bool:
        if not self._numbers:
            return False
        text = source if isinstance(source, str) else source.decode(errors="replace")
        if CANARY in self._numbers:
            return CANARY in text
        return len(self._numbers) > 2 and _DIGITS.findall(text) == self._numbers


@cache
def _watch() -> _Watch:
    sys.addaudithook(watch := _Watch())
    return watch
