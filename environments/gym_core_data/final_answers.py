"""The final answer of a worked solution: after `####`, or in its last boxes."""

import re

from gym_core import OverLimit

_MARK = "####"
_TAIL = 20_000
_BRACES = re.compile(r"\\\\?(?:boxed|fbox) ?\{|\\.|[{}]")
_LAYOUT = re.compile(r"\\(?:text|q?quad|[,;! ()\[\]])|[{}$*]")
# Between the parts of one answer: a comma, `and` or `or`, and perhaps the next one's name.
_JOINING = re.compile(r"(?:[^.\n]{0,30}?(?:[,;]|\band\b|\bor\b))?\s*+(\w{1,12}\s*+=)?\s*+")
_MOST_BOXES = 100


def after_mark(text: str) -> str | None:
    """The last line, if it starts with `####` or ends with it and a value, as GSM8K's do."""
    _, mark, last = text.rstrip().rpartition(_MARK)
    return last.strip() if mark and last.strip() and "\n" not in last.strip() else None


def before_mark(text: str) -> str:
    return text.rstrip().rpartition(_MARK)[0].rstrip() if after_mark(text) else text


def in_boxes(text: str) -> str | None:
    """The last box, with those that are listed just before it. A hedge so becomes a list."""
    end = max(text.rfind("\\boxed"), text.rfind("\\fbox"))
    if end < 0:
        return None
    text = text[max(0, end - _TAIL) : end + _TAIL]
    boxes: list[tuple[int, str, int]] = []
    opened: list[re.Match[str]] = []
    for mark in _BRACES.finditer(text):
        if mark[0].endswith("{") and mark[0] != "\\{":
            opened.append(mark)
        elif mark[0] == "}" and opened and (box := opened.pop())[0] != "{":
            boxes = [each for each in boxes[-_MOST_BOXES:] if each[0] < box.start()]
            boxes.append((box.start(), text[box.end() : mark.start()].strip(), mark.end()))
    if not boxes:
        return None
    start, last, _ = boxes.pop()
    parts = [last]
    while boxes and start - boxes[-1][2] < 100:
        if not _JOINING.fullmatch(_LAYOUT.sub(" ", text[boxes[-1][2] : start]).strip()):
            break
        start, part, _ = boxes.pop()
        parts.insert(0, part)
    if len(parts) > _MOST_BOXES:
        raise OverLimit(f"the answer has more than {_MOST_BOXES} boxes")
    return ", ".join(dict.fromkeys(parts))


def final(gold: str) -> str:
    return after_mark(gold) or in_boxes(gold) or gold.strip()
