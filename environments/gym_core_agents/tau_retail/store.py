"""The shop's database, with tau-bench's 16 tools. Their results and refusals are the official."""

import json
import re
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from typing import Literal, Self

from gym_core import Illegal, Tool, Unreadable, parse, tool
from gym_core_agents.tau_retail.cases import Record, Tables

TRANSFER = "transfer_to_human_agents"
_WRITING = ("cancel_", "exchange_", "modify_", "return_")
_MOST_CHARS = 1000
_DECIMAL = re.compile(r"([0-9]*)\.([0-9]+)")


def is_a_write(name: str) -> bool:
    return name.startswith(_WRITING)


class Store(Tool):
    """The tables are shared and never changed. A write replaces whole records in `_changed`."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._changed = tables, dict[tuple[str, str], Record]()

    def copy(self) -> Self:
        other = type(self)(self._tables)
        other._changed = dict(self._changed)
        return other

    def equals(self, other: Self) -> bool:
        keys = self._changed.keys() | other._changed.keys()
        return all(self.record(*key) == other.record(*key) for key in keys)

    def record(self, table: str, id: str) -> Record:
        if not (found := self._changed.get((table, id)) or self._tables[table].get(id)):
            raise Illegal(f"{table.removesuffix('s')} not found")
        return found

    @tool
    def find_user_id_by_email(self, email: str) -> str:
        """Identify a customer by email."""
        for id, user in self._tables["users"].items():
            if user["email"].lower() == email.lower():
                return id
        raise Illegal("user not found")

    @tool
    def find_user_id_by_name_zip(self, first_name: str, last_name: str, zip: str) -> str:
        """Identify a customer by name and zip code."""
        for id, user in self._tables["users"].items():
            names = user["name"]["first_name"].lower(), user["name"]["last_name"].lower()
            is_named = names == (first_name.lower(), last_name.lower())
            if is_named and self.record("users", id)["address"]["zip"] == zip:
                return id
        raise Illegal("user not found")

    @tool
    def get_user_details(self, user_id: str) -> str:
        """Show a customer's address, payment methods and order ids."""
        return json.dumps(self.record("users", user_id))

    @tool
    def get_order_details(self, order_id: str) -> str:
        """Show an order. Its id starts with #."""
        return json.dumps(self.record("orders", order_id))

    @tool
    def get_product_details(self, product_id: str) -> str:
        """Show a product's variants, each of which is an item with its own id."""
        return json.dumps(self.record("products", product_id))

    @tool
    def list_all_product_types(self) -> str:
        """List the name and id of every product."""
        products = self._tables["products"].values()
        return json.dumps({each["name"]: each["product_id"] for each in products}, sort_keys=True)

    @tool
    def cancel_pending_order(
        self, order_id: str, reason: Literal["no longer needed", "ordered by mistake"]
    ) -> str:
        """Cancel a pending order, and refund it."""
        order, user = self._draft(order_id, "pending", "cancelled")
        for paid in order["payment_history"][:]:
            _transact(order, user, "refund", paid["amount"], paid["payment_method_id"])
        return self._keep({**order, "status": "cancelled", "cancel_reason": reason}, user)

    @tool
    def modify_pending_order_address(
        self,
        order_id: str,
        address1: str,
        address2: str,
        city: str,
        state: str,
        country: str,
        zip: str,
    ) -> str:
        """Send a pending order to another address."""
        order, user = self._draft(order_id, "pending", "modified")
        order["address"] = _address(address1, address2, city, state, country, zip)
        return self._keep(order, user)

    @tool
    def modify_pending_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> str:
        """Swap items of a pending order for other variants. It cannot be changed again."""
        order, user = self._draft(order_id, "pending", "modified")
        variants, extra = self._swaps(order, item_ids, new_item_ids)
        _afford(user, payment_method_id, extra, "the new item")
        _transact(order, user, "payment" if extra > 0 else "refund", abs(extra), payment_method_id)
        for id, variant in zip(item_ids, variants, strict=True):
            _item(order, id).update({key: variant[key] for key in ("item_id", "price", "options")})
        return self._keep({**order, "status": "pending (item modified)"}, user)

    @tool
    def modify_pending_order_payment(self, order_id: str, payment_method_id: str) -> str:
        """Pay for a pending order in another way, and refund the first payment."""
        order, user = self._draft(order_id, "pending", "modified")
        _method(user, payment_method_id)
        paid, *later = order["payment_history"]
        if later or paid["transaction_type"] != "payment":
            raise Illegal("there should be exactly one payment for a pending order")
        if paid["payment_method_id"] == payment_method_id:
            raise Illegal("the new payment method should be different from the current one")
        _afford(user, payment_method_id, paid["amount"], "the order")
        _transact(order, user, "payment", paid["amount"], payment_method_id)
        _transact(order, user, "refund", paid["amount"], paid["payment_method_id"])
        return self._keep(order, user)

    @tool
    def modify_user_address(
        self,
        user_id: str,
        address1: str,
        address2: str,
        city: str,
        state: str,
        country: str,
        zip: str,
    ) -> str:
        """Change a customer's default address."""
        address = _address(address1, address2, city, state, country, zip)
        user = self._changed["users", user_id] = self.record("users", user_id) | {
            "address": address
        }
        return json.dumps(user)

    @tool
    def return_delivered_order_items(
        self, order_id: str, item_ids: list[str], payment_method_id: str
    ) -> str:
        """Ask for the return of items of a delivered order. It can be done once."""
        order, user = self._draft(order_id, "delivered", "returned")
        is_gift_card = _method(user, payment_method_id)["source"] == "gift_card"
        if (
            not is_gift_card
            and payment_method_id != order["payment_history"][0]["payment_method_id"]
        ):
            raise Illegal(
                "payment method should be either the original payment method or a gift card"
            )
        if _surplus(order, item_ids):
            raise Illegal("some item not found")
        order["status"], order["return_items"] = "return requested", sorted(item_ids)
        return self._keep({**order, "return_payment_method_id": payment_method_id}, user)

    @tool
    def exchange_delivered_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> str:
        """Exchange items of a delivered order for other variants. It can be done once."""
        order, user = self._draft(order_id, "delivered", "exchanged")
        _, extra = self._swaps(order, item_ids, new_item_ids)
        _afford(user, payment_method_id, extra, "the price difference")
        order["status"], order["exchange_items"] = "exchange requested", sorted(item_ids)
        order["exchange_new_items"] = sorted(new_item_ids)
        order["exchange_payment_method_id"] = payment_method_id
        return self._keep({**order, "exchange_price_difference": extra}, user)

    @tool
    def calculate(self, expression: str) -> str:
        """Work out an expression of numbers, + - * / and brackets."""
        if len(expression) <= _MOST_CHARS:
            whole = _DECIMAL.sub(lambda d: f"({int(d[1] + d[2])}/{10 ** len(d[2])})", expression)
            with suppress(Unreadable, OverflowError):
                if (value := parse.arithmetic(whole).value) is not None:
                    return str(round(float(value), 2))
        raise Illegal("the expression cannot be worked out")

    @tool
    def think(self, thought: str) -> str:
        """Note a thought. It changes nothing."""
        return ""

    @tool
    def transfer_to_human_agents(self, summary: str) -> str:
        """Hand the customer to a person, which ends the conversation."""
        return "Transfer successful"

    def _draft(self, order_id: str, status: str, verb: str) -> tuple[Record, Record]:
        """Return copies of an order that has this status, and of its user."""
        if (order := self.record("orders", order_id))["status"] != status:
            raise Illegal(f"non-{status} order cannot be {verb}")
        return deepcopy(order), deepcopy(self.record("users", order["user_id"]))

    def _keep(self, order: Record, user: Record) -> str:
        self._changed |= {("orders", order["order_id"]): order, ("users", order["user_id"]): user}
        return json.dumps(order)

    def _swaps(self, order: Record, old: list[str], new: list[str]) -> tuple[list[Record], float]:
        """Return the new items, and how much more they cost."""
        if surplus := _surplus(order, old):
            raise Illegal(f"{surplus[0][:20]} not found")
        if len(old) != len(new):
            raise Illegal("the number of items to be exchanged should match")
        variants, extra = [], 0.0
        for item, id in zip((_item(order, each) for each in old), new, strict=True):
            variant = self.record("products", item["product_id"])["variants"].get(id)
            if not (variant and variant["available"]):
                raise Illegal(f"new item {id[:20]} not found or available")
            variants.append(variant)
            extra += variant["price"] - item["price"]
        # The official tool leaves one such sum unrounded, so that the items' order can matter.
        return variants, round(extra, 2)


