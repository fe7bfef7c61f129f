"""The program in a response's Markdown. This takes time linear in the response."""

import re

from gym_core import parse

_CALLED = re.compile(r"(?<![\w.])(\w++)\(")
_DEFINED = re.compile(r"^(?:def|class) (\w++)", re.MULTILINE)
_BOUND = re.compile(r"\b(?:def|class) (\w++)|\bimport ([\w, ]++)|\b(\w++) ?=")
_READS_OR_STARTS = re.compile(r"\binput\(|\bstdin\b|\bopen\(0|^[ \t]*+\w++\(\)", re.MULTILINE)


def program_in(text: str) -> str | None:
    """Return the last block of Python that stands alone, with the later ones that continue it.

    A block that only tries the program out, or shows what it prints, is passed over. Blocks with
    no language count only where none says that it is Python.
    """
    parts: list[str] = []
    defined: set[str] = set()
    for code in parse.python_blocks(text):
        called, own = set(_CALLED.findall(code)), set(_DEFINED.findall(code))
        bound = {name for each in _BOUND.findall(code) for name in re.split("[, ]", "".join(each))}
        if not (called - bound) & defined:
            if called or own or not parts:
                parts, defined = [code], own
        elif _READS_OR_STARTS.search(code) or any("test" not in name.lower() for name in own):
            parts.append(code)
            defined |= own
    return "\n".join(parts) or None
