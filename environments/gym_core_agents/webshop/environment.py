from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from gym_core_agents.official import Split, WithOfficial
from gym_core_agents.webshop.catalogue import Shelf, Stock
from gym_core_agents.webshop.products import Order
from gym_core_agents.webshop.shopper import Shopper
from gym_core_agents.webshop.shops import GeneratedShop, OfficialShop, ShopSettings, tagger

_LEVELS = (
    # attributes, hidden, options, values, near misses, others
    (1, 0, 0, 2, 1, 3),
    (1, 0, 1, 3, 2, 3),
    (2, 0, 1, 3, 5, 6),
    (2, 1, 1, 4, 6, 10),
    (2, 1, 2, 4, 8, 16),
    (3, 1, 2, 5, 11, 24),
    (3, 2, 2, 6, 14, 32),
    (3, 2, 3, 6, 18, 40),
)


class Webshop(WithOfficial[Shelf, Order]):
    """Find and buy the product that an instruction describes, as in WebShop."""

    Settings = ShopSettings
    simulator = Shopper
    max_difficulty = len(_LEVELS) - 1

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.settings.path:  # now, since a worker's time is limited
            OfficialShop(self.settings)
            tagger()

    def params(self, difficulty: int) -> Shelf:
        counts: dict[str, Any] = dict(zip(Shelf.model_fields, _LEVELS[difficulty], strict=False))
        hard = difficulty >= 2
        return Shelf(**counts, priced=hard, decoy=hard, id_length=max(4, 3 + difficulty))

    def invent(self, params: Shelf, rng: Random) -> Order:
        while True:
            order = Stock(params, self.settings.distribution, rng).order()
            if not (params.decoy and self.is_cheap(order)):
                return order

    def read(self, path: Path, split: Split) -> list[Order]:
        return OfficialShop(self.settings).orders(split)

    def cheap_answers(self, problem: Order) -> Iterator[tuple[str, str]]:
        if not problem.products:
            return
        first_page = GeneratedShop(problem.products).index.search(problem.instruction, 10)
        found = [problem.products[place] for place in first_page]
        rules = {"the first result": found[0], "the cheapest": min(found, key=lambda p: p.price)}
        for rule, product in rules.items():
            values = [value for name, value in problem.options if value in product.options[name]]
            clicks = (f"click[{label}]" for label in (product.asin, *values, "buy now"))
            yield rule, "\n".join([f"search[{problem.instruction}]", *clicks])
