"""The verdict on a program. What is expected never enters the program's sandbox."""

import json

from gym_core import RunError, Verdict
from gym_core_data.code import asserts, calls, values
from gym_core_data.code.cases import Case
from gym_core_data.code.comparing import as_json, same_output, same_value
from gym_core_data.code.exercises import Exercise
from gym_core_data.code.sandbox import Job, Outcome, Sandbox

_LIMITS = {"time": "took too long", "memory": "needed too much memory", "output": "wrote too much"}
_OTHER = "gave another result"
_Fault = tuple[tuple[str, ...], str]
"""A verdict's failures, and what the program did."""


def by_tests(sandbox: Sandbox, problem: Exercise, program: str) -> Verdict:
    """Run the program on each test, in a new sandbox, up to the first that it fails."""
    job = Job(program, "function", problem.function) if problem.function else Job(program)
    for passed, case in enumerate(problem.tests):
        given = json.dumps([case.input, {}]) if problem.function else str(case.input)
        outcome = sandbox.run(job, given, 2 * len(json.dumps(case.output)))
        if fault := _abnormal(outcome) or _mismatch(outcome.output, case, problem):
            return _verdict(fault, f"on test {passed + 1} of {len(problem.tests)}", passed)
    return Verdict("correct", 1, metrics={"passed": len(problem.tests)})


def by_harness(sandbox: Sandbox, problem: Exercise, program: str) -> Verdict:
    """Run the harness in one sandbox, and the program that it calls in another."""
    function = problem.function or ""
    starter = problem.starter if asserts.parsed(problem.starter) else ""  # some end in mid-block
    harness, served = sandbox.run_pair(
        Job(problem.harness, "harness", function, starter),
        Job(program, "function", function, starter),
    )
    if harness.code == calls.UNUSED:
        raise RunError(f"the harness failed before it called the program: {harness.last_error}")
    fault = _abnormal(served)
    if not fault and harness.code == calls.RAISED:
        fault = ("crash",), f"failed: {harness.last_error}"
    elif not fault and harness.ending in _LIMITS:
        fault = ("limit", harness.ending), f"gave results on which it {_LIMITS[harness.ending]}"
    elif not fault and harness.code != calls.PASSED:
        fault = ("output",), _OTHER
    if fault:
        return _verdict(fault, "under the harness", 0)
    return Verdict("correct", 1, metrics={"passed": 1})


def _abnormal(outcome: Outcome) -> _Fault | None:
    if outcome.ending in _LIMITS:
        return ("limit", outcome.ending), _LIMITS[outcome.ending]
    if outcome.ending == "crashed":
        return ("crash",), f"failed: {outcome.last_error or 'it gave no reason'}"
    return None


def _mismatch(output: str, case: Case, problem: Exercise) -> _Fault | None:
    if not problem.function:
        return None if same_output(output, str(case.output)) else (("output",), _OTHER)
    expected = values.decode(json.dumps(case.output))
    try:
        match values.decode(output):
            case [str(exception), str(message)]:
                return ("crash",), " ".join(f"failed: {exception}: {message}"[:200].split())
            case [result] if same_value(result if problem.exact else as_json(result), expected):
                return None
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        pass
    return ("output",), _OTHER


def _verdict(fault: _Fault, place: str, passed: int) -> Verdict:
    failures, what = fault
    message, metrics = f"{place}, the program {what}", {"passed": passed}
    return Verdict("invalid" if "limit" in failures else "wrong", 0, failures, message, metrics)
