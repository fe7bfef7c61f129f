"""From tokens to a tree, by recursive descent with no backtracking, to a bounded depth.

items    = relation {"," relation}
relation = sets {("=" | "<" | "in" | ...) sets}
sets     = ratio {("union" | "without") ratio}
ratio    = quantity {":" quantity}
quantity = sum ["%"] {word}
sum      = product {("+" | "-" | "pm") product}
product  = signed {["*" | "/" | "mod"] signed}
signed   = {"+" | "-" | "pm"} atom {"!" | "degree"} ["^" signed]
"""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

from gym_core import OverLimit, Unreadable
from gym_core_data.maths import units
from gym_core_data.maths.tokens import Token

MAX_DEPTH = 40  # a level takes at most twelve of Python's 1,000 frames
MAX_EXPONENT = 10_000
_PAIRS = {"|": ("|", "abs"), "floor(": ("floor)", "floor"), "ceil(": ("ceil)", "ceil")}
_FACTORS = {"number", "name", "function", "frac", "binom", "sqrt", "cbrt", "sum", "prod"}
_FACTORS |= {"(", "[", "{", "matrix", *_PAIRS}


class Node(NamedTuple):
    kind: str
    parts: tuple["Node", ...] = ()
    note: Any = None
    """A number's value, a name, a tuple's brackets, a chain's relations, or a unit."""
    places: int = 0
    """A number's decimal places, as it was written."""


def number(value: int | Fraction, places: int = 0) -> Node:
    return Node("number", (), Fraction(value), places)


def parsed(source: Iterable[Token]) -> Node:
    parser = _Parser(source)
    items = parser.items("end")
    return items[0] if len(items) == 1 else Node("list", items)


