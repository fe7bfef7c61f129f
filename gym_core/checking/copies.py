"""Answers that copy a data set's question, and so do none of its work."""

import re

_LATEX = re.compile(r"\$\$?([^$]++)\$|\\\[(.+?)\\\]|\\\((.+?)\\\)", re.DOTALL)
_TERM = r"[(√-]*+(?:[0-9]++(?:[.,][0-9]++)*+[a-z]?|[a-z])(?![A-Za-z])[)!%²³]*+"
_ARITHMETIC = re.compile(rf"(?<![\w.]){_TERM}(?:(?: ?(?:\*\*|[-−+*×·/÷^x]) ?|(?=\()){_TERM})++")
_NUMBER = re.compile(r"-?[0-9]++(?:\.[0-9]++)?")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z0-9][\w:/-]*+(?:,? [A-Z0-9][\w:/-]*+)*+")
_SYMBOL = re.compile(r"\\[A-Za-z]++|([0-9]++|[A-Za-z])")
_OPERATION = re.compile(r"[\w)}] ?[-−+*×·/÷^!(]|\\(?:[dt]?frac|sqrt|binom|times|cdot|div)")
_LONGEST, _MOST_FORMULAS = 2000, 4


def parts(question: str) -> dict[str, str]:
    """Return what a lazy model would copy, by its place in the question."""
    question = question[-_LONGEST:]
    words = question.rstrip("?.! \n").split()
    copied = {"the whole question": question}
    copied |= {f"its last {n} words": " ".join(words[-n:]) for n in (2, 3)}
    for kind, found in (
        ("word", words[-1:]),
        ("number", _NUMBER.findall(question)),
        ("name or date", _NAME.findall(question)),
    ):
        if found:
            copied |= {f"its last {kind}": found[-1], f"its first {kind}": found[0]}
    copied.pop("its first word", None)
    return copied


def formulas(question: str, gold: str) -> list[str]:
    """Return the question's formulas that are still to be worked out, unlike the gold answer."""
    question = question[-_LONGEST:]
    written = ["".join(groups) for groups in _LATEX.findall(question)]
    written += _ARITHMETIC.findall(_LATEX.sub(" ", question))
    undone = (
        text
        for each in written
        if _OPERATION.search(text := each.strip().rstrip(".,?= "))
        and "=" not in text
        and _symbols(text) != _symbols(gold)
    )
    return sorted(dict.fromkeys(undone), key=len)[-_MOST_FORMULAS:]


def _symbols(text: str) -> list[str]:
    return [symbol for symbol in _SYMBOL.findall(text) if symbol]
