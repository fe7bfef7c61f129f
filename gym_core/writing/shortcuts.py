"""Cheap rules that a second request proposes, tried by the checker."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from typing import Any

from gym_core.errors import Overrun, RunError
from gym_core.workers.limits import Limits
from gym_core.writing import requests
from gym_core.writing.problems import Problems, examples
from gym_core.writing.requests import Ask
from gym_core.writing.scripts import Script

TRIES = 3


class NoRules(Exception):
    """No request gave rules that run."""


def propose(
    problems: Problems, ask: Ask, limits: Limits, working: AbstractContextManager[Any]
) -> str:
    """Return the code of rules that give answers to the prompts which were shown."""
    posed = examples(problems)
    request = first = requests.for_rules([(each.prompt, each.reference) for each in posed])
    for number in range(1, TRIES + 1):
        failure = "the reply has no block of Python"
        if code := requests.code_in(ask(f"rules-{number}", request)):
            try:
                with working, closing(Script(code, limits)) as script:
                    if all(script.cheap_answers(each.prompt) for each in posed):
                        return code
                failure = "cheap_answers gave no rule"
            except RunError as error:
                failure = f"cheap_answers {error}"
        request = requests.after_failure(first, code, failure)
    raise NoRules(f"no cheap rules could be written from the prompts: {failure}")


@contextmanager
def running(codes: Sequence[str], limits: Limits) -> Iterator[Callable[[str], dict[str, str]]]:
    with ExitStack() as stack:
        scripts = [stack.enter_context(closing(Script(code, limits))) for code in codes]
        yield partial(_answers, dict(enumerate(scripts)))


def _answers(scripts: dict[int, Script], prompt: str) -> dict[str, str]:
    """A script that fails on a prompt gives nothing, and one that is slow is not cheap."""
    found: dict[str, str] = {}
    for number, script in list(scripts.items()):
        try:
            own = script.cheap_answers(prompt)
        except RunError as error:
            if isinstance(error, Overrun):
                del scripts[number]
            continue
        found |= {rule + f" ({number + 1})" * bool(number): text for rule, text in own.items()}
    return found
