"""Logged rollouts, as they are read back: their groups, their turns and their answers."""

from contextlib import suppress

from gym_core.errors import Unreadable
from gym_core.parse import answers
from gym_core.records.reader import Line


def group_key(line: Line) -> list[object]:
    """Return what the adjoining lines of one group share: their step and their task."""
    return [line.get(key) for key in ("step", "id", "seed", "index", "prompt")]


def responses_in(line: Line) -> list[str]:
    return [turn["response"] for turn in line.get("turns") or [line]]


def answer_of(line: Line) -> str | None:
    """Return the answer, if one can be read. An episode's is its actions, one on each line."""
    found, line = [], {"response": line["response"]} if "answered" in line else line
    with suppress(Unreadable):
        for response in responses_in(line):
            found.append(answers.extract(response))
    if line.get("turns"):
        return "\n".join(" ".join(action.split()) for action in found)
    return found[0] if found else None
