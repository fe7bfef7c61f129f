"""The grammar of mathematics: recursive descent with no backtracking, to a bounded depth.

items    = quantity {("," | "=" | "<" | "union" | ":" | ...) quantity}
quantity = sum ["%"] {word}
sum      = product {("+" | "-" | "pm") product}
product  = signed {["*" | "/" | "mod"] signed}
signed   = {"+" | "-" | "pm"} atom {"!" | "degree"} ["^" signed]
atom     = number | name | call | bracket items bracket | frac piece piece | root | series | matrix
call     = function ["_" piece] ["^" piece] (atom | signed {signed})

Every reader of formulas, in the environments and in the graders, starts from this tree.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse.notation import CIRCULAR, MAX_EXPONENT, Token, decimal, excerpt, tokens

MAX_CHARS = 10_000
MAX_DEPTH = 64  # a level takes at most seven of Python's 1,000 frames

_PAIRS = {
    "|": ("|", "abs"),
    "open|": ("close|", "abs"),
    "floor(": ("floor)", "floor"),
    "ceil(": ("ceil)", "ceil"),
}
_GROUPS = {"(", "[", "{", "set{", *_PAIRS}
_FACTORS = {"number", "name", "variable", "function", "frac", "binom", "sqrt", "cbrt", "sum"}
_FACTORS |= {"prod", "matrix", "read", *_GROUPS}
_SIGNS = {"+", "-", "pm", "mp"}
_LOOSEST_FIRST = ((",",), ("relation",), ("union", "without"), (":",))
_LOOSE = {kind for kinds in _LOOSEST_FIRST for kind in kinds}
_AFTER_SUM = {"over", "choose", "%", "word", "(", "/", "currency"}
_CONSTANTS = ("pi", "e")


class Node(NamedTuple):
    """A part of the tree that `parse.tree` reads."""

    kind: str
    parts: tuple["Node", ...] = ()
    note: Any = None
    """A number's value, a name, a tuple's brackets, a chain's relations, or a value's words."""
    places: int = 0
    """A number's decimal places, as it was written."""

    def as_number(self) -> Fraction | None:
        """Return the value of a numeral, a fraction of two, or `a × 10^n`, and else None."""
        match self:
            case Node("number" | "mixed", _, value):
                return Fraction(value)
            case Node("^", (Node("number", _, 10), Node("number", _, int(n)))):
                return Fraction(10) ** n if abs(n) <= MAX_EXPONENT else None
            case Node("-", (inner,)) if (
                inner.kind != "-" and (value := inner.as_number()) is not None
            ):
                return -value if value >= 0 or inner.kind == "*" else None
            case Node(
                "*", (Node("number", _, above), Node("inverse", (Node("number", _, below),)))
            ):
                return Fraction(above, below) if below else None
            case Node("*", (Node("number", _, digits), Node("^") as power)):
                return (scale := power.as_number()) and digits * scale
        return None


def tree(text: str, variables: Iterable[str] | None = None, *, depth: int = MAX_DEPTH) -> Node:
    """Read mathematics into a tree that is nested at most `depth` deep.

    Without `variables`, any letter is one, and words may follow a value.
    """
    if len(text) > MAX_CHARS:
        raise OverLimit(f"the formula is longer than {MAX_CHARS:,} characters")
    names = None if variables is None else tuple(variables)
    return parsed(tokens(text, names), min(depth, MAX_DEPTH))


def parsed(source: list[Token], depth: int) -> Node:
    if ("newline", "\n") in source:
        source = list(_without_line_breaks(source))
    if source and source[0] in (("relation", "="), ("relation", "≈")):
        source = source[1:]
    return _Parser(source, depth).items("end")


