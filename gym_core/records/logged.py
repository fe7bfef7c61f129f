"""Logged rollouts, as they are read back: their groups, their turns and their answers."""

from contextlib import suppress

from gym_core.errors import Unreadable
from gym_core.parse import answers
from gym_core.records.reader import Line


def group_key(line: Line) -> list[object]:
    """Return what the adjoining lines of one group share: their step and their task."""
    return [line.get(key) for key in ("step", "id", "seed", "index", "prompt")]


def problem_key(line: Line) -> int:
    """Return what a held-out problem's lines share in every evaluation, within one process."""
    return hash((line["id"], line["seed"], repr(line["problem"])))


def responses_in(line: Line) -> list[str]:
    return [turn["response"] for turn in line.get("turns") or [line]]


def turns_of(line: Line) -> list[tuple[str, str]]:
    """Return each turn's observation and response, less an opening that the prompt holds."""
    turns = [
        (each.get("observation", ""), each["response"]) for each in line.get("turns") or [line]
    ]
    opening, response = turns[0]
    return [("" if opening.strip() in line["prompt"] else opening, response), *turns[1:]]


def output_of(line: Line) -> str | None:
    """Return what an agent's program printed, where that is not the model's last reply."""
    differs = line.get("answered") and line["response"].strip() != responses_in(line)[-1].strip()
    return str(line["response"]) if differs else None


def answer_of(line: Line) -> str | None:
    """Return the answer, if one can be read. An episode's is its actions, one on each line."""
    found, line = [], {"response": line["response"]} if "answered" in line else line
    with suppress(Unreadable):
        for response in responses_in(line):
            found.append(answers.extract(response))
    if line.get("turns"):
        return "\n".join(" ".join(action.split()) for action in found)
    return found[0] if found else None
