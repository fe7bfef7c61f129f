"""Experts for some tasks. Each yields the actions that are left, of which the first is taken."""

import operator
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from gym_core import tool_call
from gym_core_agents.web.tree import Node

Actions = Iterator[str]
_OPERATIONS = {"+": operator.add, "-": operator.sub, "x": operator.mul}


class Sight(NamedTuple):
    task: str
    nodes: Sequence[Node]
    clicked: Collection[int]
    typed: Collection[tuple[int, str]]

    @property
    def quoted(self) -> list[str]:
        return re.findall(r'"([^"]*)"', self.task)

    @property
    def listed(self) -> list[str]:
        """The names that the task says to select."""
        names: str = re.findall(r"Select (.*?) (?:from the .*list )?and click", self.task)[0]
        return names.split(", ")

    def having(self, role: str) -> list[Node]:
        return [each for each in self.nodes if each.role == role]

    def click(self, role: str, name: str) -> Actions:
        return (_click(each) for each in self.having(role) if each.name == name)

    def fill(self, *texts: str, button: str = "Submit") -> Actions:
        for field, text in zip(self.having("textbox"), texts, strict=False):
            if (field.id, text) not in self.typed:
                yield tool_call("type", id=field.id, text=text)
        yield from self.click("button", button)


def _click(node: Node) -> str:
    return tool_call("click", id=node.id)


def _link(sight: Sight) -> Actions:
    """A link is styled text, which a plain word may look like. Other tabs may hide it."""
    for node in sight.having("StaticText"):
        if node.name == sight.quoted[0] and node.id not in sight.clicked:
            yield _click(node)
    tabs = sight.having("tab")
    now = next((n for n, each in enumerate(tabs) if each.states.get("expanded") == "true"), -1)
    yield from map(_click, [*tabs[now + 1 :], *tabs[:now]])


def _choose(role: str, state: str, *, several: bool) -> Callable[[Sight], Actions]:
    def expert(sight: Sight) -> Actions:
        names = sight.listed if several else [", ".join(sight.listed)]
        for node in sight.having(role):
            wanted, chosen = node.name in names, node.states.get(state) == "true"
            if wanted != chosen and (wanted or several):
                yield _click(node)
        yield from sight.click("button", "Submit")

    return expert


def _in_a_case(sight: Sight) -> Actions:
    return sight.fill((str.upper if "upper case" in sight.task else str.lower)(sight.quoted[0]))


def _table(sight: Sight) -> Actions:
    cells = [each.name for each in sight.nodes if each.role.lower().endswith("cell")]
    key = re.findall(r"value of (.*) into", sight.task)[0]
    return sight.fill(dict(zip(cells[::2], cells[1::2], strict=True))[key])


def _arithmetic(sight: Sight) -> Actions:
    text = " ".join(each.name for each in sight.having("StaticText"))
    left, sign, right = re.findall(r"(\d+) ([-+x]) (\d+)", text)[0]
    return sight.fill(str(_OPERATIONS[sign](int(left), int(right))))


def _dialog(sight: Sight) -> Actions:
    return sight.click("button", {"x": "Close"}.get(sight.quoted[0], sight.quoted[0]))


_CHECKBOXES = _choose("checkbox", "checked", several=True)
EXPERTS: dict[str, Callable[[Sight], Actions]] = {
    "choose-list": _choose("option", "selected", several=False),
    "click-button": lambda sight: sight.click("button", sight.quoted[0]),
    "click-checkboxes": _CHECKBOXES,
    "click-checkboxes-large": _CHECKBOXES,
    "click-checkboxes-transfer": _CHECKBOXES,
    "click-collapsible-2": _link,
    "click-dialog-2": _dialog,
    "click-link": _link,
    "click-option": _choose("radio", "checked", several=False),
    "click-tab-2": _link,
    "enter-password": lambda sight: sight.fill(*sight.quoted * 2),
    "enter-text": lambda sight: sight.fill(*sight.quoted),
    "enter-text-2": _in_a_case,
    "enter-text-dynamic": lambda sight: sight.fill(*sight.quoted),
    "login-user": lambda sight: sight.fill(*sight.quoted, button="Login"),
    "read-table": _table,
    "simple-arithmetic": _arithmetic,
}