class _Parser:
    def __init__(self, source: list[Token], depth: int) -> None:
        self.rest: list[tuple[str, Any]] = [("end", ""), ("end", ""), *reversed(source)]
        self.depth = depth
        self.closers: list[str] = []
        self.closed = ""
        self.currencies: list[str] = []
        self.variables_read = 0

    def take(self, kind: str) -> bool:
        if found := self.rest[-1][0] == kind:
            self.rest.pop()
        return found

    def ahead(self, count: int) -> list[str]:
        return [kind for kind, _ in self.rest[: -count - 1 : -1]]

    def misplaced(self) -> Unreadable:
        kind, text = self.rest[-1]
        if kind == "end":
            return Unreadable("the formula is unfinished")
        return Unreadable(f"{excerpt(str(text))} is out of place in the formula")

    def descend(self, closer: str | None = None) -> None:
        if len(self.closers) > self.depth:
            raise OverLimit(f"the formula is nested more than {self.depth} deep")
        self.closers.append(closer or self.closers[-1])

    def items(self, *closers: str) -> Node:
        """Read up to one of the closers, which `closed` then holds. Several make a `list`."""
        self.descend(closers[0])
        rest, outer = self.rest, self.currencies
        operands, signs = [], []
        while True:
            self.currencies = []
            value = self.sum()
            more = rest[-1][0] in _AFTER_SUM or self.currencies
            operands.append(self.quantity(value) if more else value)
            if rest[-1][0] not in _LOOSE:
                break
            signs.append(rest.pop())
            if signs[-1][0] == rest[-1][0] == ",":  # as in `1, 2, and 3`
                signs[-1] = rest.pop()
        if rest[-1][0] not in closers:
            raise self.misplaced()
        self.closed, self.currencies = rest.pop()[0], outer
        self.closers.pop()
        return _grouped(operands, signs, 0) if signs else operands[0]

    def one(self, *closers: str) -> Node:
        if (found := self.items(*closers)).kind == "list":
            raise Unreadable("a list stands where one value should")
        return found

    def quantity(self, value: Node) -> Node:
        if self.take("over"):
            value = _divided(value, self.sum())
        elif self.take("choose"):
            value = Node("function", (value, self.sum()), "binom")
        if self.take("%"):
            value = Node("%", (value,))
        words = (*self.words(), *self.currencies)
        return Node("unit", (value,), words) if words else value

    def words_follow(self) -> bool:
        kind = self.rest[-1][0]
        return kind == "word" or (kind in ("(", "/") and self.rest[-2][0] == "word")

    def words(self) -> Iterator[str]:
        """Read what follows a value, as in `12 cm^2`, `5 dollars/hour` and `23 (pins)`."""
        if self.rest[-1][0] == "currency":
            yield self.rest.pop()[1]
        opened, started = False, self.words_follow()
        while started:
            kind = self.rest[-1][0]
            if self.take("^"):
                if (power := self.script()).kind != "number":
                    raise Unreadable("a unit's power is not a number")
                yield f"^{power.note}"
            elif kind in ("*", "-") and self.rest[-2][0] == "word":
                self.rest.pop()
            elif kind in ("word", "/", ")" if opened else "("):
                opened ^= kind in "()"
                yield self.rest.pop()[1]
            elif opened:
                raise self.misplaced()
            else:
                return

    def sum(self) -> Node:
        first, rest = self.product(), self.rest
        if rest[-1][0] not in _SIGNS:
            return first
        terms = [first]
        while rest[-1][0] in _SIGNS:
            terms.append(_signed(rest.pop()[0], self.product()))
        return Node("+", tuple(terms))

    def product(self) -> Node:
        factors, rest = [self.signed()], self.rest
        while True:
            kind = rest[-1][0]
            if kind == "*" or (kind == "/" and rest[-2][0] != "word"):
                rest.pop()
                factors.append(self.signed() if kind == "*" else Node("inverse", (self.signed(),)))
            elif kind in _FACTORS and self.factor_follows():
                factors.append(factor := self.signed())
                beside_number = kind == "number" and factors[-2].kind in ("number", "mixed")
                if beside_number or (kind == "{" and factor.kind == "number"):
                    raise Unreadable("two numbers stand side by side")
            elif kind == "mod" and factors[0].note != "mod":  # a chain would nest without bound
                rest.pop()
                factors = [Node("function", (_joined("*", factors), self.signed()), "mod")]
            else:
                return factors[0] if len(factors) == 1 else Node("*", tuple(factors))

    def factor_follows(self) -> bool:
        kind = self.rest[-1][0]
        return kind in _FACTORS and kind != self.closers[-1] and not self.words_follow()

    def signed(self, *, raised: bool = False) -> Node:
        rest, sign = self.rest, "+"
        if rest[-1][0] in _SIGNS:
            sign = rest.pop()[0]
        if rest[-1][0] == "currency":
            self.currencies.append(rest.pop()[1])
        if rest[-1][0] in _SIGNS:
            self.descend()
            value = self.signed(raised=raised)
            self.closers.pop()
            return _signed(sign, value)
        value = self.numeral(raised) if rest[-1][0] == "number" else self.atom()
        if rest[-1][0] in ("!", "degree", "^"):
            if self.take("!"):
                value = Node("function", (value,), "fac2" if self.take("!") else "factorial")
            if self.take("degree"):
                value = Node("degree", (value,))
            if self.take("^"):
                self.descend()
                value = Node("^", (value, self.signed(raised=True)))
                self.closers.pop()
        return value if sign == "+" else _signed(sign, value)

    def atom(self) -> Node:
        kind, text = self.rest.pop()
        match kind:
            case "(" | "[":
                inner = self.items(")", "]")
                brackets = kind + self.closed
                grouping = inner.kind != "list" and brackets in ("()", "[]")
                return inner if grouping else _bracketed(_listed(inner), brackets)
            case "variable":
                self.variables_read += 1
                return Node("name", (), text)
            case "name":
                return self.name(text)
            case "word" if len(text) == 1:
                return self.name(text)
            case "read":
                return text  # type: ignore[no-any-return]
            case "function":
                return self.call(text)
            case "frac":
                return _divided(self.piece(), self.piece())
            case "binom":
                return Node("function", (self.piece(), self.piece()), "binom")
            case "sqrt" | "cbrt":
                index = self.one("]") if self.take("[") else _number(2 if kind == "sqrt" else 3)
                return Node("function", (self.piece(whole=True), index), "root")
            case "sum" | "prod":
                return self.series(kind)
            case "matrix":
                return self.matrix()
            case "{" | "set{":
                closer = kind.replace("{", "}")
                if self.take(closer):
                    return Node("set")
                if self.takes_bound_variable():
                    return Node("such that", (self.items(closer),))
                inner = self.items(closer)
                return (
                    inner if kind == "{" and inner.kind != "list" else Node("set", _listed(inner))
                )
            case "infinity":
                return Node("infinity")
            case "reals":
                return Node("tuple", (Node("-", (Node("infinity"),)), Node("infinity")), "()")
            case "empty":
                return Node("set")
            case _ if kind in _PAIRS:
                closer, function = _PAIRS[kind]
                return Node("function", (self.one(closer),), function)
        self.rest.append((kind, text))
        raise self.misplaced()

    def takes_bound_variable(self) -> bool:
        """Read the start of `{x | …}` or `{x ∈ ℝ : …}`, if that is what follows."""
        if self.rest[-1][0] != "name":
            return False
        ahead = self.ahead(4)
        length = 4 if ahead[1:3] == ["relation", "reals"] else 2
        if ahead[length - 1] not in ("such that", "|", "open|", ":"):
            return False
        inside = self.rest[: -length - 1 : -1][0] in self.rest[-length - 12 : -length]
        del self.rest[len(self.rest) - length * inside :]
        return inside

    def piece(self, *, whole: bool = False) -> Node:
        """Read an argument in LaTeX's way, where a bare digit stands alone: `\\frac12`."""
        kind, text = self.rest[-1]
        if kind == "number":
            text, left = (text[0], text[1:]) if text.isdigit() and not whole else (text, "")
            self.rest[-1:] = [(kind, left)] if left else []
            return _decimal(text)
        self.descend()
        value = self.atom()
        self.closers.pop()
        return value

    def script(self) -> Node:
        return _signed("-" if self.take("-") else "+", self.piece(whole=True))

    def numeral(self, raised: bool) -> Node:
        """Read a number with what belongs to it: `204_5`, `0.1\\overline{6}` or `2\\frac12`."""
        text = self.rest.pop()[1]
        value, kind = _decimal(text), self.rest[-1][0]
        if kind not in ("_", "overline", "frac", "number"):
            return value
        if self.take("_"):
            if (base := self.piece(whole=True)).kind != "number":
                raise Unreadable("a numeral's base is not a number")
            return Node("base", (value,), base.note)
        if kind == "overline" and "." in text:
            self.rest.pop()
            braced = self.take("{")
            if self.rest[-1][0] != "number" or not (digits := self.rest.pop()[1]).isdigit():
                raise Unreadable("only digits can repeat")
            if braced and not self.take("}"):
                raise self.misplaced()
            return _number(
                value.note + decimal(digits) / (10 ** len(digits) - 1) / 10**value.places
            )
        whole = text.isdigit() and not raised
        if kind == "frac" and whole:
            fraction = self.atom()
        elif whole and self.ahead(3) == ["number", "/", "number"]:
            above, _, below = (self.rest.pop()[1] for _ in range(3))
            fraction = _divided(_decimal(above), _decimal(below))
        elif kind == "frac":
            return value
        else:
            raise self.misplaced()
        part = fraction.as_number()
        if part and 0 < part < 1 and fraction.parts[1].kind == "inverse":
            return Node("mixed", (value, fraction), value.note + part)
        if kind == "number":
            raise Unreadable("two numbers stand side by side")
        self.rest.append(("read", fraction))
        return value

    def name(self, text: str) -> Node:
        """Read a variable, or an unknown function such as `f(x)` or `a_n`."""
        self.variables_read += text not in _CONSTANTS
        indices: tuple[Node, ...] = ()
        if self.take("_"):
            if self.ahead(3) in (["{", "function", "}"], ["{", "word", "}"]):
                text += f"_{self.rest[-2][1]}"  # as in `m_{\\max}`
                del self.rest[-3:]
            else:
                indices = (self.piece(whole=True),)
        if self.rest[-1][0] == "(" and (
            text in ("f", "g", "h") or "'" in text or self.is_defined()
        ):
            self.rest.pop()
            return Node("unknown", (*indices, *_listed(self.items(")"))), text)
        return Node("unknown", indices, f"{text}_") if indices else Node("name", (), text)

    def is_defined(self) -> bool:
        """Say whether a function is being defined, as in `W(n) =`. `n(n+1)` is a product."""
        simple = self.ahead(3) in (["(", "name", ")"], ["(", "number", ")"])
        return simple and self.rest[-4] == ("relation", "=")

    def call(self, name: str) -> Node:
        base = (self.script(),) if name == "log" and self.take("_") else ()
        power = self.script() if self.take("^") else None
        if power == _number(-1) and name in CIRCULAR:
            name, power = f"a{name}", None
        if opened := self.rest[-1][0] in ("(", "set{") and self.rest.pop()[0]:
            arguments = _listed(self.items(")" if opened == "(" else "set}"))
        elif self.rest[-1][0] in _GROUPS:
            arguments = (self.atom(),)
        else:
            arguments = (self.bare_argument(),)
        value = Node("function", (*arguments, *base), name)
        return Node("^", (value, power)) if power else value

    def bare_argument(self) -> Node:
        """Read constants and then variables: all of `sin 2x`, but `sin x` in `sin x e^x`."""
        self.descend()
        before, factors = self.variables_read, [self.signed()]
        while self.factor_follows() and (token := self.rest[-1])[0] != "function":
            is_variable = token[0] == "variable" or (
                token[0] == "name" and token[1] not in _CONSTANTS
            )
            if self.variables_read > before and not is_variable:
                break
            factors.append(self.signed())
        self.closers.pop()
        return _joined("*", factors)

    def series(self, kind: str) -> Node:
        start = self.piece() if self.take("_") else _number(0)
        if start.note != ("=",) or start.parts[0].kind != "name" or not self.take("^"):
            raise Unreadable("a sum or a product needs both of its ends")
        self.descend()
        parts = (start.parts[1], self.piece(), self.product())
        self.closers.pop()
        return Node(kind, parts, start.parts[0].note)

    def matrix(self) -> Node:
        rows: list[list[Node]] = [[]]
        while not self.take("close"):
            rows[-1].append(self.one("&", "\\\\", "close"))
            if self.closed == "close":
                break
            rows += [[]] * (self.closed != "&")
        rows = [row for row in rows if row]
        if len(set(map(len, rows))) != 1:
            raise Unreadable("a matrix's rows differ in length")
        return Node("matrix", tuple(cell for row in rows for cell in row), len(rows[0]))


