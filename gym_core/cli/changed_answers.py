"""A few held-out answers from before and after a run, on problems whose verdict changed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gym_core.cli import terminal
from gym_core.errors import shortened
from gym_core.records.logged import answer_of, problem_key, responses_in
from gym_core.records.reader import StoredRun, lines

_SHOWN = 3
_WIDTH = 70


class _Answer(NamedTuple):
    question: str
    text: str
    status: str


def show(run: StoredRun, steps: Sequence[tuple[str, int]]) -> None:
    """Print them for these evaluations, each a label and a step. The last two are compared."""
    evals = [(label, _first_answers(run, step)) for label, step in steps[-_SHOWN:]]
    if len(evals) < 2:
        return
    before, after = evals[-2][1], evals[-1][1]
    judged = [key for key in after if key in before]
    changed = [
        k for k in judged if (before[k].status == "correct") != (after[k].status == "correct")
    ]
    if not changed:
        return
    gained, console = sum(after[key].status == "correct" for key in changed), terminal.console()
    console.say(
        f"In the last stage, {gained} of {len(judged)} held-out answers became right, and "
        f"{len(changed) - gained} became wrong. Some of them:",
        "bold",
    )
    changed.sort(key=lambda key: after[key].status != "correct")  # so each kind gets its share
    count, width = min(_SHOWN, len(changed)), max(len(label) for label, _ in evals)
    for place in range(count):
        key = changed[(2 * place + 1) * len(changed) // (2 * count)]  # evenly spaced, so not chosen
        console.say(f"\n  {after[key].question}")
        for label, answers in evals:
            if answer := answers.get(key):
                style = "green" if answer.status == "correct" else None
                console.say(f"    {label:{width}}  {answer.status:10} {answer.text}", style)
    console.print()


def _first_answers(run: StoredRun, step: int) -> Mapping[int, _Answer]:
    found: dict[int, _Answer] = {}
    for line in lines(run.results(step)):
        key = problem_key(line)
        if key not in found and line["status"] != "error":
            question = line["prompt"].strip().partition("\n")[0]
            text = answer_of(line) or " ".join(responses_in(line))
            found[key] = _Answer(_one_line(question), _one_line(text), line["status"])
    return found


def _one_line(text: str) -> str:
    return shortened(" ".join(text[: 10 * _WIDTH].split()), _WIDTH)
