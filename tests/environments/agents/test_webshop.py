"""The reward and the pages, on a shop whose figures are worked by hand from WebShop's rule."""

import json
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import pytest

import gym_core
from gym_core_agents.webshop import environment, shops


def product(asin, title, price, query="mug", features=("sturdy",)):
    described = {"description": "", "features": features, "attributes": features}
    placed = {"query": query, "categories": [query], "options": {"color": ["red", "blue"]}}
    return {
        "asin": asin,
        "title": title,
        "price": price,
        "price_tag": f"${price}",
        **described,
        **placed,
    }


ORDER = {
    "instruction": "Find me a sturdy mug with color: red",
    "target": 0,
    "attributes": ["sturdy"],
    "options": [["color", "red"]],
    "price_limit": 20,
    "turns": 9,
    "products": [
        product("B01", "Acme tall mug", 10),
        product("B02", "Bolt tall mug", 30),
        product("B03", "Core tall mug", 10, features=["light"]),
        product("B04", "Dune tall lamp", 10, "lamp"),
    ],
}


def played(*actions, **settings):
    shop = gym_core.make("webshop", **settings)
    return reduce(lambda episode, a: episode.act(a), actions, shop.episode(shop.load(ORDER)))


@pytest.mark.parametrize(
    ("asin", "colour", "reward"),
    [
        ("b01", "red", 1),
        ("b01", "blue", 2 / 3),
        ("b02", "red", 2 / 3),
        ("b03", "blue", 1 / 3),
        ("b04", "red", 0),
    ],
)
def test_the_reward_is_the_share_of_wishes_met_times_the_types_factor(asin, colour, reward):
    end = played("search[tall]", f"click[{asin}]", f"click[{colour}]", "click[Buy Now]")
    assert (end.verdict().score, end.verdict().correct) == (pytest.approx(reward), reward == 1)
    assert not any(map(str.isdigit, end.observation))


def test_an_option_is_forgotten_on_leaving_its_item_and_partial_credit_can_be_withheld():
    there = ("search[tall]", "click[b01]")
    end = played(
        *there, "click[red]", "click[< prev]", "click[b01]", "click[buy now]", partial_credit=False
    )
    assert (end.verdict().score, end.verdict().failures) == (0, ("option",))


def test_a_query_cannot_list_products_by_a_hidden_field():
    assert "Total results: 0" in played("search[<q> zzz]").observation
    assert played("search[tall]", "click[b09]").refusal


def test_a_clone_is_read_and_a_missing_file_is_named(monkeypatch):
    def tagger():
        return lambda title: [SimpleNamespace(text=title.split()[-1], pos_="NOUN")]

    for module in (shops, environment):
        monkeypatch.setattr(module, "tagger", tagger)
    (engine := Path("clone/web_agent_site/engine")).mkdir(parents=True)
    (engine / "normalize.py").write_text("raise SystemExit\nCOLOR_SET = ['red']")
    settings = environment.Webshop.Settings(path="clone")
    with pytest.raises(gym_core.InputError, match=r"has no data/items_shuffle_1000\.json"):
        environment.Webshop(settings)
    row = {
        "asin": "B1",
        "name": "Tall mug",
        "pricing": "$1,005.50",
        "query": "Mug ",
        "full_description": "",
    }
    row |= {"product_category": "Home", "small_description": "sturdy"}
    row["customization_options"] = {
        "Color": [{"value": "Red/White"}, {"value": "Dark red"}],
        "Size": None,
    }
    notes = {
        "B1": {
            "attributes": ["sturdy"],
            "instruction": "Get a mug",
            "instruction_attributes": ["sturdy"],
        }
    }
    Path("clone/data").mkdir()
    Path("clone/data/items_shuffle_1000.json").write_text(json.dumps([row, row]))
    Path("clone/data/items_ins_v2_1000.json").write_text(json.dumps(notes))
    asked = {order.instruction for _, order in environment.Webshop(settings).benchmark()}
    assert asked == {"Get a mug with color: red | white", "Get a mug with color: dark red"}