def _grouped(operands: list[Node], signs: list[Token], level: int) -> Node:
    """Join operands by the signs between them, cutting at the loosest signs first."""
    if not signs:
        return operands[0]
    cuts = [place for place, (kind, _) in enumerate(signs) if kind in _LOOSEST_FIRST[level]]
    spans = zip([0, *(cut + 1 for cut in cuts)], [*cuts, len(signs)], strict=True)
    parts = tuple(_grouped(operands[a : b + 1], signs[a:b], level + 1) for a, b in spans)
    if not cuts:
        return parts[0]
    kinds, texts = zip(*(signs[cut] for cut in cuts), strict=True)
    if kinds[0] == ",":
        return Node("list", parts, next((word for word in ("or", "and") if word in texts), None))
    if kinds[0] == "relation":
        return Node("relation", parts, texts)
    if "without" not in kinds:
        return Node("ratio" if kinds[0] == ":" else "union", parts)
    if kinds.count("without") > 1:
        raise Unreadable("more than one set is taken away")
    last = kinds.index("without") + 1
    rest = Node("without", (_joined("union", list(parts[:last])), parts[last]))
    return _joined("union", [rest, *parts[last + 1 :]])


def _without_line_breaks(source: list[Token]) -> Iterator[Token]:
    """Between two whole values, a line break parts them. Anywhere else it is layout."""
    ends, starts = {"number", "name", "word", ")", "]", "}", "%"}, _FACTORS - {"{", "matrix"}
    for before, token, after in zip([None, *source], source, [*source[1:], None], strict=False):
        if token[0] != "newline":
            yield token
        elif before and before[0] in ends and after and after[0] in {*starts, "-", "newline"}:
            yield (",", ",")


