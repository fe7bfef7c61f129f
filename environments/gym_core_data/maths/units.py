"""The words that may follow a value."""

import re

from gym_core import Unreadable

_SPELLINGS = """
    mm millimeter millimetre|cm centimeter centimetre|m meter metre|km kilometer kilometre
    in inch inches|ft foot feet|yd yard|mi mile|mg milligram|g gram|kg kilogram|lb pound|oz ounce
    ml milliliter millilitre|l liter litre|gal gallon|ms millisecond|s sec second|min minute
    h hr hour|day|week|month|yr year|usd dollar|cent|eur euro|deg degree|rad radian|hz hertz
    n newton|j joule|w watt|v volt|pa pascal|mol mole|mph|kph|kj|kw
"""
_NAMES = {
    word + plural: words[0]
    for line in re.split(r"[|\n]", _SPELLINGS)
    if (words := line.split())
    for word in words
    for plural in (("", "s") if len(word) > 1 else ("",))
}
_POWERS = {"square": "2", "sq": "2", "cubic": "3", "cu": "3"}
SHORT = {name for name in _NAMES if 1 < len(name) < 4} - {"pa", "pas"} | {"sq", "per", "pct"}
"""Too short to be told from a product of variables in any other way."""
PERCENT = {"percent", "percentage", "pct"}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
DOUBT = re.compile(
    r"\b(?:or|either|not|no|never|maybe|perhaps|possibly|probably|else|might|could|unless"
    r"|alternatively|otherwise|except|between|wrong|incorrect|false|isn|cannot|than|least|most)\b",
    re.IGNORECASE,
)
ARITHMETIC = re.compile(
    r"\b(?:plus|minus|times|negative|squared|cubed|factorial|root|half|halves|twice|double|over"
    r"|more|less|fewer|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:third|fourth|fifth|tenth)s)\b",
    re.IGNORECASE,
)


def unit_of(words: list[str]) -> str:
    """The usual name of a known unit, and nothing for any other noun, such as `apples`."""
    lower = [word.lower() for word in words]
    if len(lower) > 1 and lower[-1] in ("squared", "cubed"):
        lower[-1] = "2" if lower[-1] == "squared" else "3"
    text = " ".join(lower)
    if len(lower) > 6 or DOUBT.search(text) or ARITHMETIC.search(text) or SCALES.keys() & lower:
        raise Unreadable(f"{text[:40]!r} is no unit")
    if lower[0] in _POWERS and lower[1:]:
        lower = [*lower[1:], _POWERS[lower[0]]]
    parts = [{"per": "/"}.get(word, _NAMES.get(word, word)) for word in lower]
    known = all(part in _NAMES or part == "/" or part.isdigit() for part in parts)
    return {"mi/h": "mph", "km/h": "kph"}.get("".join(parts), "".join(parts)) if known else ""
