"""Plain, LaTeX and Unicode notation, reduced to one set of tokens."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gym_core.errors import Unreadable
from gym_core.parse.numbers import excerpt

CIRCULAR = [name + h for name in ("sin", "cos", "tan", "csc", "sec", "cot") for h in ("", "h")]


class Token(NamedTuple):
    kind: str
    """`number`, `variable`, `constant`, `function`, `end`, or the symbol itself."""
    text: str


def _spelt(kind: str, text: str, *others: str) -> dict[str, Token]:
    return dict.fromkeys((text, *others), Token(kind, text))


_WORDS = {
    **_spelt("constant", "pi", "π"),
    **_spelt("constant", "e", "E", "ℯ"),  # noqa: RUF001
    **_spelt("function", "exp"),
    **_spelt("function", "log", "ln"),
    **_spelt("function", "log2"),
    **_spelt("function", "log10"),
    **_spelt("function", "abs", "Abs"),
    **_spelt("function", "sign", "sgn"),
    **_spelt("sqrt", "sqrt", "√"),
    **_spelt("cbrt", "cbrt", "∛"),
}
for _name in CIRCULAR:
    _WORDS |= _spelt("function", _name) | _spelt("function", f"a{_name}", f"arc{_name}")
    if _name.endswith("h"):
        _WORDS[f"ar{_name}"] = _WORDS[f"a{_name}"]
_WORDS["cosec"] = _WORDS["csc"]

_TOKENS = {
    **_WORDS,
    **{f"\\{word}": token for word, token in _WORDS.items() if word.isascii() and len(word) > 1},
    **{symbol: Token(symbol, symbol) for symbol in "+()[]{},_"},
    **_spelt("-", "-", "−", "–"),
    **_spelt("*", "*", "×", "·", "⋅", "\\cdot", "\\times"),
    **_spelt("/", "/", "÷", "\\div"),
    **_spelt("^", "^", "**"),
    **_spelt("|", "|", "\\vert"),
    **_spelt("open|", "\\left|", "\\lvert", "\\left\\lvert", "\\left\\vert", "\\bigl|"),
    **_spelt("close|", "\\right|", "\\rvert", "\\right\\rvert", "\\right\\vert", "\\bigr|"),
    **_spelt("frac", "\\frac", "\\dfrac", "\\tfrac", "\\cfrac"),
    "\\{": Token("{", "{"),
    "\\}": Token("}", "}"),
}
_SILENT = (
    r"[\s~$&]++|\\[,;:! \\]|\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle)(?![a-zA-Z])"
    r"|(?:sympy|sp|math|numpy|np)\."
)
_NUMBER = r"(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
_UPRIGHT = re.compile(r"\\(?:operatorname|mathrm|mathit|text|textrm)\s*+\{\s*+(\w++)\s*+\}")
_RAISED = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]++")
_LOWERED = str.maketrans("⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+-0123456789")
_VULGAR = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4", "⅕": "1/5", "⅙": "1/6"}
_SPELT_OUT = {ord(sign): f"\\frac{{{r[0]}}}{{{r[2]}}}" for sign, r in _VULGAR.items()}


def tokens(text: str, variables: tuple[str, ...]) -> Iterator[Token]:
    """The tokens of `text`. A run of letters splits into the longest names known: `xsinx`."""
    text = _UPRIGHT.sub(r" \1 ", text)
    if not text.isascii():
        text = _RAISED.sub(lambda run: f"^{{{run[0].translate(_LOWERED)}}}", text)
        text = text.translate(_SPELT_OUT)
    pattern, known = _lexicon(variables)
    for name, number, stray in pattern.findall(text):
        if name:
            yield known[name]
        elif number:
            yield Token("number", number)
        elif stray:
            raise Unreadable(f"{excerpt(stray)} has no meaning in this formula")


@lru_cache(maxsize=64)
def _lexicon(variables: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, Token]]:
    known = _TOKENS | {name: Token("variable", name) for name in variables}
    names = []
    for name in sorted(known, key=len, reverse=True):
        # `x2` may be a square or a product, and `log2x` is the logarithm of 2x.
        guard = "(?![0-9])" if name in variables else r"(?=\()" if name[-1].isdigit() else ""
        names.append(re.escape(name) + guard)
    pattern = rf"({'|'.join(names)})|({_NUMBER})|{_SILENT}|(\\?[A-Za-z]\w*+|.)"
    return re.compile(pattern, re.DOTALL), known
