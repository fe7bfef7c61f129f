"""The program in a response's Markdown. This takes time linear in the response."""

import re
from collections.abc import Iterator
from textwrap import dedent

_PYTHON = ("python", "python3", "py", "py3")
_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t]*+([^`\n]*+)$", re.MULTILINE)
_AFTER_PROSE = re.compile(
    r"(?<=[^\s`])[ \t]?(`{3,}+(?:python3?|py)[ \t\r]*+)$", re.MULTILINE | re.IGNORECASE
)
_LANGUAGE = re.compile(r"[^\s:,{]*+")
_CALLED = re.compile(r"(?<![\w.])(\w++)\(")
_DEFINED = re.compile(r"^(?:def|class) (\w++)", re.MULTILINE)
_BOUND = re.compile(r"\b(?:def|class) (\w++)|\bimport ([\w, ]++)|\b(\w++) ?=")
_READS_OR_STARTS = re.compile(r"\binput\(|\bstdin\b|\bopen\(0|^[ \t]*+\w++\(\)", re.MULTILINE)


def program_in(text: str) -> str | None:
    """Return the last block of Python that stands alone, with the later ones that continue it.

    A block that only tries the program out, or shows what it prints, is passed over. Blocks with
    no language count only where none says that it is Python.
    """
    blocks = list(_blocks(text))
    python = [code for language, code in blocks if language in _PYTHON]
    parts: list[str] = []
    defined: set[str] = set()
    for code in python or [code for language, code in blocks if not language]:
        called, own = set(_CALLED.findall(code)), set(_DEFINED.findall(code))
        bound = {name for each in _BOUND.findall(code) for name in re.split("[, ]", "".join(each))}
        if not (called - bound) & defined:
            if called or own or not parts:
                parts, defined = [code], own
        elif _READS_OR_STARTS.search(code) or any("test" not in name.lower() for name in own):
            parts.append(code)
            defined |= own
    return "\n".join(parts) or None


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Give each closed block's language and code. A fence closes one that is no longer than it."""
    text, opening = _AFTER_PROSE.sub(r"\n\1", text), None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            code = text[opening.end() : fence.start()].replace("\r\n", "\n").lstrip("\n")
            yield _LANGUAGE.findall(opening[2].lower())[0], dedent(code)
            opening = None
