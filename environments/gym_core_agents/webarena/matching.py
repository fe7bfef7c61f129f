"""Whether a text or an address is what a task wants.

These are WebArena's rules, but a number is not found inside another, nor a path inside a word.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import parse_qs, urlsplit


def cleaned(text: str) -> str:
    text = text.strip()
    return (text[1:-1] if text[1:] and text[0] == text[-1] and text[0] in "'\"" else text).lower()


def includes(text: str, wanted: str) -> bool:
    return any(re.search(_pattern(cleaned(each)), text.lower()) for each in wanted.split(" |OR| "))


def _pattern(wanted: str) -> str:
    """A decimal may go on, as coordinates do, and an order's number may have zeros before it."""
    if len(wanted) == 1 and wanted.isalpha():
        return rf"\b{wanted}\b"
    before = r"(?<![0-9])(?<![0-9]\.)0*" * wanted[:1].isdigit()
    ends_whole = wanted[-1:].isdigit() and not re.search(r"\.[0-9]+\Z", wanted)
    return before + re.escape(wanted) + r"(?![0-9]|\.0*[1-9])" * ends_whole


def is_at(url: str, references: Sequence[str]) -> bool:
    """Whether the URL lies under one of the references, and has their query's values."""
    given, wanted = urlsplit(url.rstrip("/")), [urlsplit(each.rstrip("/")) for each in references]
    values = defaultdict[str, set[str]](set)
    for reference in wanted:
        for key, listed in parse_qs(reference.query).items():
            values[key].update(listed)
    paths = (re.escape(each.netloc + each.path.rstrip("/")) + r"(?![\w-])" for each in wanted)
    query = parse_qs(given.query)
    return any(re.match(path, given.netloc + given.path) for path in paths) and all(
        not listed.isdisjoint(query.get(key, ())) for key, listed in values.items()
    )
