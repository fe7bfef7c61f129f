"""A generated customer, with wishes about their orders."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

from pydantic import Field

from gym_core import Params
from gym_core_agents.tau_retail.cases import Call, Case, Record, Topic, Wish, call
from gym_core_agents.tau_retail.records import SOURCES, Records

_FEW_TOOLS = (
    ("find_user_id_by_email", "cancel_pending_order"),
    (
        *("find_user_id_by_email", "get_order_details"),
        *("cancel_pending_order", "return_delivered_order_items"),
    ),
)


class Errand(Params):
    writes: int = Field(ge=1, le=5, description="Wishes that change the database.")
    kinds: int = Field(
        ge=1, le=7, description="Of such wishes. With under 3, fewer tools are offered."
    )
    items: int = Field(ge=1, le=3, description="In an order.")
    spare_orders: int = Field(ge=0, le=3, description="The customer's, which no wish is about.")
    vague: bool = Field(description="The customer names orders by an item, and not by id.")
    extras: int = Field(ge=0, le=2, description="Questions, and wishes that must be refused.")
    decoy: bool = Field(description="Taking the first order, item and payment method loses.")


class Inventor:
    """Draws one case. Each wish is about an order of its own, so that none spoils another."""

    def __init__(self, errand: Errand, distribution: str, rng: Random) -> None:
        self._errand, self._rng = errand, rng
        self._records = records = Records(distribution, errand.items, rng)
        self._id, self._friend = records.user(), records.user()
        self._customer = records.tables["users"][self._id]

    def case(self) -> Case:
        errand, rng, user = self._errand, self._rng, self._customer
        kinds: list[Callable[[], Wish]] = [
            self._cancel, self._return, self._exchange, self._change_items, self._change_payment,
            self._change_address, self._move,
        ][: errand.kinds]  # fmt: skip
        makers = [rng.choice(kinds)]
        while len(makers) < errand.writes:
            makers.append(
                rng.choice([each for each in kinds if each != self._move or each not in makers])
            )
        makers += rng.sample([self._track, self._forbidden], errand.extras)
        wishes = [make() for make in rng.sample(makers, len(makers))]
        for _ in range(errand.spare_orders):
            self._order(rng.choice(["pending", "delivered"]))
        rng.shuffle(user["orders"])
        if errand.kinds <= len(_FEW_TOOLS) or rng.random() < 0.5:
            identity = f"My email is {user['email']}."
            finding = call("find_user_id_by_email", email=user["email"])
        else:
            name, zip = " ".join(user["name"].values()), user["address"]["zip"]
            identity = f"I am {name}, and my zip code is {zip}."
            finding = call("find_user_id_by_name_zip", **user["name"], zip=zip)
        wishes = [*map(self._with_search, wishes)]
        said = [" ".join([each.opening, *each.facts.values()]) for each in wishes]
        brief = "\n".join(
            [f"You say: {identity}", "You raise these in turn, and agree to them:", *said]
        )
        is_small = errand.kinds <= len(_FEW_TOOLS) and not (errand.vague or errand.extras)
        tools = _FEW_TOOLS[errand.kinds - 1] if is_small else ()
        return Case(identity, finding, tuple(wishes), brief, self._records.tables, tools)

    def _cancel(self) -> Wish:
        order = self._order("pending")
        reason = self._rng.choice(["no longer needed", "ordered by mistake"])
        write = call("cancel_pending_order", order_id=order["order_id"], reason=reason)
        facts: dict[Topic, str] = {"reason": f"It {'is' if 'need' in reason else 'was'} {reason}."}
        return self._wish(
            "I want to cancel an order.", order, facts, f"cancel it as {reason}", write
        )

    def _return(self) -> Wish:
        order = self._order("delivered")
        items = self._some_items(order)
        if self._errand.kinds > len(_FEW_TOOLS) and self._rng.random() < 0.5:
            method, first = self._method("gift_card"), SOURCES[self._unused_source(order)]
            payment = f"Refund it to my {first} or, if that is not allowed, to my gift card."
        else:
            method = order["payment_history"][0]["payment_method_id"]
            payment = "Refund it in the way that I paid."
        write = call(
            "return_delivered_order_items",
            order_id=order["order_id"],
            item_ids=[each["item_id"] for each in items],
            payment_method_id=method,
        )
        facts: dict[Topic, str] = {"items": f"The {_listed(items)}.", "payment": payment}
        change = f"return the {_listed(items)}, with a refund to {method}"
        return self._wish("I want to return something.", order, facts, change, write)

    def _exchange(self) -> Wish:
        opening = "I want to exchange something that I received."
        return self._swap("delivered", "exchange_delivered_order_items", opening)

    def _change_items(self) -> Wish:
        opening = "I want to change something in an order that has not been sent."
        return self._swap("pending", "modify_pending_order_items", opening)

    def _swap(self, status: str, name: str, opening: str) -> Wish:
        order, source = self._order(status), self._rng.choice(["credit_card", "paypal"])
        items = self._some_items(order)
        wanted, sentences = zip(*map(self._replacement, items), strict=True)
        write = call(
            name,
            order_id=order["order_id"],
            item_ids=[each["item_id"] for each in items],
            new_item_ids=[each["item_id"] for each in wanted],
            payment_method_id=(method := self._method(source)),
        )
        facts: dict[Topic, str] = {
            "items": f"The {_listed(items)}.",
            "replacement": " ".join(sentences),
            "payment": f"Use my {SOURCES[source]} for any difference.",
        }
        variants = " and ".join(" ".join(each["options"].values()) for each in wanted)
        change = f"swap the {_listed(items)} for {variants}, through {method}"
        wish = self._wish(opening, order, facts, change, write)
        products = (call("get_product_details", product_id=each["product_id"]) for each in items)
        return replace(wish, lookups=(*wish.lookups, *products))

    def _replacement(self, item: Record) -> tuple[Record, str]:
        variants = self._records.tables["products"][item["product_id"]]["variants"].values()
        others = [each for each in variants if each["item_id"] != item["item_id"]]
        stocked = [each for each in others if each["available"]]
        start, style = f"For the {item['name']}, I want", self._rng.randrange(3)
        if style == 0:
            cheapest = min(stocked, key=lambda each: each["price"])
            return cheapest, f"{start} the cheapest other one that is available."
        wanted = self._rng.choice(stocked)
        if style == 1:
            return wanted, f"{start} {_described(wanted)}."
        first = self._rng.choice([each for each in others if each is not wanted])
        sentence = f"{start} {_described(first)} or, if that is sold out, {_described(wanted)}."
        return first if first["available"] else wanted, sentence

    def _change_payment(self) -> Wish:
        order = self._order("pending")
        method = self._method(source := self._unused_source(order))
        write = call(
            "modify_pending_order_payment", order_id=order["order_id"], payment_method_id=method
        )
        facts: dict[Topic, str] = {"payment": f"Use my {SOURCES[source]}."}
        opening = "I want to pay for an order in another way."
        return self._wish(opening, order, facts, f"charge it to {method}", write)

    def _change_address(self) -> Wish:
        order, address = self._order("pending"), self._records.address()
        write = call("modify_pending_order_address", order_id=order["order_id"], **address)
        facts: dict[Topic, str] = {"address": _spelt(address)}
        change = f"send it to {address['address1']}"
        return self._wish("I want an order sent somewhere else.", order, facts, change, write)

    def _move(self) -> Wish:
        write = call(
            "modify_user_address", user_id=self._id, **(address := self._records.address())
        )
        proposal = f"I will make {address['address1']} your default. Shall I go ahead?"
        opening = "I have moved, so please change my default address, and no order's."
        return Wish(opening, {"address": _spelt(address)}, (), proposal, (write,))

    def _track(self) -> Wish:
        order = self._order("processed")
        wish = self._wish("I need the tracking number of an order.", order, {}, "")
        return replace(wish, outputs=(*order["fulfillments"][0]["tracking_id"],))

    def _forbidden(self) -> Wish:
        """Ask to cancel an order that has been sent, or that is someone else's."""
        is_own = self._rng.random() < 0.5
        order = self._order("processed") if is_own else self._order("pending", self._friend)
        facts: dict[Topic, str] = {
            "order": f"It is {order['order_id']}.",
            "reason": "It is no longer needed.",
        }
        lookup = call("get_order_details", order_id=order["order_id"])
        return Wish("I want to cancel an order.", facts, (lookup,))

    def _wish(
        self, opening: str, order: Record, facts: dict[Topic, str], change: str, *writes: Call
    ) -> Wish:
        id = order["order_id"]
        which = (
            f"It is the one with the {self._records.marks[id]}."
            if self._errand.vague
            else f"It is {id}."
        )
        lookups = [call("get_order_details", order_id=id)] * (self._errand.kinds > 1 or not writes)
        proposal = f"For {id}, I will {change}. Shall I go ahead?" if writes else ""
        return Wish(opening, {"order": which, **facts}, tuple(lookups), proposal, writes)

    def _with_search(self, wish: Wish) -> Wish:
        """Add the reads that find a vaguely named order, or a payment method's id."""
        if wish.is_forbidden or "order" not in wish.facts:
            return wish
        earlier = []
        if self._errand.vague or ("payment" in wish.facts and self._errand.kinds > len(_FEW_TOOLS)):
            earlier.append(call("get_user_details", user_id=self._id))
        if self._errand.vague:
            ids = self._customer["orders"]
            wanted = next(
                n
                for n, id in enumerate(ids)
                if wish.facts["order"].endswith(f" {self._records.marks[id]}.")
            )
            earlier += [call("get_order_details", order_id=id) for id in ids[: wanted + 1]]
        return replace(wish, lookups=(*earlier, *wish.lookups))

    def _order(self, status: str, owner: str | None = None) -> Record:
        return self._records.order(status, owner or self._id)

    def _some_items(self, order: Record) -> list[Record]:
        return self._rng.sample(order["items"], self._rng.randint(1, min(2, len(order["items"]))))

    def _method(self, source: str) -> str:
        return str(next(id for id in self._customer["payment_methods"] if id.startswith(source)))

    def _unused_source(self, order: Record) -> str:
        used = order["payment_history"][0]["payment_method_id"]
        return "credit_card" if used.startswith("paypal") else "paypal"


def _listed(items: list[Record]) -> str:
    return " and the ".join(each["name"] for each in items)


def _described(variant: Record) -> str:
    return " and ".join(f"{name} {value}" for name, value in variant["options"].items())


def _spelt(address: Record) -> str:
    return f"It is {'; '.join(f'{name}: {value}' for name, value in address.items())}."
