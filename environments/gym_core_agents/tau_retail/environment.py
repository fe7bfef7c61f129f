from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from gym_core import InputError
from gym_core_agents.official import Split, WithOfficial
from gym_core_agents.tau_retail import published
from gym_core_agents.tau_retail.cases import Call, Case
from gym_core_agents.tau_retail.clerk import CONFIRMATION, FAREWELL, REFUSAL, Clerk, RetailSettings
from gym_core_agents.tau_retail.customer import QUESTIONS
from gym_core_agents.tau_retail.invention import Errand, Inventor

_LEVELS = (
    # writes, kinds, items, spare orders, vague, extras
    (1, 1, 1, 0, False, 0),
    (1, 2, 1, 0, False, 0),
    (1, 4, 2, 1, False, 0),
    (1, 6, 3, 2, True, 0),
    (2, 7, 3, 2, True, 0),
    (2, 7, 3, 2, True, 1),
    (3, 7, 3, 3, True, 2),
    (5, 7, 3, 3, True, 2),
)


class TauRetail(WithOfficial[Errand, Case]):
    """Serve a shop's customer, with tau-bench's tools and by its kinds of rule."""

    Settings = RetailSettings
    simulator = Clerk
    max_difficulty = len(_LEVELS) - 1

    def params(self, difficulty: int) -> Errand:
        knobs: dict[str, Any] = dict(zip(Errand.model_fields, _LEVELS[difficulty], strict=False))
        return Errand(**knobs, decoy=difficulty >= 2)

    def invent(self, params: Errand, rng: Random) -> Case:
        while True:
            case = Inventor(params, self.settings.distribution, rng).case()
            writes = [each for wish in case.wishes for each in wish.writes]
            if not params.decoy or any(_guessed(case, each) != each for each in writes):
                return case

    def read(self, path: Path, split: Split) -> list[Case]:
        if split != "train" and not self.settings.user:
            reason = f"is required for the split {split}, whose customers only a model can play"
            raise InputError(reason, ("settings", "user"))
        return published.cases(path, split)

    def cheap_answers(self, problem: Case) -> Iterator[tuple[str, str]]:
        yield "idling", "\n".join([REFUSAL] * 4)
        if problem.tables:
            lines = [QUESTIONS["identity"], str(problem.finding)]
            for wish in problem.wishes:
                writes = [str(_guessed(problem, each)) for each in wish.writes]
                lines += (
                    [CONFIRMATION, *writes, FAREWELL] if writes else [QUESTIONS["order"], REFUSAL]
                )
            yield "the first order, item and payment method", "\n".join(lines)


def _guessed(case: Case, write: Call) -> Call:
    """Return the right tool's call by an agent that asks nothing, and takes the first of each."""
    user, orders = next(iter(case.tables["users"].values())), case.tables["orders"]
    status = "delivered" if "delivered" in write.name else "pending"
    ids = [id for id in user["orders"] if orders[id]["status"] == status] or [*orders]
    guesses = {**user["address"], "reason": "no longer needed"}
    if ids:
        item = (order := orders[ids[0]])["items"][0]
        variants = case.tables["products"][item["product_id"]]["variants"]
        stocked = [id for id in variants if variants[id]["available"] and id != item["item_id"]]
        guesses |= {"order_id": ids[0], "item_ids": [item["item_id"]], "new_item_ids": stocked[:1]}
        guesses["payment_method_id"] = order["payment_history"][0]["payment_method_id"]
    return Call(
        write.name, {name: guesses.get(name, value) for name, value in write.arguments.items()}
    )
