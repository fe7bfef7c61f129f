"""Answers that take no thought: constants, and parts of the prompt copied, sorted or counted."""

import re
from decimal import Decimal

from gym_core.parse import answers

CONSTANTS: tuple[str, ...]
CONSTANTS = ("", "0", "1", "-1", "2", "3", "[]", "x", "A", "yes", "Yes", "YES", "no", "No", "NO")
CONSTANTS += ("true", "True", "false", "False", "none", "impossible")

_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_QUOTED = re.compile(r"`+([^`]+)`+")
_ECHOED_LINES = 6
_ASKING = {
    "sorted": r"sort|ascending|descending|increasing|decreasing",
    "reversed": r"revers|backward",
    "counted": r"how many|count|number of",
    "added up": r"\badd|\bsum|total|\+",
    "at their greatest": r"largest|greatest|highest|max",
    "at their least": r"smallest|least|lowest|min",
}


def echoes(prompt: str) -> dict[str, str]:
    """Answers that copy the prompt, by what they copy."""
    text = prompt.removesuffix(answers.INSTRUCTION).strip()
    lines, numbers = [line for line in text.splitlines() if line.strip()], _DECIMAL.findall(text)
    copied = {"the whole prompt": text, "the prompt's numbers": " ".join(numbers)}
    if numbers:
        copied |= {"the prompt's first number": numbers[0], "the prompt's last number": numbers[-1]}
    for end, some in (("start", lines), ("end", lines[::-1])):
        for place, line in enumerate(some[:_ECHOED_LINES], 1):
            copied[f"line {place} from the prompt's {end}"] = line.rpartition(":")[2].strip()
    for place, quoted in enumerate(_QUOTED.findall(text)[:_ECHOED_LINES], 1):
        copied[f"the prompt's quoted text number {place}"] = quoted
    return {name: answer for name, answer in copied.items() if answer}


def reworkings(prompt: str) -> dict[str, str]:
    """Answers that do one simple thing to the prompt's numbers, or to its longest list of them."""
    rows = [_DECIMAL.findall(line.rpartition(":")[2]) for line in prompt.splitlines()]
    parts = {"the prompt's numbers": _DECIMAL.findall(prompt)}
    parts["the numbers of the prompt's longest list"] = max(rows, key=len)
    made = {"the prompt's lines with numbers, counted": str(sum(map(bool, rows)))}
    for name, numbers in parts.items():
        if numbers := [each for each in numbers if len(each) < 25]:
            rising = sorted(numbers, key=Decimal)
            made |= {
                f"{name}, as they stand": " ".join(numbers),
                f"{name}, sorted": " ".join(rising),
                f"{name} from the top, sorted": " ".join(rising[::-1]),
                f"{name}, reversed": " ".join(numbers[::-1]),
                f"{name}, counted": str(len(numbers)),
                f"{name}, added up": str(sum(map(Decimal, numbers))),
                f"{name}, at their greatest": rising[-1],
                f"{name}, at their least": rising[0],
            }
    return made


def patterns(reference: str) -> dict[str, str]:
    """Lists as long as the reference, whose length a prompt usually gives."""
    count = len(items := reference.split())
    if count < 3 or not all(map(_DECIMAL.fullmatch, items)):
        return {}
    shape = _DECIMAL.sub("{}", reference)
    lists = {"0, 1, 2 and so on": range(count), "1, 2, 3 and so on": range(1, count + 1)}
    return {
        **{f"the list {name}": shape.format(*values) for name, values in lists.items()},
        **{f"a list of nothing but {n}": shape.format(*[n] * count) for n in (0, 1)},
    }


def asked_for(kind: str, prompt: str) -> str | None:
    """The reworking's operation, if the prompt names it: to sort is no shortcut to sorting."""
    operation = kind.rpartition(", ")[2]
    asked = operation in _ASKING and re.search(_ASKING[operation], prompt, re.IGNORECASE)
    return operation if asked else None
