"""Compare `webshop` with WebShop's own server, on our catalogue written in its files' format.

    python benchmarks/agreement_shop.py CLONE

It needs that server's packages: flask, beautifulsoup4, gym, cleantext, rank_bm25, thefuzz, and
spaCy with en_core_web_sm. Its Lucene index is not run: it is given our search's results.

Both sides play 600 episodes with some random clicks, and every page and reward is compared. Five
rewards differ. In each, a product is bought that misses anyway, and spaCy finds other nouns in its
title than the brand and kind that we take. Read as official data, the same files give the same 500
test goals in the same order, and the same rewards in 200 episodes.

Our last page does not show the reward, and a query such as `<a> ...` lists nothing by hidden
fields. On official data, our expert searches for the product's own title.
"""

import contextlib
import io
import json
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import gym_core
from gym_core_agents.webshop.products import Order, Product
from gym_core_agents.webshop.shops import GeneratedShop

PROBLEMS = 200


def write(clone: Path, orders: Sequence[Order]) -> None:
    """Write the catalogues as one shop, in which each order's product has an instruction."""
    rows, notes = [], dict[str, Any]()
    for order in orders:
        for place, each in enumerate(order.products):
            options = {name: [{"value": v} for v in vs] for name, vs in each.options.items()}
            rows.append(
                {"asin": each.asin, "name": each.title, "pricing": each.price_tag}
                | {"query": each.query, "category": each.categories[0], "images": [""]}
                | {"product_category": " \u203a ".join(each.categories)}
                | {"full_description": each.description, "small_description": each.features}
                | {"customization_options": options}
            )
            wish = {
                "instruction": f"Find me {each.query}",
                "instruction_attributes": order.attributes,
            }
            notes[each.asin] = {"attributes": each.attributes} | (
                wish if place == order.target else {}
            )
    (clone / "data").mkdir(exist_ok=True)
    for name, data in {"shuffle_1000": rows, "ins_v2_1000": notes, "human_ins": {}}.items():
        (clone / f"data/items_{name}.json").write_text(json.dumps(data))


def official(products: Sequence[Product]) -> Any:
    """Start the official environment on the files that were written last."""
    module: Any = import_module("web_agent_site.envs.web_agent_text_env")
    index = GeneratedShop(products).index
    engine = SimpleNamespace(
        search=lambda words, k: [SimpleNamespace(docid=n) for n in index.search(words, k)],
        doc=lambda n: SimpleNamespace(raw=lambda: json.dumps({"id": products[n].asin})),
    )
    module.init_search_engine = lambda num_products: engine
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return module.WebAgentTextEnv(observation_mode="text", limit_goals=-1)


def compare(shop: Any, order: Order, theirs: Any, rng: Random, tally: Counter[str]) -> None:
    """Play to a purchase with some random clicks, and compare each page, and then the reward."""
    episode, page = shop.episode(order), theirs.reset(session=0)[0]
    while not episode.over:
        tally["pages"] += 1
        if page != episode.observation:
            tally["pages that differ"] += 1
            print(f"{page}\n{episode.observation}\n")
        listed = episode.actions()
        action = rng.choice(listed) if rng.random() < 0.3 else episode.expert()
        action = "click[buy now]" if "click[buy now]" in listed and rng.random() < 0.25 else action
        episode, (page, reward, _, _) = episode.act(action), theirs.step(action)
    score = episode.verdict().metrics["webshop_score"]
    tally.update(["purchases", *["full rewards"] * (reward == 1)])
    if abs(score - reward) > 1e-9:
        tally["rewards that differ"] += 1
        print(order.instruction, page, score, reward)


def main(clone: Path) -> None:
    sys.path.append(str(clone))
    sys.modules |= dict.fromkeys(
        ["pyserini", "pyserini.search", "pyserini.search.lucene"], MagicMock()
    )
    sys.modules["web_agent_site.envs.web_agent_site_env"] = MagicMock()
    shops = [gym_core.make("webshop", distribution=each, max_turns=500) for each in ("in", "out")]
    tally, orders = Counter[str](), []
    for number in range(PROBLEMS):
        shop = shops[number % 2]
        orders.append(order := shop.problem(shop.task(number * 8 // PROBLEMS, index=number)))
        write(clone, [order])
        theirs = official(order.products)
        goal = {"instruction_text": order.instruction, "goal_options": dict(order.options)}
        theirs.server.goals[0] |= goal | {"price_upper": order.price_limit or 10**6}
        for attempt in range(3):
            compare(shop, order, theirs, Random(attempt * PROBLEMS + number), tally)
    print("generated problems:", dict(tally))

    write(clone, orders := orders[-20:])
    theirs, tally = official([each for order in orders for each in order.products]), Counter()
    shop, goals = gym_core.make("webshop", path=str(clone), max_turns=500), theirs.server.goals
    for (_, order), goal in zip(shop.benchmark(), [*goals], strict=False):
        wanted = (
            each.partition(", and price")[0]
            for each in (order.instruction, goal["instruction_text"])
        )
        tally.update(["test goals", *["goals that differ"] * (len({*wanted}) > 1)])
        goals[0] = goal | {"instruction_text": order.instruction}  # each side draws its own limit
        goals[0]["price_upper"] = order.price_limit or 10**6
        if tally["test goals"] <= PROBLEMS:
            theirs.server.user_sessions.clear()
            compare(shop, order, theirs, Random(order.instruction), tally)
    print("the same files, read as official ones:", dict(tally))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(shutil.copytree(sys.argv[1], Path(folder, "clone"), ignore=lambda *_: [".git"]))
