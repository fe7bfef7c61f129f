"""Units of measure, by their names in Pint's tables. Units are told apart and never converted."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

_CURRENCIES = {
    spelling: names[0]
    for line in ("dollar usd \\$ buck", "euro eur €", "pound gbp £", "yen jpy ¥", "rupee inr rs ₹")
    for names in [line.split()]
    for spelling in names
}
_NOT_IN_PINT = {
    "gm": "gram",
    "kmph": "kph",
    "centigrade": "celsius",
}
_POWERS_BEFORE = {"square": 2, "sq": 2, "cubic": 3, "cu": 3}
_POWERS_AFTER = {"squared": 2, "cubed": 3}
_RATES = {"mile_per_hour": ("mile", "hour"), "kilometer_per_hour": ("kilometer", "hour")}
_ENGLISH = {"a", "an", "are", "as", "at", "am", "us", "pm"}  # Pint reads each as a symbol
_METRIC = re.compile(r"[kcmμnMG]?(?:m|g|s|l|L|N|J|W|V|A|Hz|Pa|mol|eV|Wh|cal|Ω)|[kKMGT]B")


@cache
def _registry() -> Any:
    import pint  # with its tables it takes half a second, which bare numbers never pay

    return pint.UnitRegistry()


@lru_cache(maxsize=4096)
def name_of(word: str) -> str | None:
    """Return the one name of the unit that a word spells, if it spells any."""
    lower = word.lower()
    if currency := currency_of(word):
        return currency
    if (lower in _ENGLISH and word != "A") or len(word) > 30 or not word.replace("_", "").isalpha():
        return None
    if lower.removesuffix("s") == "unit":
        return "unit"
    for spelling in (word, _NOT_IN_PINT.get(lower.removesuffix("s"), lower)):
        if found := _registry().parse_unit_name(spelling):
            prefix, name, _ = min(found, key=lambda parts: len(parts[0]))
            return str(prefix + name)
    return None


def currency_of(word: str) -> str | None:
    return _CURRENCIES.get(word.lower()) or _CURRENCIES.get(word.lower().removesuffix("s"))


def is_symbol(letters: str) -> bool:
    """Say whether letters are a unit's usual symbol, as `km` and `lbs` are and `ab` is not."""
    lower = letters.lower()
    if _METRIC.fullmatch(letters) or letters == "h":
        return True
    if len(letters) == 1 or lower in _ENGLISH:
        return False
    if _METRIC.fullmatch(lower.removesuffix("s")) or lower in (
        "sq",
        "cu",
        "gm",
        "kmph",
        "usd",
        "pct",
    ):
        return True
    parses = (_registry().parse_unit_name(spelling) for spelling in {letters, lower})
    return any(not prefix for found in parses for prefix, _, _ in found)


def leading(words: Sequence[str]) -> tuple[str, Sequence[str]]:
    """Return the unit that words start with, as in `square feet of floor`, and the words left."""
    powers = Counter[str]()
    sign, power, last, used = 1, 1, "", 0
    for place, word in enumerate(words):
        lower = word.lower()
        if place < used:
            continue
        joined = "_".join(words[place : place + 2]).lower()
        if lower in _POWERS_BEFORE:
            power = _POWERS_BEFORE[lower]
        elif lower in ("/", "per") or (last and word in ("a", "an", "each", "every")):
            sign = -1
        elif last and (lower in _POWERS_AFTER or re.fullmatch(r"\^-?[0-9]{1,2}", word)):
            powers[last] += sign * ((_POWERS_AFTER.get(lower) or int(word[1:])) - 1)
            used = place + 1
        elif lower == "in" and "".join(words[place + 1 : place + 2]).isalpha():  # as in `in all`
            break
        elif name := (in_two := joined != lower and name_of(joined)) or name_of(word):
            above, below = _RATES.get(name, (name, ""))
            powers[last := above] += sign * power
            powers[below] -= bool(below)
            power, used = 1, place + 1 + bool(in_two)  # as `light years` is
        else:
            break
    return " ".join(f"{name}^{n}" for name, n in sorted(powers.items()) if n), words[used:]
