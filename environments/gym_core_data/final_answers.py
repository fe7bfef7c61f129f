"""The final answer of a worked solution: after `####`, or in its last boxes."""

import re

from gym_core import OverLimit, parse

_MARK = "####"
_TAIL = 20_000
_BRACES = re.compile(r"\\\\?(?:boxed|fbox) ?\{|\\.|[{}]")
_LAYOUT = re.compile(r"\\(?:text|q?quad|[,;! ()\[\]])|[{}$*]")
# Between the parts of one answer: a comma, `and` or `or`, and perhaps the next one's name.
_JOINING = re.compile(r"(?:[^.\n]{0,30}?(?:[,;]|\band\b|\bor\b))?\s*+(\w{1,12}\s*+=)?\s*+")
_MOST_BOXES = 100
_UNBRACED = re.compile(r"\\boxed ([0-9A-Za-z])(?!\w)(?=\.?\$|\.?\\[)\]])")
_PLACEHOLDERS = ("", "...", "…", "\\dots", "\\ldots", "\\cdots", "\\,", "\\", "\\quad")
_TAGGED = re.compile(r"<answer>((?:(?!</?answer>).)++)</answer>", re.DOTALL)
_TWO_TAGS = re.compile(r"</answer>[\s,(]*+or\s*+<answer>")

_LABEL = r"\banswer[*_]{0,2}(?: is\b[*_]{0,2}:?| ?:)"
_LABELLED = re.compile(rf"{_LABEL}[*_]{{0,2}}\s*+", re.IGNORECASE)
# A label is asked for where it is quoted, or is followed by a placeholder for the answer.
_ASKS_FOR_LABEL = re.compile(
    rf"""["'“‘`*](?:\w++,? ){{0,4}}{_LABEL}(?:(?<=:)|(?! (?-i:[a-z]{{2}})))"""
    rf"|{_LABEL} ?(?:\$(?:answer|letter)|[<\[{{(] ?(?:your |the |final )*+"
    r"(?:answer|letter|number|value|option|choice|insert|X\b)|(?-i:X|N|LETTER)\W{0,3}$)"
    r"|\b(?:form(?:at)?|line|(?:end|finish|conclude)(?: \w++){0,3} with)\b"
    rf"[^.?\n]{{0,20}}{_LABEL}",
    re.IGNORECASE | re.MULTILINE,
)
_ASKS_FOR_MARK = re.compile(
    r"\\boxed ?\{\s*+(?:\.{3}|…|<?(?:your |final )*+answer>?)?\s*+\}|\b(?:in|within|inside|using) "
    r"(?:an? )?\W?\\boxed\b(?! ?\{)|<answer>|[\"'“`]####|\b(?:after|with|by) ####",
    re.IGNORECASE,
)


def asks_for_a_form(prompt: str) -> bool:
    """Say whether a prompt itself tells the model how to mark its answer."""
    return bool(_ASKS_FOR_MARK.search(prompt) or _ASKS_FOR_LABEL.search(prompt))


def answer_in(response: str, prompt: str = "") -> str:
    """Return a response's answer: in tags, in boxes, after `####`, or as `prompt` asks."""
    text = parse.outside_reasoning(response)
    if labelled := _ASKS_FOR_LABEL.search(prompt) and _after_label(text):
        marked: str | None = in_boxes(labelled) or labelled
    elif "</answer>" in text:
        text = _TWO_TAGS.sub(" or ", text)  # a list, which is right if it is one value twice
        tagged = text[text.rfind("<answer>") : text.rfind("</answer>")].removeprefix("<answer>")
        if (sign := tagged.strip()) in ("$", ".", "`", "\\"):  # alone, these are no decoration
            return sign
        marked = in_boxes(tagged) if tagged.count("\\boxed") > 1 else None
        response = text
    else:
        marked = in_boxes(text) or after_mark(text)
    return parse.extract(f"<answer>{marked}</answer>" if marked else response)


def _after_label(text: str) -> str | None:
    """Return the line after the last `Answer:`, unless tags or a box come later."""
    *earlier, rest = _LABELLED.split(text[-_TAIL:])
    line, _, later = rest.partition("\n")
    if not earlier or "</answer>" in rest or "\\boxed" in later:
        return None
    return line.removesuffix("**") if line.count("**") == 1 else line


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
    text = _UNBRACED.sub(r"\\boxed{\1}", text[max(0, end - _TAIL) : end + _TAIL])
    boxes: list[tuple[int, str, int]] = []
    opened: list[re.Match[str]] = []
    for mark in _BRACES.finditer(text):
        if mark[0].endswith("{") and mark[0] != "\\{":
            opened.append(mark)
        elif mark[0] == "}" and opened and (box := opened.pop())[0] != "{":
            if (inside := text[box.end() : mark.start()].strip()) in _PLACEHOLDERS:
                continue
            boxes = [each for each in boxes[-_MOST_BOXES:] if each[0] < box.start()]
            boxes.append((box.start(), inside, mark.end()))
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
    """Return what a stored gold answer marks as final, or else all of it."""
    if "</answer>" in gold and (tagged := _TAGGED.findall(gold)):
        gold = tagged[-1]
    if marked := after_mark(gold) or in_boxes(gold):
        return marked
    labelled = "\n" in (gold := gold.strip()) or ". " in gold
    last = _after_label(gold) if labelled else None
    return last.strip() if last and gold.endswith(last) else gold