class _Parser:
    def __init__(self, source: Iterable[Token]) -> None:
        self.rest = [Token("end", ""), *reversed(list(_without_line_breaks(list(source))))]
        self.closers: list[str] = []

    @property
    def next(self) -> str:
        return self.rest[-1].kind

    def take(self, *kinds: str) -> Token | None:
        return self.rest.pop() if self.next in kinds else None

    def misplaced(self) -> Unreadable:
        if self.next == "end":
            return Unreadable("the formula is unfinished")
        return Unreadable(f"{self.rest[-1].text[:40]!r} is out of place in the formula")

    def descend(self, closer: str = "") -> None:
        self.closers.append(closer)
        if len(self.closers) > MAX_DEPTH:
            raise OverLimit(f"the formula is nested more than {MAX_DEPTH} deep")

    def items(self, *closers: str) -> tuple[Node, ...]:
        """Up to one of the closers, which `closed` then holds."""
        self.descend(closers[0])
        found = [self.relation()]
        while self.take(","):
            self.take(",")  # as in `1, 2, and 3`
            found.append(self.relation())
        if not (closer := self.take(*closers)):
            raise self.misplaced()
        self.closed = closer.kind
        self.closers.pop()
        return tuple(found)

    def relation(self) -> Node:
        sides, signs = [self.sets()], []
        while sign := self.take("relation"):
            signs.append(sign.text)
            sides.append(self.sets())
        return Node("relation", tuple(sides), tuple(signs)) if signs else sides[0]

    def sets(self) -> Node:
        parts = [self.ratio()]
        while sign := self.take("union", "without"):
            if sign.kind == "without":
                if parts[0].kind == "without":
                    raise self.misplaced()
                parts = [Node("without", (_joined("union", parts), self.ratio()))]
            else:
                parts.append(self.ratio())
        return _joined("union", parts)

    def ratio(self) -> Node:
        parts = [self.quantity()]
        while self.take(":"):
            parts.append(self.quantity())
        return _joined("ratio", parts)

    def quantity(self) -> Node:
        value = self.sum()
        if (sign := self.take("over", "choose")) is not None:
            both = (value, self.sum())
            return _divided(*both) if sign.kind == "over" else Node("function", both, "binom")
        if self.next == "word" and (scale := units.SCALES.get(self.rest[-1].text.lower())):
            value = Node("*", (value, number(scale)), self.rest.pop().text)
        if self.next == "%" or self.rest[-1].text.lower() in units.PERCENT:
            value = Node("%", (value,), self.rest.pop().kind)
        words: list[str] = []
        while self.next == "word" or (words and self.next in ("/", "^")):
            if self.take("^"):
                words.append(str(self.piece().note))
            else:
                words.append(self.rest.pop().text)
                words += [self.rest.pop().text] if words[-1] == "/" and self.next == "name" else []
        return Node("unit", (value,), units.unit_of(words)) if words else value

    def sum(self) -> Node:
        terms = [self.product()]
        while self.next in ("+", "-", "pm", "mp"):
            sign = self.rest.pop().kind
            terms.append(_signed(sign, self.product()))
        return _joined("+", terms)

    def product(self) -> Node:
        factors = [self.signed()]
        while (sign := self.take("*", "/", "mod")) or self.factor_follows():
            if not sign and self.next == "number" and factors[-1].kind == "number":
                raise self.misplaced()
            factor = self.signed()
            if sign and sign.kind == "mod":
                if factors[0].note == "mod":  # a chain of them would nest without bound
                    raise self.misplaced()
                factors = [Node("function", (_joined("*", factors), factor), "mod")]
            else:
                factors.append(_inverse(factor) if sign and sign.kind == "/" else factor)
        return _joined("*", factors)

    def factor_follows(self) -> bool:
        return self.next in _FACTORS and self.next != self.closers[-1]

    def signed(self) -> Node:
        self.descend(self.closers[-1])
        if sign := self.take("+", "-", "pm", "mp"):
            value = _signed(sign.kind, self.signed())
        else:
            value = self.atom()
            if self.take("!"):
                value = Node("function", (value,), "fac2" if self.take("!") else "factorial")
            if self.take("degree"):
                value = Node("degree", (value,))
                self.rest[-1:] = [] if self.rest[-1].text in ("C", "F") else self.rest[-1:]
            if self.take("^"):
                value = Node("^", (value, self.signed()))
        self.closers.pop()
        return value

    def atom(self) -> Node:
        if self.next not in _FACTORS | {"set{", "infinity", "reals", "empty"}:
            raise self.misplaced()
        kind, text = self.rest.pop()
        match kind:
            case "number":
                return self.numeral(text)
            case "name":
                return self.name(text)
            case "function":
                return self.call(text)
            case "frac":
                return _divided(self.piece(), self.piece())
            case "binom":
                return Node("function", (self.piece(), self.piece()), "binom")
            case "sqrt" | "cbrt":
                index = self.one("]") if self.take("[") else number(2 if kind == "sqrt" else 3)
                return Node("function", (self.piece(whole=True), index), "root")
            case "sum" | "prod":
                return self.series(kind)
            case "matrix":
                return self.matrix()
            case "(" | "[":
                items = self.items(")", "]")
                brackets = kind + self.closed
                grouping = len(items) == 1 and brackets in ("()", "[]")
                return items[0] if grouping else _bracketed(items, brackets)
            case "{" | "set{":
                closer = kind.replace("{", "}")
                items = () if self.take(closer) else self.items(closer)
                return items[0] if len(items) == 1 and kind == "{" else Node("set", items)
            case "infinity":
                return Node("infinity")
            case "reals":
                return Node("tuple", (_signed("-", Node("infinity")), Node("infinity")), "()")
            case "empty":
                return Node("set")
        closer, function = _PAIRS[kind]
        return Node("function", (self.one(closer),), function)

    def one(self, closer: str) -> Node:
        first, *others = self.items(closer)
        if others:
            raise Unreadable("a list stands where one value should")
        return first

    def piece(self, *, whole: bool = False) -> Node:
        """An argument in LaTeX's way, where a bare digit stands alone: `\\frac12`."""
        kind, text = self.rest[-1]
        if kind == "number" and text.isdigit():
            text, left = (text, "") if whole else (text[0], text[1:])
            self.rest[-1:] = [Token(kind, left)] if left else []
            return _decimal(text)
        self.descend(self.closers[-1])
        value = self.atom()
        self.closers.pop()
        return value

    def numeral(self, text: str) -> Node:
        """With what follows it, in `204_5`, `0.1\\overline{6}`, `2\\frac{1}{2}` and `2 1/2`."""
        value = _decimal(text.rstrip("."))
        if self.take("_"):
            return Node("unit", (value,), f"base {self.piece(whole=True).note}")
        ahead = [kind if kind != "number" else text for kind, text in self.rest[:-8:-1]]
        if ahead[:2] == ["overline", "{"] and ahead[2].isdigit() and ahead[3] == "}":
            del self.rest[-4:]
            repeated = _decimal(ahead[2]).note / (10 ** len(ahead[2]) - 1)
            return number(value.note + repeated / 10**value.places)
        shape = ["n" if each.isdigit() else each for each in ahead]
        for form, above, below in (
            (["frac", "{", "n", "}", "{", "n", "}"], 2, 5),
            (["n", "/", "n"], 0, 2),
        ):
            if text.isdigit() and shape[: len(form)] == form:
                top, bottom = (_decimal(ahead[place]).note for place in (above, below))
                if top < bottom:
                    del self.rest[-len(form) :]
                    return number(value.note + top / bottom)
        return value

    def name(self, text: str) -> Node:
        """A variable; or an unknown function, such as `f(x)` or `a_n`."""
        indices: tuple[Node, ...] = ()
        if self.take("_"):
            if [kind for kind, _ in self.rest[-3:]] in (
                ["}", k, "{"] for k in ("function", "word")
            ):
                text += f"_{self.rest[-2].text}"  # as in `m_{\\max}`
                del self.rest[-3:]
            else:
                indices = (self.piece(whole=True),)
        if self.next == "(" and (text in "fgh" or self.is_defined()):
            self.rest.pop()
            return Node("unknown", (*indices, *self.items(")")), text)
        return Node("unknown", indices, f"{text}_") if indices else Node("name", (), text)

    def is_defined(self) -> bool:
        """`W(n) =` names a function, where `n(n+1)` is a product."""
        ahead = [token.text if token.kind == "relation" else token.kind for token in self.rest[-4:]]
        return ahead in (["=", ")", "name", "("], ["=", ")", "number", "("])

    def call(self, name: str) -> Node:
        base = self.piece(whole=True) if name == "log" and self.take("_") else None
        power = self.piece(whole=True) if self.take("^") else None
        if power == number(-1) and name[:3] in ("sin", "cos", "tan", "csc", "sec", "cot"):
            name, power = f"a{name}", None
        if opened := self.take("(", "set{"):
            arguments = self.items(")" if opened.kind == "(" else "set}")
        else:
            factors = [self.signed()]
            while self.next in ("name", "frac"):
                factors.append(self.signed())
            arguments = (_joined("*", factors),)
        value = Node("function", (*arguments, *([base] if base else [])), name)
        return Node("^", (value, power)) if power else value

    def series(self, kind: str) -> Node:
        start = self.piece() if self.take("_") else number(0)
        if start.note != ("=",) or start.parts[0].kind != "name" or not self.take("^"):
            raise Unreadable("a sum or a product needs both of its ends")
        return Node(kind, (start.parts[1], self.piece(), self.product()), start.parts[0].note)

    def matrix(self) -> Node:
        rows: list[list[Node]] = [[]]
        while not self.take("close"):
            rows[-1].append(self.cell())
            if self.closed == "close":
                break
            rows += [[]] * (self.closed != "&")
        rows = [row for row in rows if row]
        if len(set(map(len, rows))) != 1:
            raise Unreadable("a matrix's rows differ in length")
        return Node("matrix", tuple(cell for row in rows for cell in row), len(rows[0]))

    def cell(self) -> Node:
        first, *others = self.items("&", "\\\\", "close")
        if others:
            raise Unreadable("a list stands where one value should")
        return first