def _address(*parts: str) -> Record:
    if max(map(len, parts)) > _MOST_CHARS:
        raise Illegal(f"a part of an address has at most {_MOST_CHARS:,} characters")
    return dict(
        zip(("address1", "address2", "city", "state", "country", "zip"), parts, strict=True)
    )


def _item(order: Record, id: str) -> Record:
    items: list[Record] = order["items"]
    return next(each for each in items if each["item_id"] == id)


def _surplus(order: Record, ids: list[str]) -> list[str]:
    return list(Counter(ids) - Counter(each["item_id"] for each in order["items"]))


def _method(user: Record, id: str) -> Record:
    method: Record | None = user["payment_methods"].get(id)
    if not method:
        raise Illegal("payment method not found")
    return method


def _afford(user: Record, id: str, amount: float, what: str) -> None:
    if (method := _method(user, id))["source"] == "gift_card" and method["balance"] < amount:
        raise Illegal(f"insufficient gift card balance to pay for {what}")


def _transact(order: Record, user: Record, kind: str, amount: float, id: str) -> None:
    entry = {"transaction_type": kind, "amount": amount, "payment_method_id": id}
    order["payment_history"].append(entry)
    if (method := _method(user, id))["source"] == "gift_card":
        method["balance"] = round(method["balance"] + (amount if kind == "refund" else -amount), 2)
