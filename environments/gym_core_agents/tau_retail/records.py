"""A generated shop's users, products and orders, in tau-bench's schema."""

from copy import deepcopy
from itertools import product
from random import Random
from typing import Any

from gym_core_agents.names import invented
from gym_core_agents.tau_retail.cases import Record, Tables

_GOODS = {
    "in": {
        "Desk Lamp": {"color": "black white silver", "power": "USB battery mains"},
        "Backpack": {"color": "green navy grey", "size": "small medium large"},
        "Kettle": {"material": "steel glass plastic", "capacity": "1L 1.5L 2L"},
        "Keyboard": {"switch": "clicky linear tactile", "layout": "compact standard split"},
        "Jacket": {"color": "red blue black", "size": "S M L"},
        "Headphones": {"type": "in-ear on-ear over-ear", "color": "white black red"},
        "Office Chair": {"material": "mesh leather fabric", "color": "grey blue black"},
        "Wall Clock": {"style": "analog digital retro", "diameter": "20cm 30cm 40cm"},
        "Water Bottle": {"material": "steel glass plastic", "capacity": "500ml 750ml 1L"},
        "Yoga Mat": {"thickness": "4mm 5mm 6mm", "color": "pink green purple"},
        "Sneakers": {"size": "7 8 9", "material": "canvas leather knit"},
        "Notebook": {"ruling": "plain lined dotted", "size": "A4 A5 A6"},
    },
    "out": {
        "Telescope": {"aperture": "70mm 90mm 130mm", "mount": "manual motorized tabletop"},
        "Ukulele": {"wood": "maple spruce mahogany", "range": "soprano concert tenor"},
        "Dog Bed": {"filling": "foam wool fibre", "shape": "round oval square"},
        "Easel": {"frame": "beech aluminium bamboo", "height": "120cm 150cm 180cm"},
        "Hammock": {"weave": "rope quilted nylon", "seats": "single double family"},
        "Drill": {"voltage": "12V 18V 24V", "chuck": "keyed keyless hex"},
        "Aquarium": {"volume": "20L 60L 120L", "lighting": "LED halogen none"},
        "Kite": {"shape": "delta box diamond", "line": "30m 60m 90m"},
        "Wok": {"surface": "iron ceramic enamel", "handle": "wooden steel loop"},
        "Chess Set": {"pieces": "marble boxwood resin", "board": "folding flat magnetic"},
        "Tripod": {"head": "ball pan gimbal", "legs": "carbon alloy flexible"},
        "Sled": {"runners": "steel plastic ash", "length": "80cm 100cm 120cm"},
    },
}
_STATES = ("AZ", "CA", "CO", "NY", "OH", "TX")
SOURCES = {"credit_card": "credit card", "paypal": "PayPal account", "gift_card": "gift card"}


class Records:
    def __init__(self, distribution: str, items: int, rng: Random) -> None:
        self._items, self._rng = items, rng
        self._names, self._numbers = invented(40, rng), rng.sample(range(10**6, 10**7), 160)
        goods = rng.sample([*_GOODS[distribution].items()], len(_GOODS[distribution]))
        self._goods, self._common = goods[2:], [self._product(*each) for each in goods[:2]]
        self.tables: Tables = {"users": {}, "orders": {}, "products": {}}
        self.marks: dict[str, str] = {}
        """For each order, the name of the product that tells it apart."""

    def user(self) -> str:
        first, last = self._names.pop(), self._names.pop()
        methods = {f"{source}_{self._number()}": source for source in SOURCES}
        id = f"{first}_{last}_{self._number()[:4]}".lower()
        self.tables["users"][id] = {
            "name": {"first_name": first, "last_name": last},
            "address": self.address(),
            "email": f"{first}.{last}@example.com".lower(),
            "payment_methods": {
                method: {"source": source, "id": method}
                | ({"balance": float(self._rng.randrange(5, 100))} if source == "gift_card" else {})
                for method, source in methods.items()
            },
            "orders": [],
        }
        return id

    def order(self, status: str, owner: str) -> Record:
        """Add an order. One of its products is in no other, and so tells it apart."""
        rng, user = self._rng, self.tables["users"][owner]
        own = self._product(*self._goods.pop())
        products = [own, *rng.sample(self._common, self._items - 1)]
        items = []
        for each in rng.sample(products, len(products)):
            self.tables["products"][each["product_id"]] = each
            variant = rng.choice([*each["variants"].values()])
            named = {"name": each["name"], "product_id": each["product_id"]}
            items.append(named | {key: variant[key] for key in ("item_id", "price", "options")})
        tracking = {"tracking_id": [self._number() + self._number()[:5]]}
        sent = [{**tracking, "item_ids": [each["item_id"] for each in items]}]
        paid = {
            "transaction_type": "payment",
            "amount": round(sum(each["price"] for each in items), 2),
            "payment_method_id": rng.choice([*user["payment_methods"]][:2]),
        }
        order = {
            "order_id": (id := f"#W{self._number()}"),
            "user_id": owner,
            "address": user["address"],
            "items": items,
            "fulfillments": [] if status == "pending" else sent,
            "status": status,
            "payment_history": [paid],
        }
        user["orders"].append(id)
        self.tables["orders"][id], self.marks[id] = deepcopy(order), own["name"]
        return order

    def _product(self, name: str, options: dict[str, str]) -> Record:
        rng, variants = self._rng, dict[str, Any]()
        every = [*product(*(values.split() for values in options.values()))]
        stock = rng.sample([True] * 4 + [False] * 2, 6)
        prices = rng.sample(range(2000, 20000), len(stock))
        for values, available, cents in zip(rng.sample(every, 6), stock, prices, strict=True):
            id, chosen = self._number(), dict(zip(options, values, strict=True))
            variants[id] = {
                "item_id": id,
                "options": chosen,
                "available": available,
                "price": cents / 100,
            }
        return {"name": name, "product_id": self._number(), "variants": variants}

    def address(self) -> Record:
        rng = self._rng
        return {
            "address1": f"{rng.randrange(1, 1000)} {self._names.pop()} Street",
            "address2": f"Suite {rng.randrange(100, 1000)}",
            "city": self._names.pop(),
            "state": rng.choice(_STATES),
            "country": "USA",
            "zip": self._number()[:5],
        }

    def _number(self) -> str:
        return str(self._numbers.pop())
