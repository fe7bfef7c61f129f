"""Plain, LaTeX and Unicode notation, reduced to one set of tokens. Every scan is linear."""

import re
import unicodedata
from fractions import Fraction
from functools import lru_cache

from gym_core.errors import OverLimit, Unreadable

MAX_DIGITS = 4000  # below the point at which int() refuses, and where it is still quick
MAX_EXPONENT = 1000
CIRCULAR = [name + h for name in ("sin", "cos", "tan", "csc", "sec", "cot") for h in ("", "h")]

Token = tuple[str, str]
"""A kind and a text. The kind is `number`, `name`, `variable` (a name that the caller declared),
`word`, `function`, `relation`, or that of a symbol."""

_FUNCTIONS = {
    **{name: name for name in (*CIRCULAR, "exp", "log", "lg", "abs", "sign", "floor", "ceil")},
    **{name: name for name in ("min", "max", "gcd", "lcm")},
    **{prefix + name: f"a{name}" for name in CIRCULAR for prefix in ("a", "arc")},
    **{f"ar{name}": f"a{name}" for name in CIRCULAR if name.endswith("h")},
    **{"ln": "log", "cosec": "csc", "Abs": "abs", "sgn": "sign", "binomial": "binom"},
}
_GREEK = re.findall(
    r"\w+",
    """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
    tau phi chi psi omega ell hbar Gamma Delta Theta Lambda Sigma Phi Psi Omega""",
)
_SPELLINGS = {
    "*": r"* × · ⋅ ∗ \* \cdot \times \ast",
    "/": r"/ ÷ ⁄ \div",
    "-": "- − –",
    "^": "^ **",
    "_": r"_ \_",
    "pm": r"± \pm +/-",
    "mp": r"∓ \mp",
    "%": r"% \%",
    "|": r"| \vert",
    "open|": r"\lvert",
    "close|": r"\rvert",
    "such that": "\u2223 \\mid",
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
    "cbrt": r"∛ \cbrt cbrt",
    "sum": r"∑ \sum",
    "prod": r"∏ \prod",
    "mod": r"\bmod \mod mod",
    "infinity": r"∞ \infty inf oo infinity Infinity",
    "reals": r"ℝ \R",
    "empty": r"∅ \emptyset \varnothing",
    "union": r"∪ \cup",
    "without": r"∖ \setminus \backslash",
    "degree": r"° \degree",
    "overline": r"\overline \bar",
    "currency": r"\$ € £ ¥ ₹",
    **{symbol: symbol for symbol in ("+", "[", "]", "{", "}", "!", ":", "&", "\\\\")},
}
_NAMED_SIGNS = {
    (",", ","): ", ;",
    (",", "and"): r"and \land \wedge",
    (",", "or"): r"or \lor \vee",
    ("relation", "="): "= ==",
    ("relation", "≈"): r"≈ \approx",
    ("relation", "<"): r"< \lt",
    ("relation", ">"): r"> \gt",
    ("relation", "<="): r"<= ≤ ⩽ \le \leq \leqslant",
    ("relation", ">="): r">= ≥ ⩾ \ge \geq \geqslant",
    ("relation", "!="): r"!= ≠ \ne \neq",
    ("relation", "in"): r"∈ \in",
}
_KNOWN: dict[str, Token] = {
    **{each: (kind, each) for kind, alike in _SPELLINGS.items() for each in alike.split()},
    **{each: token for token, alike in _NAMED_SIGNS.items() for each in alike.split()},
    **{mark + f: ("function", name) for f, name in _FUNCTIONS.items() for mark in ("", "\\")},
    **{mark + name: ("name", name) for name in _GREEK for mark in ("\\", "\\var")},
    **{name: ("name", name) for name in _GREEK if len(name) > 2},  # `mu` is more often a product
    **{"pi": ("name", "pi"), "π": ("name", "pi"), "e": ("name", "e"), "ħ": ("name", "hbar")},
}

