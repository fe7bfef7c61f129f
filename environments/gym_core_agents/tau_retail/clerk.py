"""One conversation with a customer. A reply with no tool call is said to them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from gym_core import DeadEnd, Illegal, ServiceSettings, SimulatedUser, Simulator, Verdict
from gym_core_agents.official import Source
from gym_core_agents.tau_retail import published
from gym_core_agents.tau_retail.cases import Call, Case, call
from gym_core_agents.tau_retail.customer import QUESTIONS, Customer
from gym_core_agents.tau_retail.store import TRANSFER, Store, is_a_write

_OFFICIAL_TURNS, _SUMMARY_CHARS = 30, 200
_RULES = (
    "You serve a shop's customer. A reply with no tool call is said to them. Ask for what you need "
    "to know. Identify them with a tool before any change. Say what each change will be, and get "
    "their yes before you make it. Only a pending order can be cancelled or modified."
)
_RETURNS = (
    "Only a delivered order can be returned or exchanged, and only once, so name all its items "
    "together. A refund for a return goes to the original payment method, or to a gift card."
)
_FURTHER = (
    "An item can be swapped only for an available variant of the same product. Never change an "
    "order of another user. Refuse what these rules do not allow, and go on with the conversation. "
    "Transfer the customer only if they ask for a person."
)
CONFIRMATION, REFUSAL = "Shall I go ahead?", "I am sorry, but I cannot do that."
FAREWELL = "That is done. Is there anything else?"


class RetailSettings(Source):
    user: ServiceSettings | None = Field(
        None, description="A model that plays the customer, in place of the script."
    )

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return ServiceSettings.may_change(key[1:]) if key[0] == "user" else super().may_change(key)


class Clerk(Simulator[Case]):
    """The scripted customer always follows the talk, since the expert goes by what it has told."""

    _user: SimulatedUser | None = None
    _made: tuple[Call, ...] = ()
    """The calls that the tools accepted."""
    _said: tuple[str, ...] = ()
    _broken: str | None = None
    """The first rule that a write broke."""
    _result = ""

    def reset(self, problem: Case) -> str:
        self._case, self._customer = problem, Customer(problem)
        self._domain = None if problem.tables else published.domain(Path(self.settings.path))
        self._tables = self._domain.tables if self._domain else problem.tables
        self._store = Store(self._tables)
        if self.settings.user:
            self._user = SimulatedUser(self.settings.user, problem.brief)
        self._result = self._user.reply() if self._user else problem.wishes[0].opening
        return self._result

    def goal(self) -> str:
        if self._domain:
            return self._domain.rules
        offered = self._case.tools
        returns = not offered or "return_delivered_order_items" in offered
        return " ".join([_RULES, *[_RETURNS] * returns, *[_FURTHER] * (not offered)])

    def turns(self) -> int:
        if self._domain and self._user:
            return _OFFICIAL_TURNS
        steps = (len(w.facts) + len(w.lookups) + len(w.writes) + 2 for w in self._case.wishes)
        return 10 * (1 + (2 + sum(steps)) * 3 // 20)

    def tools(self) -> list[Any]:
        every = self._domain.tools if self._domain else self._store.tools()
        offered = self._case.tools
        return [each for each in every if not offered or each["function"]["name"] in offered]

    def call(self, name: str, arguments: Mapping[str, Any]) -> str:
        self._result = str(self._store.call(name, arguments))
        self._made += (Call(name, dict(arguments)),)
        if is_a_write(name):
            self._customer.writes += 1
            self._broken = self._broken or self._broken_rule()
        self.done = name == TRANSFER
        return self._result

    def step(self, action: str) -> str:
        if not action.strip():
            raise Illegal("say something to the customer, or call a tool")
        self._said += (action,)
        self._result = "" if self._customer.done else self._customer.reply(action)
        if self._user:
            self._customer.ignored, self._result = 0, self._user.reply(action)
        self.done = self._user.done if self._user else self._customer.done
        return self._result

    def verdict(self) -> Verdict:
        gold = Store(self._tables)
        for each in self._gold_writes():
            gold.call(each.name, each.arguments)
        if not self._store.equals(gold):
            return Verdict.wrong("database", "the database does not end as the customer wished")
        if not all(self._was_said(each) for wish in self._case.wishes for each in wish.outputs):
            return Verdict.wrong("outputs", "the customer was not told what they asked")
        if self._broken:
            return Verdict.wrong(self._broken, "a change was made too soon")
        is_cut_short = not (self._domain or self._user) and self._customer.place < len(
            self._case.wishes
        )
        if not self.done or is_cut_short:
            return Verdict.wrong("unfinished", "the conversation did not reach its end")
        return Verdict.correct()

    def actions(self) -> Iterator[str]:
        """List some questions, and the simpler calls whose arguments the agent has seen."""
        yield from (*QUESTIONS.values(), CONFIRMATION, REFUSAL, FAREWELL)
        offered = {each["function"]["name"] for each in self.tools()}
        yield from dict.fromkeys(str(each) for each in self._known_calls() if each.name in offered)

    def expert(self) -> str:
        customer = self._customer
        if customer.done:
            return "Thank you, and goodbye."
        if self._broken:
            raise DeadEnd("a rule has been broken")
        if "identity" not in customer.told:
            return QUESTIONS["identity"]
        if not self._is_identified():
            return str(self._case.finding)
        wish = customer.wish
        if topic := next((each for each in wish.facts if each not in customer.told), None):
            return QUESTIONS[topic]
        if lookup := next((each for each in wish.lookups if each not in self._made), None):
            return str(lookup)
        made = [each for each in self._made if is_a_write(each.name)]
        if made != self._gold_writes()[: len(made)]:
            raise DeadEnd("the database has been changed in another way")
        outputs = f"It is {' and '.join(wish.outputs)}."
        if not wish.writes[customer.writes :]:
            return outputs if wish.outputs else FAREWELL if wish.writes else REFUSAL
        if not all(map(self._was_said, wish.outputs)):
            return outputs
        return str(wish.writes[customer.writes]) if customer.agreed else wish.proposal

    def summary(self) -> str:
        """Sum a record up by its status and items, or by what it lists."""
        last = self._made[-1].arguments if self._result.startswith("{") and self._made else {}
        if "order_id" in last:
            order = self._store.record("orders", last["order_id"])
            items = ", ".join(each["name"] for each in order["items"])
            return f"Order {order['order_id']} is {order['status']}. It holds: {items}."
        if "product_id" in last:
            product = self._store.record("products", last["product_id"])
            stocked = sum(each["available"] for each in product["variants"].values())
            return (
                f"{product['name']} has {len(product['variants'])} variants, {stocked} available."
            )
        if "user_id" in last:
            user = self._store.record("users", last["user_id"])
            street = user["address"]["address1"]
            return f"The user has {len(user['orders'])} orders, and lives at {street}."
        return self._result[:_SUMMARY_CHARS]

    def copy(self) -> Self:
        other = copy(self)
        other._store, other._customer = self._store.copy(), copy(self._customer)
        other._user = copy(self._user)
        return other

    def _gold_writes(self) -> list[Call]:
        return [each for wish in self._case.wishes for each in wish.writes if each.name != TRANSFER]

    def _is_identified(self) -> bool:
        return any(each.name.startswith("find_user") for each in self._made)

    def _broken_rule(self) -> str | None:
        """Name the rule that a write now breaks. The official reward checks neither."""
        if self._domain:
            return None
        if not self._is_identified():
            return "unidentified"
        return None if self._user or self._customer.agreed else "unconfirmed"

    def _was_said(self, output: str) -> bool:
        if self._domain or self._user:
            return any(output.lower() in each.lower().replace(",", "") for each in self._said)
        return self._customer.answers == {output}  # so that listing every order's does not win

    def _known_calls(self) -> Iterator[Call]:
        yield call("list_all_product_types")
        if "identity" in self._customer.told:
            yield self._case.finding
        ids: list[str] = []
        if not self._customer.done and "order" in self._customer.told:
            ids += re.findall(r"#W\d+", self._customer.wish.facts["order"])
        for each in self._made:
            if each.name.startswith("find_user"):
                yield from self._user_lookup(each)
            elif each.name == "get_user_details":
                ids += self._store.record("users", each.arguments["user_id"])["orders"]
        for id in dict.fromkeys(ids):
            yield (lookup := call("get_order_details", order_id=id))
            for reason in ("no longer needed", "ordered by mistake"):
                yield call("cancel_pending_order", order_id=id, reason=reason)
            order = self._store.record("orders", id)
            paid = order["payment_history"][0]["payment_method_id"]
            for item in order["items"] if lookup in self._made else ():
                yield call("get_product_details", product_id=item["product_id"])
                yield call(
                    "return_delivered_order_items",
                    order_id=id,
                    item_ids=[item["item_id"]],
                    payment_method_id=paid,
                )

    def _user_lookup(self, finding: Call) -> Iterator[Call]:
        with suppress(Illegal):  # the zip code that found the user may have changed since
            found = Store(self._tables).call(finding.name, finding.arguments)
            yield call("get_user_details", user_id=found)