def _without_line_breaks(source: list[Token]) -> Iterable[Token]:
    """Between two whole values, a line break parts them. Anywhere else it is layout."""
    ends, starts = {"number", "name", "word", ")", "]", "}", "%"}, _FACTORS - {"{", "matrix"}
    for before, token, after in zip([None, *source], source, [*source[1:], None], strict=False):
        if token.kind != "newline":
            yield token
        elif before and before.kind in ends and after and after.kind in {*starts, "-", "newline"}:
            yield Token(",", "\n")


def _decimal(text: str) -> Node:
    digits, _, exponent = text.lower().partition("e")
    if len(exponent) > 6 or abs(int(exponent or 0)) > MAX_EXPONENT:
        raise OverLimit(f"an exponent is beyond {MAX_EXPONENT:,}")
    places = len(digits.partition(".")[2])
    return number(Fraction(text), max(0, places - int(exponent or 0)) if places else 0)


def _bracketed(items: tuple[Node, ...], brackets: str) -> Node:
    """`[[1, 2], [3, 4]]` is a matrix."""
    shapes = {(item.kind, item.note, len(item.parts)) for item in items}
    if brackets == "[]" and shapes == {("tuple", "[]", width := len(items[0].parts))}:
        return Node("matrix", tuple(cell for row in items for cell in row.parts), width)
    return Node("tuple", items, brackets)


def _joined(kind: str, parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Node(kind, tuple(parts))


def _signed(sign: str, value: Node) -> Node:
    if sign == "-" and value.kind == "number":
        return value._replace(note=-value.note)
    return value if sign == "+" else Node(sign, (value,))


def _inverse(value: Node) -> Node:
    return Node("inverse", (value,))


def _divided(above: Node, below: Node) -> Node:
    return Node("*", (above, _inverse(below)))
