"""The official data, tasks, rules and tool descriptions, read from a clone. None of it is run."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gym_core import Illegal, InputError
from gym_core_agents.official import PATH, Split, read_json, required
from gym_core_agents.tau_retail.cases import Call, Case, Tables, Wish, call
from gym_core_agents.tau_retail.store import TRANSFER, Store, is_a_write

_FILES = {"train": "tasks_train.py", "validation": "tasks_dev.py", "test": "tasks_test.py"}
_TEMPLATED = re.compile(r"Your name is (.+?) and your (.+?)\. You are [^.]*\. (.*)", re.DOTALL)


class Domain(NamedTuple):
    tables: Tables
    rules: str
    tools: list[Any]


def _folder(clone: Path) -> Path:
    return required(clone, "tau_bench/envs/retail/wiki.md", "wiki.md").parent


@cache
def domain(clone: Path) -> Domain:
    folder = _folder(clone)
    names = ("users", "orders", "products")
    tables = {name: read_json(required(folder, f"data/{name}.json")) for name in names}
    own = sorted(each["function"]["name"] for each in Store(tables).tools())
    tools = [_schema(required(folder, f"tools/{name}.py")) for name in own]
    return Domain(tables, (folder / "wiki.md").read_text("utf-8"), tools)


def cases(clone: Path, split: Split) -> list[Case]:
    tree = _parsed(required(_folder(clone), _FILES[split]))
    listed = next(node.value for node in tree.body if isinstance(node, ast.Assign))
    return [_case(task, domain(clone).tables) for task in _data(listed)]


def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file} is not Python: {error}", PATH) from None


def _schema(file: Path) -> Any:
    for node in ast.walk(_parsed(file)):
        if isinstance(node, ast.FunctionDef) and node.name == "get_info":
            return _data(next(n.value for n in node.body if isinstance(n, ast.Return)))
    raise InputError(f"{file} has no get_info", PATH)


def _data(node: Any) -> Any:
    """Read a literal, in which a call such as `Task(user_id=…)` stands for a mapping."""
    if isinstance(node, ast.Call):
        return {each.arg: _data(each.value) for each in node.keywords}
    if isinstance(node, ast.List):
        return [*map(_data, node.elts)]
    return ast.literal_eval(node)


def _case(task: dict[str, Any], tables: Tables) -> Case:
    gold = [Call(each["name"], each["kwargs"]) for each in task["actions"]]
    writes = [*_accepted(gold, tables)]
    user, identity, opening = tables["users"][task["user_id"]], "", ""
    finding = call("find_user_id_by_name_zip", **user["name"], zip=user["address"]["zip"])
    if found := _TEMPLATED.fullmatch(task["instruction"]):
        identity, opening = f"My name is {found[1]} and my {found[2]}.", found[3].strip()
        if "@" in identity:
            finding = call("find_user_id_by_email", email=user["email"])
    lookups = [call("get_user_details", user_id=task["user_id"]), *_lookups(writes, tables)]
    writes += [each for each in gold if each.name == TRANSFER]
    proposal = "I will make the changes that you asked for. Shall I go ahead?"
    wish = Wish(opening, {}, tuple(lookups), proposal, tuple(writes), tuple(task["outputs"]))
    return Case(identity, finding, (wish,), task["instruction"])


def _accepted(gold: list[Call], tables: Tables) -> Iterator[Call]:
    """Yield the gold writes that take effect. The tools refuse some of the official ones."""
    store = Store(tables)
    for each in gold:
        try:
            if is_a_write(each.name):
                store.call(each.name, each.arguments)
                yield each
        except Illegal:
            continue


def _lookups(writes: list[Call], tables: Tables) -> Iterator[Call]:
    for arguments in (each.arguments for each in writes if "order_id" in each.arguments):
        yield call("get_order_details", order_id=arguments["order_id"])
        for item in tables["orders"][arguments["order_id"]]["items"]:
            if "new_item_ids" in arguments and item["item_id"] in arguments["item_ids"]:
                yield call("get_product_details", product_id=item["product_id"])