def _number(value: int | Fraction, places: int = 0) -> Node:
    return Node("number", (), value, places)


def _decimal(text: str) -> Node:
    if len(text) < 20 and text.isdigit():
        return Node("number", (), int(text))
    value = decimal(text)
    digits, _, exponent = text.lower().partition("e")
    places = len(digits.partition(".")[2])
    places = max(0, places - int(exponent or 0)) if places else 0
    return _number(value.numerator if text.isdigit() else value, places)


def _listed(node: Node) -> tuple[Node, ...]:
    return node.parts if node.kind == "list" else (node,)


def _bracketed(items: tuple[Node, ...], brackets: str) -> Node:
    """Make a tuple or an interval, or of `[[1, 2], [3, 4]]` a matrix."""
    shapes = {(item.kind, item.note, len(item.parts)) for item in items}
    if brackets == "[]" and shapes == {("tuple", "[]", width := len(items[0].parts))}:
        return Node("matrix", tuple(cell for row in items for cell in row.parts), width)
    return Node("tuple", items, brackets)


def _joined(kind: str, parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Node(kind, tuple(parts))


def _signed(sign: str, value: Node) -> Node:
    if sign == "-" and value.kind == "number" and value.note > 0:
        return Node("number", (), -value.note, value.places)
    return value if sign == "+" else Node(sign, (value,))


def _divided(above: Node, below: Node) -> Node:
    return Node("*", (above, Node("inverse", (below,))))
