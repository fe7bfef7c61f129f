"""A page's accessibility tree as lines of text, in WebArena's form."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

_STATES = ("checked", "selected", "expanded", "pressed", "disabled", "required", "focused")
_ONLY_IF_TRUE = ("disabled", "required", "focused")
_NEVER_SHOWN = ("InlineTextBox", "LineBreak", "ListMarker")
_MERE_STRUCTURE = {
    "generic", "none", "paragraph", "list", "listitem", "strong", "emphasis", "banner",
    "navigation", "LabelText", "Legend", "MenuListPopup", "rowgroup", "sectionheader",
}  # fmt: skip
_NAME_CHARS, _DEEPEST_INDENT = 1000, 20
FIELDS = ("textbox", "searchbox", "spinbutton")


class Node(NamedTuple):
    id: int
    role: str
    name: str
    states: Mapping[str, Any]
    depth: int

    def __str__(self) -> str:
        states = "".join(f" {key}: {value}" for key, value in self.states.items())
        indent = " " * min(self.depth, _DEEPEST_INDENT)
        return f"{indent}[{self.id}] {self.role} {self.name!r}{states}"


def nodes(
    tree: Sequence[Mapping[str, Any]], id_of: Callable[[int], int], unseen: Collection[int] = ()
) -> Iterator[Node]:
    """Yield what is worth showing of Chromium's tree. `id_of` gives an element's number."""
    by_id = {each["nodeId"]: each for each in tree}
    waiting = [(tree[0], 0, "")] if tree else []
    while waiting:
        raw, depth, said = waiting.pop()
        role, element = raw.get("role", {}).get("value", ""), raw.get("backendDOMNodeId")
        name = " ".join(str(raw.get("name", {}).get("value", "")).split())
        children = [by_id.pop(each) for each in raw.get("childIds", ()) if each in by_id]
        states = _states(raw)
        dull = role in _MERE_STRUCTURE and not (name or states) and bool(children)
        repeats = role == "StaticText" and (not name or name == said)
        hidden = raw.get("ignored") or element is None or element in unseen
        if element and not (hidden or dull or repeats or role in _NEVER_SHOWN):
            yield Node(id_of(element), role, name[:_NAME_CHARS], states, depth)
            depth, said = depth + 1, name
        if role not in FIELDS:  # their text is their `value`
            waiting += [(child, depth, said) for child in reversed(children)]


def outside(snapshot: Mapping[str, Any], width: int, height: int) -> set[int]:
    """Return the elements of a DOM snapshot that lie wholly outside the viewport."""
    page = snapshot["documents"][0]
    left, top, elements = page["scrollOffsetX"], page["scrollOffsetY"], page["nodes"]
    boxes = zip(page["layout"]["nodeIndex"], page["layout"]["bounds"], strict=True)
    return {
        elements["backendNodeId"][place]
        for place, (x, y, w, h) in boxes
        if place and not (left - w < x < left + width and top - h < y < top + height)
    }


def _states(raw: Mapping[str, Any]) -> dict[str, Any]:
    given = {each["name"]: each["value"].get("value") for each in raw.get("properties", ())}
    if raw.get("role", {}).get("value") == "RootWebArea":
        return {}
    states = {
        name: str(given[name]).lower()
        for name in _STATES
        if name in given and (given[name] or name not in _ONLY_IF_TRUE)
    }
    if (value := raw.get("value", {}).get("value", "")) != "":
        states["value"] = repr(str(value)[:_NAME_CHARS])
    return states
