"""One visit to the shop: the official pages and actions, and an expert who only reads the pages."""

import re
from collections.abc import Iterator
from copy import copy
from typing import Literal, Self

from gym_core import DeadEnd, Illegal, Simulator, Verdict
from gym_core_agents.webshop.products import Order, Product, has_attribute, meets, type_factor
from gym_core_agents.webshop.shops import GeneratedShop, OfficialShop, Shop

Page = Literal["search", "results", "item", "description", "features", "reviews", "done"]
BACK, PREVIOUS, NEXT, BUY = "Back to Search", "< Prev", "Next >", "Buy Now"
_TABS: dict[str, Page] = {
    "Description": "description",
    "Features": "features",
    "Reviews": "reviews",
}
_ACTION = re.compile(r"(search|click)\s*\[(.+)\]", re.IGNORECASE)
_MOST_RESULTS, _ON_A_PAGE = 50, 10
_SUMMARY_CHARS = 200
_GOAL = (
    "Buy the product that the instruction asks for, with its options chosen. "
    "An action is search[words] or click[label]."
)


class Shopper(Simulator[Order]):
    """Its state is immutable values alone, so a shallow copy shares nothing that changes."""

    _page: Page = "search"
    _query = ""
    _results: tuple[int, ...] = ()
    _number = 1
    _place = 0
    _chosen: tuple[tuple[str, str], ...] = ()
    _opened: frozenset[int] = frozenset()
    _read: frozenset[int] = frozenset()
    """The products whose features have been read."""

    def reset(self, problem: Order) -> str:
        self._order = problem
        self._shop: Shop = (
            GeneratedShop(problem.products) if problem.products else OfficialShop(self.settings)
        )
        self._target = self._shop.product(problem.target)
        return self._observed()

    def goal(self) -> str:
        return _GOAL

    def turns(self) -> int:
        return self._order.turns

    def step(self, action: str) -> str:
        if not (found := _ACTION.fullmatch(action.strip().strip("`"))):
            raise Illegal("an action is search[words] or click[label]")
        if found[1].lower() == "search":
            self._results = tuple(self._shop.index.search(found[2], _MOST_RESULTS))
            self._page, self._query, self._number = "results", found[2].strip(), 1
        else:
            labels = {label.lower(): label for label in self._labels()}
            if (label := labels.get(found[2].strip().lower())) is None:
                raise Illegal("the page has nothing to click with that label")
            self._click(label)
        return self._observed()

    def verdict(self) -> Verdict:
        if not self.done:
            return Verdict("wrong", 0, ("no_purchase",), "nothing was bought", {"webshop_score": 0})
        order, bought, shop = self._order, self._item, self._shop
        chosen = [value for _, value in self._chosen]
        met = {
            "attribute": [has_attribute(bought, each) for each in order.attributes],
            "option": [any(meets(c, each, shop.colours) for c in chosen) for each in order.options],
            "price": [self._is_cheap(bought)],
        }
        factor = type_factor(bought, self._target, shop.nouns(bought), shop.nouns(self._target))
        reward = factor * sum(map(sum, met.values())) / sum(map(len, met.values()))
        if reward == 1:
            return Verdict("correct", 1, metrics={"webshop_score": 1})
        failures = (*["type"] * (factor < 1), *(name for name in met if not all(met[name])))
        message = f"the purchase misses on: {', '.join(failures)}"
        score = reward * self.settings.partial_credit
        return Verdict("wrong", score, failures, message, {"webshop_score": reward})

    def actions(self) -> Iterator[str]:
        """List the clicks or, on the search page, some searches. Any other search may be sent."""
        if self._page != "search":
            return (f"click[{label.lower()}]" for label in self._labels())
        kinds = sorted({self._target.query, *(each.query for each in self._order.products)})
        whole = self._wanted() if self._order.products else self._order.instruction.lower()
        return (f"search[{query}]" for query in (whole, *self._order.attributes, *kinds))

    def expert(self) -> str:
        if self._page == "search" or self._query.lower() != self._wanted().lower():
            return f"search[{self._wanted()}]"
        if self._page == "results":
            return f"click[{self._next_result().lower()}]"
        if self._page != "item" or not self._may_do(self._place):
            return f"click[{PREVIOUS.lower()}]"
        if self._place not in self._read and self._unproven(self._item):
            return "click[features]"
        chosen = {value for _, value in self._chosen}
        values = (each for each in self._right_values(self._item) if each and each not in chosen)
        return f"click[{next(values, BUY).lower()}]"

    def summary(self) -> str:
        if self._page == "search":
            return "The search page."
        if self._page == "results":
            titles = [self._shop.product(place).title for place in self._listed()[:1]]
            first = f" The first is {titles[0]}." if titles else " It is empty."
            return f"Page {self._number} of the results for {self._query[:_SUMMARY_CHARS]}.{first}"
        item = self._item
        if self._page != "item":
            text = "; ".join(self._tab()) or "none"
            return f"The {self._page} of {item.title}: {text[:_SUMMARY_CHARS]}"
        chosen = dict(self._chosen)
        options = (f"{name}: {chosen.get(name, 'not chosen')}" for name in item.options)
        return f"The page of {'; '.join([item.title, item.price_tag, *options])}."

    def unseen(self) -> Iterator[tuple[str, ...]]:
        for place, product in enumerate(self._order.products):
            if place not in self._read:
                yield from ((product.asin, feature) for feature in product.features[1:])

    def copy(self) -> Self:
        return copy(self)

    @property
    def _item(self) -> Product:
        return self._shop.product(self._place)

    def _listed(self) -> tuple[int, ...]:
        return self._results[(self._number - 1) * _ON_A_PAGE :][:_ON_A_PAGE]

    def _labels(self) -> list[str]:
        if self._page == "search":
            return []
        if self._page == "results":
            ids = (self._shop.product(place).asin for place in self._listed())
            return [BACK, *[PREVIOUS] * (self._number > 1), NEXT, *ids]
        if self._page != "item":
            return [BACK, PREVIOUS]
        values = (value for values in self._item.options.values() for value in values)
        return [BACK, PREVIOUS, *_TABS, BUY, *values]

    def _click(self, label: str) -> None:
        if label == BACK:
            self._page = "search"
        elif self._page == "results" and label in (PREVIOUS, NEXT):
            self._number += 1 if label == NEXT else -1
        elif self._page == "results":
            self._place = next(n for n in self._listed() if self._shop.product(n).asin == label)
            self._page, self._chosen, self._opened = "item", (), self._opened | {self._place}
        elif label == PREVIOUS:
            self._page = "results" if self._page == "item" else "item"
        elif label == BUY:
            self._page, self.done = "done", True
        elif label in _TABS:
            self._page = _TABS[label]
            self._read |= {self._place} if self._page == "features" else set()
        else:  # of two options that offer the value, the official page takes the later
            name = [name for name, values in self._item.options.items() if label in values][-1]
            self._chosen = tuple({**dict(self._chosen), name: label}.items())

    def _observed(self) -> str:
        if self._page == "done":
            return "Thank you for shopping with us!"  # without the score, which would be a reward
        texts = ["Instruction:", self._order.instruction]
        if self._page == "search":
            texts = ["WebShop", *texts, "Search"]
        elif self._page == "results":
            texts += [BACK, f"Page {self._number} (Total results: {len(self._results)})"]
            texts += [*[PREVIOUS] * (self._number > 1), NEXT]
            for product in map(self._shop.product, self._listed()):
                texts += [product.asin, product.title, product.price_tag]
        elif self._page == "item":
            texts += [BACK, PREVIOUS]
            for name, values in (item := self._item).options.items():
                texts += [name, *values]
            texts += [item.title, f"Price: {item.price_tag}", "Rating: N.A.", *_TABS, BUY]
        else:
            texts += [BACK, PREVIOUS, *self._tab()]
        return " [SEP] ".join(text.strip() for text in texts if text)

    def _tab(self) -> tuple[str, ...]:
        tabs = {"description": (self._item.description,), "features": self._item.features}
        return tabs.get(self._page, ())  # the official shop loads no reviews

    def _wanted(self) -> str:
        """Return the expert's query. An official product is looked up by its title."""
        if not self._order.products:
            return " ".join(self._target.title.split())
        shown = (each for each in self._order.attributes if each in self._target.title)
        return " ".join([*shown, self._target.query])

    def _next_result(self) -> str:
        """Return the label that leads to the first result which is not ruled out."""
        rank = next((n for n, place in enumerate(self._results) if self._may_do(place)), None)
        if rank is None:
            raise DeadEnd("the search does not find the wanted product")
        if (number := rank // _ON_A_PAGE + 1) != self._number:
            return NEXT if number > self._number else PREVIOUS
        return self._shop.product(self._results[rank]).asin

    def _may_do(self, place: int) -> bool:
        """Whether nothing that has been seen of a product rules it out."""
        if not self._order.products:
            return place == self._order.target
        product, target = self._shop.product(place), self._target
        if product.query != target.query or not self._is_cheap(product):
            return False
        missing = [each for each in self._order.attributes if each not in product.attributes]
        if any(place in self._read or each in target.title for each in missing):
            return False
        return place not in self._opened or all(self._right_values(product))

    def _unproven(self, product: Product) -> bool:
        """Whether a wanted attribute is missing from the title, and so must be looked for."""
        wanted = self._order.attributes if self._order.products else ()
        return any(each not in product.title for each in wanted)

    def _right_values(self, product: Product) -> list[str | None]:
        """Return the product's value for each wanted option, or None where it has none."""
        values, colours = [v for each in product.options.values() for v in each], self._shop.colours
        return [
            wanted[1]
            if wanted[1] in values
            else next((each for each in values if meets(each, wanted, colours)), None)
            for wanted in self._order.options
        ]

    def _is_cheap(self, product: Product) -> bool:
        return self._order.price_limit is None or product.price <= self._order.price_limit
