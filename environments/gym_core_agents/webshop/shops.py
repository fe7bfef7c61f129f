"""Where a problem's products come from: its own catalogue, or the official files."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache, lru_cache
from itertools import product as combinations
from pathlib import Path
from random import Random
from threading import Lock
from typing import Any, Literal, Protocol

from pydantic import Field, TypeAdapter

from gym_core import InputError, install_command
from gym_core_agents import search
from gym_core_agents.official import PATH, Source, Split, read_json, required
from gym_core_agents.webshop.products import Order, Product

_FILES = {
    "synthetic": ("items_shuffle_1000.json", "items_ins_v2_1000.json"),
    "human": ("items_shuffle.json", "items_ins_v2.json", "items_human_ins.json"),
}
_SPLITS = {"test": slice(500), "validation": slice(500, 1500), "train": slice(1500, None)}
_OFFICIAL_SHUFFLE, _OFFICIAL_TURNS, _UNPRICED = 233, 15, 100.0
_TAGGER, _TAGGING = "en_core_web_sm", Lock()


class ShopSettings(Source, search.Indexed):
    goals: Literal["synthetic", "human"] = Field(
        "synthetic", description="Official ones: templated on 1,000 products, or people's on all."
    )
    partial_credit: bool = Field(True, description="Pay the official reward for a near miss.")

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key[0] in ("path", "index")


class Shop(Protocol):
    index: search.Index
    colours: Sequence[str]

    def product(self, place: int) -> Product: ...
    def nouns(self, product: Product) -> list[str]: ...


class GeneratedShop:
    colours: Sequence[str] = ()

    def __init__(self, products: Sequence[Product]) -> None:
        self._products = products
        self.index = _index_of(tuple(each.searched for each in products))

    def product(self, place: int) -> Product:
        return self._products[place]

    def nouns(self, product: Product) -> list[str]:
        """Return a title's brand and kind. Between them stand its adjectives."""
        words = product.title.split()
        return [words[0], words[-1]]


@lru_cache(maxsize=256)  # a group's rollouts play the same catalogue
def _index_of(texts: tuple[str, ...]) -> search.Index:
    return search.Index.of(texts)


class OfficialShop:
    """A clone of WebShop, with its data. The products and goals are indexed once."""

    def __init__(self, settings: ShopSettings) -> None:
        clone = Path(settings.path or "")
        self._files = [required(clone, f"data/{name}") for name in _FILES[settings.goals]]
        self._folder = search.folder_for(self._files, settings.index)
        self.colours: Sequence[str] = _colours(
            required(clone, "web_agent_site/engine/normalize.py")
        )
        search.build(self._folder, self._documents)
        self._stored = search.opened(self._folder)
        self.index: search.Index = self._stored

    def product(self, place: int) -> Product:
        return _PRODUCT.validate_python(self._stored.document(place))

    def nouns(self, product: Product) -> list[str]:
        with _TAGGING:
            words = tagger()(product.title)
        return [word.text.lower() for word in words if word.pos_ in ("NOUN", "PROPN")]

    def orders(self, split: Split) -> list[Order]:
        return _ORDERS.validate_python(read_json(self._folder / "goals.json")[_SPLITS[split]])

    def _documents(self, draft: Path) -> Iterator[search.Document]:
        rows, notes, *people = map(read_json, self._files)
        seen, orders, rng = set[str](), list[Order](), Random(0)
        try:
            for row in rows:
                if (asin := row["asin"]) == "nan" or len(asin) > 10 or asin in seen:
                    continue
                product = _product(row, noted := notes.get(asin, {}), rng)
                wishes = _human(people[0].get(asin, ())) if people else _synthetic(noted, product)
                limit = _price_limit(product.price, rng)
                for text, attributes, options in wishes:
                    limit = _price_limit(product.price, rng) if people else limit
                    text += f", and price lower than {limit:.2f} dollars" if limit else ""
                    orders.append(
                        Order(text, len(seen), attributes, options, limit, _OFFICIAL_TURNS)
                    )
                seen.add(asin)
                yield product.searched, asdict(product)
        except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
            reason = f"product {len(seen) + 1} of {self._files[0]} cannot be read: {error!r:.200}"
            raise InputError(reason, PATH) from None
        Random(_OFFICIAL_SHUFFLE).shuffle(orders)
        (draft / "goals.json").write_text(json.dumps([*map(asdict, orders)]), "ascii")


_PRODUCT, _ORDERS = TypeAdapter(Product), TypeAdapter(list[Order])
Wish = tuple[str, tuple[str, ...], tuple[tuple[str, str], ...]]


@cache
def tagger() -> Any:
    """Load spaCy's model, by whose nouns the official reward tells a product's type."""
    try:
        import spacy

        return spacy.load(_TAGGER, disable=["parser", "ner", "lemmatizer"])
    except (ImportError, OSError):
        install = f"{install_command('spacy')}, and then: python -m spacy download {_TAGGER}"
        raise InputError(f"the official reward needs spaCy's {_TAGGER}: {install}", PATH) from None


@cache
def _colours(file: Path) -> list[str]:
    """Read the official list of colours out of its source, which is not run."""
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "COLOR_SET":
            return list(ast.literal_eval(node.value))
    raise InputError(f"{file} has no COLOR_SET", PATH)


def _product(row: dict[str, Any], noted: dict[str, Any], rng: Random) -> Product:
    amounts = (row.get("pricing") or "").split("$")[1:3]
    prices = [float(re.sub(r"[^\d.]", "", each)) for each in amounts] or [_UNPRICED]
    features, offered = row["small_description"], row["customization_options"] or {}
    return Product(
        row["asin"],
        row["name"],
        rng.uniform(prices[0], prices[-1]),
        " to ".join(f"${each}" for each in prices),
        row["query"].lower().strip(),
        tuple(each.strip() for each in row["product_category"].split("\u203a")),
        tuple(noted.get("attributes", ())),
        row["full_description"],
        tuple(features) if isinstance(features, list) else (features,),
        {
            name.lower(): tuple(
                each["value"].strip().replace("/", " | ").lower() for each in values
            )
            for name, values in offered.items()
            if values is not None
        },
    )


def _human(instructions: Sequence[dict[str, Any]]) -> Iterator[Wish]:
    for each in instructions:
        if attributes := tuple(each["instruction_attributes"]):
            options = tuple(("", value) for value in each["instruction_options"])
            yield each["instruction"].strip("."), attributes, options


def _synthetic(noted: dict[str, Any], product: Product) -> Iterator[Wish]:
    if (text := noted.get("instruction")) is None:
        return
    names = sorted(product.options)
    for values in combinations(*(product.options[name] for name in names)):
        options = tuple(zip(names, values, strict=True))
        listed = ", and ".join(f"{name}: {value}" for name, value in options)
        yield (
            f"{text} with {listed}" if listed else text,
            (*noted["instruction_attributes"],),
            options,
        )


def _price_limit(price: float, rng: Random) -> float | None:
    """Return the higher of two of the next four multiples of ten, as the official goals have."""
    above = [float(limit) for limit in range(10, 1000, 10) if limit > price][:4]
    return max(rng.sample(above, 2)) if len(above) > 1 else None
