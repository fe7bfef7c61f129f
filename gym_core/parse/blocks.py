"""The fenced code in a response's Markdown. This takes time linear in the response."""

import re
from collections.abc import Iterator
from textwrap import dedent

_PYTHON = ("python", "python3", "py", "py3")
_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t]*+([^`\n]*+)$", re.MULTILINE)
_AFTER_PROSE = re.compile(
    r"(?<=[^\s`])[ \t]?(`{3,}+(?:python3?|py)[ \t\r]*+)$", re.MULTILINE | re.IGNORECASE
)
_LANGUAGE = re.compile(r"[^\s:,{]*+")


def python_blocks(text: str) -> list[str]:
    """Return the closed blocks of Python or, if there are none, those with no language."""
    blocks = list(_blocks(text))
    python = [code for language, code in blocks if language in _PYTHON]
    return python or [code for language, code in blocks if not language]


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
