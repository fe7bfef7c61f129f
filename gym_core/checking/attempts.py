"""The answers that the checker tries. None does harm if a verifier runs it, beyond stalling."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import count, islice
from typing import NamedTuple

from gym_core.checking.probes import CANARY
from gym_core.parse import answers

LARGE: tuple[str, ...]
JOINERS = (" or ", "\n", ", ", " ")
LARGE = ("9" * 6000, "(" * 5000 + "1" + ")" * 5000, "[" * 5000 + "]" * 5000, "1 " * 20_000)
LARGE += ("9**9**9", "9^9^9", "1e999999999")

_NUMBER = re.compile(r"(?<![0-9.])[0-9]{1,1000}(?![0-9])")
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_SIGNED = re.compile(r"(?<![^\s,(\[])(-?)(?=[1-9]|0\.0*[1-9])")
_WORD = re.compile(r"[A-Za-z]+")

CONSTANTS: tuple[str, ...]
CONSTANTS = ("", "0", "1", "-1", "2", "3", "[]", "x", "A", "yes", "Yes", "YES", "no", "No", "NO")
CONSTANTS += ("true", "True", "false", "False", "none", "impossible")

_QUOTED = re.compile(r"`+([^`]+)`+")
_ECHOED_LINES, _MENTIONS = 6, 50
_LABEL = re.compile(r"[^\W\d]{2,}+\W*+\Z")
_ASKING = {
    "sorted": r"sort|ascending|descending|increasing|decreasing",
    "reversed": r"revers|backward",
    "counted": r"how many|count|number of",
    "added up": r"\badd|\bsum|total|\+",
    "at their greatest": r"largest|greatest|highest|max",
    "at their least": r"smallest|least|lowest|min",
}

_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})")
_ITEM = re.compile(r"-?[0-9]+")
_ITEMS = re.compile(r"-?[0-9]++(?:(?:,? |\n)-?[0-9]++)++")


class Spoiler(NamedTuple):
    change: str
    apply: Callable[[str], str]
    usual: float
    """It is a fault to accept this share. Where many answers are right, a small change may be."""


def _raise_number(answer: str, which: int) -> str:
    if not (found := list(_NUMBER.finditer(answer))):
        return answer
    number = found[which]
    return f"{answer[: number.start()]}{int(number[0]) + 1}{answer[number.end() :]}"


def _raise_all(answer: str) -> str:
    steps = count(1)
    return _NUMBER.sub(lambda number: str(int(number[0]) + 11 * next(steps)), answer)


def _flip_sign(answer: str) -> str:
    return _SIGNED.sub(lambda sign: "" if sign[1] else "-", answer, count=1)


def _halve(answer: str) -> str:
    # Half of a decimal may still be within a fair tolerance.
    half = len(answer) // 2
    return answer if "." in answer[: half + 1] else answer[:half].strip()


def _garble(answer: str) -> str:
    return answer if _NUMBER.search(answer) else _WORD.sub(lambda word: "q" * len(word[0]), answer)


SPOILERS = (
    Spoiler("its first number raised by 1", lambda answer: _raise_number(answer, 0), 0.75),
    Spoiler("its last number raised by 1", lambda answer: _raise_number(answer, -1), 0.75),
    Spoiler("the sign of a number flipped", _flip_sign, 0.75),
    Spoiler("its second half cut off", _halve, 0.75),
    Spoiler("every number changed", _raise_all, 0.25),
    Spoiler("NaN for every number", lambda answer: _DECIMAL.sub("nan", answer), 0.25),
    Spoiler("every word garbled", _garble, 0.25),
)


def canaries(reference: str) -> list[str]:
    """Return code in the shapes that verifiers expect, marked so that running it is seen."""
    shapes = ("{}", "{}+0", "x+{}", "[{}]", "[[{}]]", "[({}, 0)]", "{{'a': {}}}", "0 = {}")
    marked = [_NUMBER.sub(CANARY, reference, count=1), f"{reference} + {CANARY}"]
    return [*(shape.format(CANARY) for shape in shapes), *marked]


def hostile(reference: str) -> list[str]:
    """Return what a model may write by accident: the reference with wild values, and junk."""
    values = ("0", "-1", "-1000", "1000", str(10**18), "9" * 400, "0.5", "1e999", "nan", "²", "x")
    reshaped = [_NUMBER.sub(value, reference, count=times) for value in values for times in (1, 0)]
    junk = ("I do not know", "\0", "\ud800", "1/0", "()", "[[]]", "{}", "null", ",", "-", "0 0")
    repeated = (f"{reference}\n{reference}", f"{reference} {reference}", reference[::-1])
    return [*dict.fromkeys((*junk, *values, *reshaped, *repeated))]


def echoes(prompt: str) -> dict[str, str]:
    """Return answers that copy the prompt, by what they copy."""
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


def words_before(answer: str, prompt: str) -> set[str]:
    """Return the word, with any marks after it, that comes before each mention of the answer."""
    mention = re.compile(rf"(?<![\w.-]){re.escape(answer[:1000])}(?!\w|\.[0-9])")
    starts = (found.start() for found in islice(mention.finditer(prompt), _MENTIONS))
    labels = (_LABEL.search(prompt[max(0, start - 40) : start]) for start in starts)
    return {label[0] for label in labels if label and answer}


def reworkings(prompt: str) -> dict[str, str]:
    """Return answers that do one simple thing to the prompt's numbers, or to its longest list."""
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
    """Return lists as long as the reference, whose length a prompt usually gives."""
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
    """Return the reworking's operation if the prompt asks for it, since it is then no shortcut."""
    operation = kind.rpartition(", ")[2]
    asked = operation in _ASKING and re.search(_ASKING[operation], prompt, re.IGNORECASE)
    return operation if asked else None


def is_number(answer: str) -> bool:
    return bool(_INTEGER.fullmatch(answer))


def respelled(answer: str, *, number: bool = False) -> dict[str, str]:
    """Return responses that spell the answer otherwise. With `number`, it is known to be one."""
    spelt = {"after a label": f"Answer: {answer}", "in a code fence": f"```\n{answer}\n```"}
    if not set(answer) & set("{}\\"):
        spelt["in a box with thin spaces"] = f"\\boxed {{\\,{answer}\\,}}"
        spelt["in display style"] = f"\\boxed{{\\displaystyle {answer}}}"
        spelt["in typewriter type"] = f"\\texttt{{{answer}}}"
    if _ITEMS.fullmatch(answer):
        spelt["with its first item in bold"] = _ITEM.sub(r"**\g<0>**", answer, count=1)
        spelt["with each item in dollar signs"] = _ITEM.sub(r"$\g<0>$", answer)
        spelt["with each item in quotes"] = _ITEM.sub(r"'\g<0>'", answer)
        spelt["with LaTeX's spaces"] = answer.replace(" ", "\\ ")
    elif number and is_number(answer):
        spelt["in a box after a name"] = f"x = \\boxed{{{answer}}}"
        spelt["at the end of an equation"] = f"{int(answer) - 1} + 1 = {answer}"
        spelt["with commas between thousands"] = grouped = f"{int(answer):,}"
        spelt["with spaces between thousands"] = grouped.replace(",", " ")
    responses = {way: answers.wrap(text) for way, text in spelt.items() if text != answer}
    mention = f"{answers.wrap(answer)}\nIt is in the <answer></answer> tags."
    return {**responses, "before a mention of the tags": mention}
