"""A shop's products, what the customer wants, and the official reward for a purchase."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

_ALIKE = 85
_LATIN = re.compile("[\x80-\xff]")
_APART = re.compile(r"[\W_]")


@dataclass(frozen=True)
class Product:
    asin: str
    title: str
    price: float
    price_tag: str
    query: str
    """The kind of product, as someone would search for it."""
    categories: tuple[str, ...]
    attributes: tuple[str, ...]
    description: str
    features: tuple[str, ...]
    options: dict[str, tuple[str, ...]]

    @property
    def searched(self) -> str:
        """The text that the official index holds. It lacks all the features but the first."""
        options = (f"{name}: {', '.join(values)}" for name, values in self.options.items())
        return " ".join([self.title, self.description, *self.features[:1], *options])


@dataclass(frozen=True)
class Order:
    instruction: str
    target: int
    """The place in the catalogue of a product that has all that is asked for."""
    attributes: tuple[str, ...]
    options: tuple[tuple[str, str], ...]
    """Each option's name and value. People's instructions give no name."""
    price_limit: float | None
    turns: int
    products: tuple[Product, ...] = ()
    """A generated catalogue. An official problem has none."""


def type_factor(
    bought: Product, wanted: Product, nouns: Collection[str], wanted_nouns: Sequence[str]
) -> float:
    """Return 0, 0.1, 0.5 or 1, by the nouns that the titles share, and by the categories."""
    shared = len(set(nouns) & set(wanted_nouns)) / len(wanted_nouns) if wanted_nouns else 0.2
    if shared < 0.1:
        return 0.1 if shared else 0.0
    related = len(set(bought.categories) & set(wanted.categories)) >= 2
    return 1.0 if related or bought.query == wanted.query or shared > 0.2 else 0.5


def has_attribute(product: Product, attribute: str) -> bool:
    texts = (product.title, " ".join(product.features), product.description)
    listed = any(_alike(each, attribute) for each in product.attributes)
    return listed or any(attribute in text.lower() for text in texts)


def meets(chosen: str, wanted: tuple[str, str], colours: Sequence[str]) -> bool:
    """Whether a chosen value is the wanted option. A value that holds a colour stands for it."""

    def plain(text: str) -> str:
        return next((colour for colour in colours if colour in text), text)

    name, value = wanted
    if name:  # the official code compares a named option whole, unless a part is itself a colour
        whole = next((colour for colour in colours if colour in wanted), f"{name} {value}")
        return _alike(plain(chosen), whole)
    return _alike(plain(chosen), plain(value))


def _alike(first: str, second: str) -> bool:
    return round(fuzz.token_set_ratio(first, second, processor=_simplified)) > _ALIKE


def _simplified(text: str) -> str:
    return _APART.sub(" ", _LATIN.sub("", text)).lower().strip()
