"""Hold a verifier against a solver that was written from the prompts alone."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, suppress
from itertools import islice
from typing import Any

from gym_core.checking.trial import shown
from gym_core.contracts.verdict import Verdict
from gym_core.episodes.episode import Episode
from gym_core.errors import Crashed, NotStarted, Overrun
from gym_core.parse import answers
from gym_core.workers.limits import Limits
from gym_core.writing import requests
from gym_core.writing.problems import COUNT, Posed, Problems, examples
from gym_core.writing.requests import Ask, Refusal
from gym_core.writing.scripts import Script

TRIES = 3
OPINIONS = 2
"""So many solvers must disagree with the verifier, since one may itself be wrong."""
_VARIED = 8  # problems of each level whose near misses are ruled on
_WORD = re.compile(r"-?\w+")
_SMALL = re.compile(r"-?[0-9]{1,100}")


class _Broken(Exception):
    """The solver gave no opinion."""


def refusal(
    problems: Problems, ask: Ask, limits: Limits, working: AbstractContextManager[Any]
) -> Refusal | None:
    """Ask for solvers until one agrees. None of them is told anything about an answer."""
    posed = examples(problems)
    in_steps = posed[0].environment.in_steps
    prompts = [text for each in posed for text in (_turns(each) if in_steps else [each.prompt])]
    request = first = requests.for_solver(prompts, in_steps=in_steps)
    disagreements: list[str] = []
    for number in range(1, TRIES + 1):
        code = requests.code_in(ask(f"solver-{number}", request))
        try:
            if code is None:
                raise _Broken("the reply has no block of Python")
            with working, closing(Script(code, limits)) as script:
                if not (found := _disagreement(script, problems)):
                    return None
        except _Broken as error:
            request = requests.after_failure(first, code, failure := str(error))
            continue
        disagreements.append(found)
        if len(disagreements) == OPINIONS:
            break
        request = f"{first} Read each rule twice, since an earlier solver may have missed one."
    if disagreements:
        advice = "Either the prompt does not state a rule, or `verify` does not keep to it"
        return Refusal("disagreement", f"{advice}. {disagreements[-1]}")
    return Refusal("no_solver", f"no solver could be written from the prompts alone: {failure}")


def _disagreement(script: Script, problems: Problems) -> str | None:
    """Try the levels in turn, until the solver is too slow. It must get through the first two."""
    for place, posed in enumerate(problems.values()):
        for number, each in enumerate(posed):
            try:
                if found := _on_its_answer(script, each):
                    return found
            except Overrun as error:
                if place < 2:
                    raise _Broken(f"solve {error}, on this prompt:\n{each.prompt}") from None
                return None
            except (Crashed, NotStarted) as error:
                raise _Broken(f"solve {error}, on this prompt:\n{each.prompt}") from None
            if number < _VARIED and not each.environment.in_steps:
                with suppress(Overrun):
                    if found := _on_near_misses(script, each, posed[(number + 1) % COUNT]):
                        return found
    return None


def _on_its_answer(script: Script, posed: Posed) -> str | None:
    if posed.environment.in_steps:
        episode = posed.environment.episode(posed.problem)
        while not episode.over:
            episode = episode.act(answer := script.solve(text := _text(episode)))
            if episode.refusal:  # an agent would be told this too
                raise _Broken(f"{shown(answer)} was refused ({episode.refusal}), after:\n{text}")
        verdict = episode.verdict()
    else:
        verdict = _verdict(posed, answer := script.solve(posed.prompt))
    if verdict.correct:
        return None
    return (
        f"A solver that was written from the prompts answers {shown(answer)}, which is "
        f"{verdict.status} ({verdict.message}), where `solve` gives {shown(posed.reference)}. "
        f"The prompt:\n{posed.prompt}"
    )


def _on_near_misses(script: Script, posed: Posed, other: Posed) -> str | None:
    """Find a verifier that passes only its own reference, or that leaves out a stated rule."""
    for answer in dict.fromkeys([posed.reference, *_near(posed.reference), other.reference]):
        try:
            is_right = script.is_right(posed.prompt, answer)
        except Crashed as error:
            if answer == posed.reference:
                raise _Broken(f"is_right {error}, on this prompt:\n{posed.prompt}") from None
            continue
        if is_right != (verdict := _verdict(posed, answer)).correct:
            return (
                f"By a checker that was written from the prompts, {shown(answer)} is "
                f"{'right' if is_right else 'wrong'}, and `verify` says {verdict.status}. "
                f"The prompt:\n{posed.prompt}"
            )
    return None


def _near(reference: str) -> Iterator[str]:
    """Yield answers of the reference's own form, with its words or numbers moved or changed."""
    words = _WORD.findall(reference)
    numbers = [place for place, word in enumerate(words) if _SMALL.fullmatch(word)]
    places = numbers or list(range(len(words)))
    changes: list[dict[int, str]] = []
    if len(places) > 1:
        first, second, last = places[0], places[1], places[-1]
        changes += [dict(zip(places, (words[n] for n in reversed(places)), strict=True))]
        changes += [{first: words[second], second: words[first]}]
        changes += [{first: words[second]}, {last: words[first]}]
    changes += [{n: str(int(words[n]) + by)} for n in numbers[:1] + numbers[-1:] for by in (1, -1)]
    for change in changes:
        changed = (change.get(place, word) for place, word in enumerate(words))
        yield _WORD.sub(lambda _: next(changed), reference)  # noqa: B023


def _verdict(posed: Posed, answer: str) -> Verdict:
    return posed.environment.score(posed.problem, answers.wrap(answer))


def _turns(posed: Posed) -> list[str]:
    """Return the prompts of a game's first turn and its last, which shows most of its forms."""
    start = posed.environment.episode(posed.problem)
    later = [episode for _, episode in islice(start.expert_turns(), 200) if not episode.over]
    return [*map(_text, (start, *later[-1:]))]


def _text(episode: Episode) -> str:
    return "\n".join(str(message["content"]) for message in episode.messages)
