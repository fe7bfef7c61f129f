"""Marks that change how an answer looks, and not what it says. Every scan is linear."""

import re
from itertools import accumulate

from gym_core.errors import OverLimit

MAX_BRACES = 250_000  # in the text that is searched for the end of a box
MAX_PLAIN_CHARS = 100_000

_STYLES = r"boxed|fbox|text(?:bf|it|rm|tt)?|math(?:bf|it|rm|sf|tt)|boldsymbol|bm|underline"
_STYLE = re.compile(rf"\\(?:{_STYLES}) ?\{{")
_BRACES = re.compile(rf"{_STYLE.pattern}|\\[{{}}\\]|[{{}}]")
_ESCAPED = re.compile(r"\\[{}\\]")
_NOT_BRACES = bytes(set(range(256)) - set(b"{}"))
_DEPTH_CHANGES = bytes.maketrans(b"{}", b"\x01\xff")
_FENCE_LANGUAGE = re.compile(r"```[A-Za-z][\w+-]{0,20}[ \t]*\r?\n(?=\s*[^`\s])")
_WRAPPERS = (
    ("```", "```"),
    ("`", "`"),
    ("**", "**"),
    ("__", "__"),
    ("$$", "$$"),
    ("$", "$"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
)
_SPACE = r"\\(?:[,;:! ]|(?:q?quad|displaystyle|textstyle)(?![a-zA-Z]))"
_LEAD = re.compile(
    rf"(?:{_SPACE}\s*+)++|(?:the )?(?:final )?answer(?: is\b:?|\s?[:=])(?=\s*+\S)", re.IGNORECASE
)
_TRAIL = re.compile(rf"(?:\s*+(?<!\\){_SPACE}){{1,4}}$")

_LAYOUT = re.compile(
    r"(\\\\)|(,\\!\s?)|\\begin\{array\}\{[lcr| ]*+\}|\\(?:begin|end)\{[A-Za-z*]++\}|\\hline"
    rf"|{_SPACE}|\\(?:left|right|[bB]igg?[lr]?)(?![a-zA-Z])|\\[()\[\]]|[~&]"
)
_MARKDOWN_ESCAPE = re.compile(r"(?<!\\)\\(?=[*_])")
# The marks must stand outside a word, or `2**x + x**2` would be bold.
_BOLD = re.compile(r"(?<![\w)*])\*\*(?![\s*])([^*\n]{1,4100}+)(?<!\s)\*\*(?![\w(*])")
_BOLD_CELL = re.compile(r"\*\*([0-9])\*\*")
_DIGIT_GRID = re.compile(r"[0-9*\s]*+\n[0-9*\s]*+")
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]{1,4100}+)"|'([^'\n]{1,4100}+)'|“([^”\n]{1,4100}+)”)""")
_SUBSCRIPT = re.compile("[₀-₉]++")
_CHARACTERS = str.maketrans("₀₁₂₃₄₅₆₇₈₉\u00a0\u2009\u202f", "0123456789   ", "$`")
_LABEL = re.compile(r"\s*+([A-Za-z][A-Za-z_ ]{0,40}+)[:=]([^:=]++)")
HEDGE = re.compile(r"\b(?:or|either|not|maybe|perhaps|possibly|probably|else)\b", re.IGNORECASE)


def peeled(answer: str) -> str:
    """Without the outermost layer that is around the whole answer, if there is one."""
    if lead := _LEAD.match(answer):
        return answer[lead.end() :]
    if answer[-1:].isalnum() and not answer.endswith("quad"):  # any other layer ends in a sign
        return answer
    if trail := _TRAIL.search(answer, max(0, len(answer) - 40)):
        return answer[: trail.start()]
    if answer.endswith("\\") and not answer.endswith("\\\\"):  # a LaTeX space, once stripped
        return answer[:-1]
    if answer.endswith(".") and not answer.endswith(".."):
        return answer[:-1]
    if answer.endswith("```") and (fence := _FENCE_LANGUAGE.match(answer)):
        return answer[fence.end() : -3]
    for left, right in _WRAPPERS:
        if answer.startswith(left) and answer.endswith(right):
            inner = answer[len(left) : -len(right)]
            if right not in inner or not inner.strip(left) or _is_whole(left, inner):
                return inner
    if answer.endswith("}") and (style := _STYLE.match(answer)):
        inner = answer[style.end() : -1]
        if _balanced(inner):
            return inner
    return answer


def plain(answer: str) -> str:
    """Without the decoration of its parts, LaTeX's layout, quotes, or one label before it all."""
    if len(answer) > MAX_PLAIN_CHARS:
        return answer
    text = _unstyled(answer) if "{" in answer else answer
    # To look for a character is many times as quick as to scan for a pattern.
    if any(map(text.__contains__, "\\~&")):
        text = _MARKDOWN_ESCAPE.sub("", text)
        text = _LAYOUT.sub(lambda mark: "\n" if mark[1] else "{,}" if mark[2] else " ", text)
    text = (text if text.isascii() else _SUBSCRIPT.sub(r"_\g<0>", text)).translate(_CHARACTERS)
    if "**" in text:
        text = (_BOLD_CELL if _DIGIT_GRID.fullmatch(text) else _BOLD).sub(r"\1", text)
        text = _BOLD.sub(r"\1", text)
    if any(map(text.__contains__, "\"'“")):
        text = _QUOTED.sub(lambda quoted: quoted[quoted.lastindex or 0], text)
    if (labelled := _LABEL.fullmatch(text)) and not HEDGE.search(labelled[1]):
        text = labelled[2]
    return text.strip().removesuffix(".") if text != answer else text


def check_braces(text: str) -> None:
    if sum(map(text.count, ("{", "}", "\\\\"))) > MAX_BRACES:
        raise OverLimit(f"the answer has more than {MAX_BRACES:,} braces and line ends of LaTeX")


def _is_whole(mark: str, inner: str) -> bool:
    """In `**1** 2 **3**` the marks are around parts, and in `**x**2**` around the whole."""
    if mark == "**":
        return not _BOLD.match(f"**{inner}") and not _DIGIT_GRID.fullmatch(inner)
    return mark in ("```", "__") or inner.startswith(mark)


def _unstyled(text: str) -> str:
    parts, done = list[str](), 0
    closers: list[str | None] = []  # what takes the place of each open brace's end, if anything
    for mark in _BRACES.finditer(text):
        if mark[0] == "{":
            closers.append(None)
            continue
        if mark[0] == "}":
            gap = closers.pop() if closers else None
        elif len(mark[0]) > 2:
            closers.append(gap := " " if "box" in mark[0] else "")  # two boxes are two items
        else:
            continue
        if gap is not None:
            parts += text[done : mark.start()], gap
            done = mark.end()
    return "".join([*parts, text[done:]])


def _balanced(text: str) -> bool:
    if "{" not in text and "}" not in text:
        return True
    check_braces(text)
    # As signed bytes, since a loop over the braces would run again for every layer.
    bare = _ESCAPED.sub("", text).encode(errors="replace")
    changes = memoryview(bare.translate(_DEPTH_CHANGES, _NOT_BRACES)).cast("b")
    return sum(changes) == 0 and min(accumulate(changes), default=0) >= 0