_TEXT = r"\\(?:text(?:bf|it|rm|tt|normal)?|mbox|hbox|mathrm|operatorname)\s*+"
_UPRIGHT = re.compile(rf"{_TEXT}\{{\s*+(\w++)\s*+\}}")
_SIZE = r"\\(?:left|right|middle|[bB]igg?[lrm]?)"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(?<=[0-9])(?:\{,\}|, ?\\! ?|\\,|[\u00a0\u2009\u202f])(?=[0-9]{3}(?![0-9]))": "",
        r"\^\s*+(?:\{\s*+\\circ\s*+\}|\\circ)": "°",
        r"\^\s*+(?:\{\s*+\\prime\s*+\}|\\prime)|\u2032": "'",
        r"\\([ij])math\b": r" \1",
        r"\\overline\s*+\{([A-Z]{2})\}": r" \1 ",  # a segment
        r"\\mathbb\s*+(?:\{R\}|R)": "ℝ",
        r"\\(?:left|[bB]igg?l)\s*+(?:\||\\vert\b)": r"\\lvert ",
        r"\\(?:right|[bB]igg?r)\s*+(?:\||\\vert\b)": r"\\rvert ",
        r"\\(?:math(?:bf|it|sf)|boldsymbol|bm)\s*+\{([^{}]*+)\}": r"{\1}",
        "[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]++": r"^{\g<0>}",
        "[₀-₉]++": r"_{\g<0>}",
    }.items()
]
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_LAYOUT = re.compile(
    rf"(\\[\\$])|\\[,;:! ]|\\q?quad|{_SIZE}\.|\\[()\[\]]|\\phantom\s*+(?:\{{[^{{}}]*+\}}|\S)"
    rf"|(?:{_SIZE}|\\(?:displaystyle|textstyle|limits|boxed|angle|mathbf|boldsymbol))(?![a-z])"
)
_MODULE = re.compile(r"\b(?:sympy|sp|math|numpy|np)\.(?=[A-Za-z])")
_NUMBER = (
    r"(?:(?<![0-9.^_])(?<![0-9],)(?<!log\()[1-9][0-9]{0,2}(?:,[0-9]{3})++(?!,?[0-9])|[0-9]++)"
    r"(?:\.[0-9]*+)?+(?:[eE][+-]?[0-9]++)?|\.[0-9]++(?:[eE][+-]?[0-9]++)?"
)
_SIGN = r"\\[A-Za-z]++|\\.|\*\*|[<>!=]=|\+/-"
_HEXADECIMAL = r"\b0[xX][0-9a-fA-F]++\b"
_ANY_NAMES = re.compile(
    rf"{_TEXT}\{{(?P<text>[^{{}}]*+)\}}"
    r"|\\begin\{(?P<matrix>[pbB]?matrix|smallmatrix|array)\}(?:\{[lcr |]++\})?"
    r"|(?P<close>\\end\{\w++\})"
    r"|\\(?P<mark>vec|overrightarrow|hat|widehat|tilde|d?dot|bar|overline|triangle|mathcal)"
    r"(?![a-z])\s*+"
    r"(?P<marked>\{\s*+\\?[A-Za-z]++\s*+\}|\\[A-Za-z]++|[A-Z]{3}|[A-Za-z])"
    rf"|{_HEXADECIMAL}|(?P<number>{_NUMBER})|(?P<primed>[A-Za-z]'{{1,3}}+(?![a-z]))"
    rf"|(?P<letters>[A-Za-z]++(?:['’][a-z]++)?)|{_SIGN}|(?P<newline>\n)|[^\s$~]"
)
_SAME_MARK = {"overrightarrow": "vec", "widehat": "hat", "overline": "bar"}
_CALLS = "|".join(sorted((*_FUNCTIONS, "sqrt", "pi"), key=len, reverse=True))
_FACTOR = re.compile(f"{_CALLS}|.")
_PRODUCT_OF_CALLS = re.compile(
    rf"(?!cost|sect|pi[abntuv]$)[a-z]?(?:(?:{_CALLS})[abnrtuvxyzA-Z]?[xyz]?)+"
)
_SHORT_WORDS = {"is", "it", "so", "to", "of", "if", "no", "we", "he", "on", "up", "in"}


def tokens(text: str, variables: tuple[str, ...] | None) -> list[Token]:
    """Split a text into tokens.

    With `variables`, a run of letters splits into the longest names known, as `xsinx` does.
    Without them, any letter is a variable, and a run of letters may be a word.
    """
    text = _without_layout(text)
    return _of_any_names(text) if variables is None else _of_declared_names(text, variables)


def decimal(word: str) -> Fraction:
    """Return the value of a decimal that is known to be well formed."""
    if len(word) > MAX_DIGITS:
        raise OverLimit(f"a number has more than {MAX_DIGITS:,} digits")
    if abs(int(word.lower().partition("e")[2] or 0)) > MAX_EXPONENT:
        raise OverLimit(f"a number has an exponent beyond {MAX_EXPONENT:,}")
    return Fraction(word)


def excerpt(text: str) -> str:
    """Return the start of `text`, quoted so that it is safe in a message."""
    return ascii(text if len(text) <= 30 else text[:30] + "...")


def _without_layout(text: str) -> str:
    if "\\" in text or "{," in text or not text.isascii():
        if "\\begin" not in text:  # a backslash that JSON has doubled once too often
            text = re.sub(r"\\\\(?=[a-z]{2})", r"\\", text)
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        text = _LAYOUT.sub(lambda mark: mark[1] or " ", text)
    text = text.replace("log2(", "log_2(").replace("log10(", "log_{10}(")
    if not text.isascii():
        text = _VULGAR.sub(_as_fraction, text)
        text = "".join(c if c in _KNOWN else unicodedata.normalize("NFKC", c) for c in text)
    return _MODULE.sub("", text).strip().removesuffix(".") if "." in text else text


