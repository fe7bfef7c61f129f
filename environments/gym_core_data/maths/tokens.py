"""Plain, LaTeX and Unicode notation, reduced to one set of tokens."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gym_core import Unreadable
from gym_core_data.maths import units


class Token(NamedTuple):
    kind: str
    """`number`, `name`, `word`, `function`, `relation`, `matrix`, `end`, or the symbol itself."""
    text: str


_CIRCULAR = [name + h for name in ("sin", "cos", "tan", "csc", "sec", "cot") for h in ("", "h")]
_FUNCTIONS = {
    **{name: name for name in (*_CIRCULAR, "exp", "log", "abs", "floor", "ceil", "min", "max")},
    **{prefix + name: f"a{name}" for name in _CIRCULAR for prefix in ("a", "arc")},
    **{"ln": "ln", "lg": "lg", "gcd": "gcd", "lcm": "lcm", "binomial": "binom"},
}
_GREEK = re.findall(
    r"\w+",
    """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
    tau phi chi psi omega ell Gamma Delta Theta Lambda Sigma Phi Omega""",
)
_ALIKE = {
    "*": r"* × · ⋅ ∗ \cdot \times \ast",
    "/": r"/ ÷ ⁄ \div",
    "-": "- − –",
    "^": "^ **",
    "pm": r"± \pm +/-",
    "mp": r"∓ \mp",
    "%": r"% \%",
    "|": r"| \vert \lvert \rvert",
    "(": r"( ⟨ \langle",
    ")": r") ⟩ \rangle",
    "set{": r"\{ \lbrace",
    "set}": r"\} \rbrace",
    "floor(": r"⌊ \lfloor",
    "floor)": r"⌋ \rfloor",
    "ceil(": r"⌈ \lceil",
    "ceil)": r"⌉ \rceil",
    "frac": r"\frac \dfrac \tfrac \cfrac",
    "binom": r"\binom \dbinom \tbinom",
    "choose": r"\choose",
    "over": r"\over",
    "sqrt": r"√ \sqrt sqrt",
    "cbrt": "∛ cbrt",
    "sum": r"∑ \sum",
    "prod": r"∏ \prod",
    "mod": r"\bmod \mod mod",
    "infinity": r"∞ \infty inf oo infinity",
    "reals": r"ℝ \R",
    "empty": r"∅ \emptyset \varnothing",
    "union": r"∪ \cup",
    "without": r"∖ \setminus \backslash",
    "degree": r"° \degree",
    "overline": r"\overline \bar",
    ",": r", ; \lor \land \vee \wedge and or",
    **{symbol: symbol for symbol in ("+", "[", "]", "{", "}", "_", "!", ":", "&", "\\\\")},
}
_RELATIONS = {
    "=": "= ==",
    "≈": r"≈ \approx",
    "<": r"< \lt",
    ">": r"> \gt",
    "<=": r"<= ≤ ⩽ \le \leq \leqslant",
    ">=": r">= ≥ ⩾ \ge \geq \geqslant",
    "!=": r"!= ≠ \ne \neq",
    "in": r"∈ \in",
}
_KNOWN = {
    **{each: Token(kind, each) for kind, alike in _ALIKE.items() for each in alike.split()},
    **{each: Token("relation", r) for r, alike in _RELATIONS.items() for each in alike.split()},
    **{mark + f: Token("function", name) for f, name in _FUNCTIONS.items() for mark in ("", "\\")},
    **{mark + name: Token("name", name) for name in _GREEK for mark in ("", "\\", "\\var")},
}
for _short in ("mu", "nu", "xi"):  # more often a product
    del _KNOWN[_short]
_JOINED = re.compile("|".join(sorted((*_FUNCTIONS, "sqrt", "pi"), key=len, reverse=True)) + "|.")

TEXT = r"\\(?:text(?:bf|it|rm|tt|normal)?|mbox|hbox|math(?:rm|bf|it|sf)|operatorname)\s*+"
_SILENT = re.compile(
    r"(\\\\)|\\[,;:! ]|\\q?quad|\\(?:left|right)\.|\\[()\[\]$]|[~$€£¥₹]|\\angle"
    r"|\\(?:left|right|[bB]igg?[lr]?|displaystyle|textstyle|limits|boxed|bm|boldsymbol)(?![a-z])"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(?<=[0-9])(?:\{,\}|,\\! ?|\\,|[\u00a0\u2009\u202f])(?=[0-9]{3}(?![0-9]))": "",
        r"\^\s*+(?:\{\s*+\\circ\s*+\}|\\circ)": "°",
        r"\\mathbb\s*+(?:\{R\}|R)": "ℝ",
        "[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]++": r"^{\g<0>}",
        "[₀-₉]++": r"_{\g<0>}",
        "[¼-¾⅐-⅞]": r" \g<0>",
        r"(?<=[0-9)])(or|and)(?=[A-Z(])": r" \1 ",
    }.items()
]
_TOKEN = re.compile(
    rf"{TEXT}\{{(?P<text>[^{{}}]*+)\}}"
    r"|\\begin\{(?P<matrix>[pbB]?matrix|smallmatrix|array)\}(?:\{[lcr |]++\})?"
    r"|(?P<close>\\end\{\w++\})"
    r"|(?P<number>(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)"
    r"|(?P<letters>[A-Za-z]++)|\\[A-Za-z]++|\\.|\*\*|[<>!=]=|\+/-|\n|\S"
)


def cleaned(text: str) -> str:
    """Without what only lays a formula out."""
    if "\\begin" not in text:  # a backslash that JSON has doubled once too often
        text = re.sub(r"\\\\(?=[a-z]{2})", r"\\", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if not text.isascii():
        text = "".join(c if c in _KNOWN else unicodedata.normalize("NFKC", c) for c in text)
    return _SILENT.sub(lambda mark: mark[1] or " ", text).strip().removesuffix(".").strip()


def tokens(text: str) -> Iterator[Token]:
    """Of cleaned text."""
    for found in _TOKEN.finditer(text):
        written, kind = found[0], found.lastgroup
        if kind == "text":
            yield from _of_text(found[kind])
        elif kind in ("matrix", "close", "number"):
            yield Token(kind, written)
        elif written in _KNOWN:
            after_number = text[: found.start()].rstrip()[-1:].isdigit()
            is_time = written in ("min", "sec") and after_number and not text[found.end() :].strip()
            yield Token("word", written) if is_time else _KNOWN[written]
        elif kind == "letters":
            yield from _of_letters(written, spaced=text[found.start() - 1] in " /")
        elif written == "\n":
            yield Token("newline", written)
        elif "GREEK" in (title := unicodedata.name(written[0], "")):
            name = title.split()[-1].lower().replace("lamda", "lambda")
            yield Token("name", name.title() if written.isupper() else name)
        else:
            raise Unreadable(f"{written[:40]!r} has no meaning in a formula")


def _of_text(text: str) -> Iterator[Token]:
    if text.strip() in ("e", "i", *_FUNCTIONS.keys() - {"min", "sec"}):
        yield _KNOWN.get(text.strip(), Token("name", text.strip()))
        return
    for part in re.findall(r"[^\W\d_]++|[^A-Za-z]++", text):
        if part in ("and", "or"):
            yield _KNOWN[part]
        else:
            yield from [Token("word", part)] if part.isalpha() else tokens(part.rstrip(". "))


def _of_letters(run: str, *, spaced: bool) -> Iterator[Token]:
    """A word, or else a product of variables and functions, such as `xy` or `xsinx`."""
    parts, lower = _JOINED.findall(run), run.lower()
    if lower in units.SHORT and (spaced or len(run) > 2 or lower in ("cm", "kg", "ft", "mm")):
        is_word = True
    elif len(parts) < len(run):
        is_word = not set("aeiou").isdisjoint(part for part in parts if len(part) == 1)
        is_word = (is_word and len(parts) > 2) or lower in ("cost", "costs", "tank", "logs", "pie")
    elif run.isupper() or run in "abcdefgh" or run in "uvwxyz":
        is_word = False
    else:
        is_word = len(run) > 2 and not set("aeiou").isdisjoint(lower)
    if is_word or run[0].lower() + run[1:] in ("is", "it", "so", "to", "of", "if", "no", "we"):
        yield Token("word", run)
    else:
        yield from (_KNOWN.get(part, Token("name", part)) for part in parts)