def _as_fraction(sign: re.Match[str]) -> str:
    above, below = unicodedata.normalize("NFKC", sign[0]).split("⁄")
    return f"\\frac{{{above}}}{{{below}}}"


def _of_declared_names(text: str, variables: tuple[str, ...]) -> list[Token]:
    pattern, known = _lexicon(variables)
    found = []
    for number, written in pattern.findall(_UPRIGHT.sub(r" \1 ", text) if "\\" in text else text):
        if written in known:
            found.append(known[written])
        elif number:
            found.append(("number", number.replace(",", "")))
        elif written not in ("&", "\\\\"):  # these only align the lines of a formula
            raise _meaningless(written)
    return found


@lru_cache(maxsize=64)
def _lexicon(variables: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, Token]]:
    known = {
        text: token
        for text, token in _KNOWN.items()
        if token[0] not in ("name", "&", "\\\\") or token[1] in ("pi", "e")
    }
    known |= {"E": _KNOWN["e"]} | {name: ("variable", name) for name in variables}
    # `x2` may be a square or a product, and `log2x` is the logarithm of 2x.
    names = [
        re.escape(name) + "(?![0-9])" * (name in variables)
        for name in sorted(known, key=len, reverse=True)
        if name in variables or name[-1].isalpha()
    ]
    others = rf"{'|'.join(names)}|{_HEXADECIMAL}|[A-Za-z]\w*+|{_SIGN}|[^\s$~]"
    return re.compile(rf"(?!{_HEXADECIMAL})({_NUMBER})|([-()]|{others})"), known


def _of_any_names(text: str) -> list[Token]:
    found: list[Token] = []
    for match in _ANY_NAMES.finditer(text):
        written, kind = match[0], match.lastgroup
        if kind == "text":
            found += _of_text(match[kind])
        elif kind in ("matrix", "close", "number", "newline"):
            found.append((kind, written.replace(",", "")))
        elif kind == "marked":
            mark = _SAME_MARK.get(match["mark"], match["mark"])
            found.append(("name", f"{mark} {match[kind].strip('{ }')}"))
        elif kind == "primed":
            found.append(("name", written))
        elif kind == "letters":
            found += _of_letters(written, found, text[match.end() : match.end() + 1])
        elif written in _KNOWN:
            found.append(_KNOWN[written])
        elif written == "." and found and found[-1][0] == "word":  # an abbreviation's
            continue
        elif "GREEK" in (title := unicodedata.name(written[0], "")):
            name = title.split()[-1].lower().replace("lamda", "lambda")
            found.append(("name", name.title() if written.isupper() else name))
        else:
            raise _meaningless(written)
    return found


def _of_text(text: str) -> list[Token]:
    """Return the tokens within `\\text{}`, where every run of letters is a word."""
    if text.strip() in ("e", "i", *_FUNCTIONS.keys() - {"min", "sec"}):
        return [_KNOWN.get(text.strip(), ("name", "i"))]
    found: list[Token] = []
    for word, other in re.findall(r"([^\W\d_]++(?:['’][a-z]++)?)\.?|([\W\d_]++)", text):
        if word:
            found.append(_KNOWN[word] if word in ("and", "or") else ("word", word))
        else:
            found += [token for token in _of_any_names(other) if token[0] != "newline"]
    return found


def _of_letters(run: str, earlier: list[Token], following: str) -> list[Token]:
    """Return a word, or else a product of variables and functions, such as `xy` or `xsinx`."""
    before = [kind for kind, _ in earlier[-2:]]
    known = _KNOWN.get(run)
    if known and known[0] == ",":
        return [known]
    among_words = before[-1:] == ["word"] or before in (["word", "/"], ["word", "-"], ["word", "*"])
    if among_words or (before[-1:] == ["degree"] and run in "CFKNESW"):
        return [("word", run)]
    if known:
        return [known]
    if _is_word(run) or (before[-1:] == ["number"] and re.fullmatch("[A-Z]{2,}s", run)):  # `3 DVDs`
        return [("word", run)]
    factors = [_KNOWN.get(part, ("name", part)) for part in _FACTOR.findall(run)]
    if following.isdigit() and factors[-1][0] == "name":  # a square, a product, or a code
        raise _meaningless(run + following)
    return factors


def _is_word(run: str) -> bool:
    if len(run) < 3 or not run.isalpha():
        return run[0].lower() + run[1:] in _SHORT_WORDS or not run.isalpha()
    if _PRODUCT_OF_CALLS.fullmatch(run[:24]) or run in "abcdefgh" or run in "uvwxyz":
        return False
    if run.isupper():  # the corners of a shape are in order, and a shouted word's letters are not
        return len(run) > 3 and list(run) != sorted(run)
    vowels = "aeiou" if "x" in run or "z" in run else "aeiouy"
    return not set(vowels).isdisjoint(run.lower())


def _meaningless(written: str) -> Unreadable:
    return Unreadable(f"{excerpt(written)} has no meaning in this formula")
