"""Write docs/gallery.md from the code: python docs/gallery.py"""

import inspect
import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import gym_core
from gym_core.plugins import registry

PAGE = Path(__file__).with_suffix(".md")
PACKAGES = {path.parent.name for path in PAGE.parents[1].glob("environments/*/__init__.py")}
SHOWN_LEVELS = (0, 1, 4)
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
TYPES = {"integer": "integer", "number": "number", "boolean": "true or false", "string": "text"}

INTRODUCTION = """\
# Gallery

The {count} native environments. `python docs/gallery.py` writes this page from the code, so edit
the docstrings and not the page.

A param is set by the level, unless `-p` or a config's `params` pins it. A setting is fixed when
the environment is built. Each example is the first problem of `gym-core sample NAME`.
"""


def native() -> list[gym_core.PluginSpec]:
    specs = [
        spec
        for spec in registry.specs()
        if spec.kind == "environment"
        and not (spec.rows or spec.named_only)
        and re.split("[.:]", spec.target)[0] in PACKAGES
    ]
    return sorted(specs, key=lambda spec: (family_of(spec), spec.name))


def family_of(spec: gym_core.PluginSpec) -> str:
    return spec.family or "other"


def page() -> str:
    specs = native()
    families = {family: list(members) for family, members in groupby(specs, family_of)}
    contents = [
        [family, ", ".join(f"[{spec.name}](#{spec.name})" for spec in members)]
        for family, members in families.items()
    ]
    parts = [INTRODUCTION.format(count=len(specs)), table(["family", "environments"], contents)]
    for family, members in families.items():
        parts.append(f"## Family: {family}")
        parts += [part for spec in members for part in entry(spec)]
    return "\n\n".join(part.strip("\n") for part in parts) + "\n"


def entry(spec: gym_core.PluginSpec) -> Iterator[str]:
    environment = gym_core.make(spec.name)
    yield f"### {spec.name}"
    yield escaped(inspect.cleandoc(type(environment).__doc__ or spec.summary))
    top = environment.highest_level
    ladder = f"Levels 0 to {top:,}." if top else "One level, 0."
    yield ladder + " It can be [played in steps](episodes.md)." * spec.interactive

    levels = sorted({*(level for level in SHOWN_LEVELS if level < top), top})
    values = [environment.task(level).params for level in levels]
    if rows := [
        [f"`{name}`", allowed(field), *(shown(each[name]) for each in values), meaning(field)]
        for name, field in fields(environment.Params).items()
    ]:
        yield table(["param", "values", *(f"level {n:,}" for n in levels), "meaning"], rows)
    defaults = environment.settings.model_dump(mode="json")
    if rows := [
        [f"`{name}`", allowed(field), shown(defaults[name]), meaning(field)]
        for name, field in fields(environment.Settings).items()
    ]:
        yield table(["setting", "values", "default", "meaning"], rows)

    sample = environment.sample()
    if rules := [rule for rule, _ in environment.cheap_answers(sample.problem)]:
        names = "; ".join(dict.fromkeys(rule.partition(" (ties")[0] for rule in rules))
        yield f"[Cheap rules](check.md#shortcuts): {escaped(names)}."
    yield fenced(sample.prompt)
    if sample.reference is not None:
        plan = "A whole plan, which in steps is given an action at a time:"
        yield plan if environment.in_steps else "A response that scores 1:"
        yield fenced(sample.reference)


def fields(model: type[gym_core.Settings]) -> dict[str, dict[str, Any]]:
    properties: dict[str, dict[str, Any]] = model.model_json_schema()["properties"]
    return properties


def allowed(field: dict[str, Any]) -> str:
    if options := field.get("anyOf"):
        return " or ".join(allowed(each) for each in options if each.get("type") != "null")
    if choices := field.get("enum") or ("const" in field and [field["const"]]):
        return ", ".join(f"`{choice}`" for choice in choices)
    if field.get("type") == "array":
        return f"list of {allowed(field['items'])}" if "items" in field else "list"
    bounds = [f"{sign} {field[key]:,}" for key, sign in BOUNDS.items() if key in field]
    return ", ".join([TYPES.get(field.get("type", ""), "mapping"), *bounds])


def meaning(field: dict[str, Any]) -> str:
    return escaped(" ".join(field.get("description", "").split()))


def shown(value: Any) -> str:
    if value is None:
        return "unset"
    if isinstance(value, str):
        return f"`{value}`"
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if type(value) is int else json.dumps(value)


def escaped(text: str) -> str:
    """Outside code spans, a docstring's `*` and `<` are mathematics, not Markdown."""
    pieces = re.split("(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"[*$]|<(?=\S)", r"\\\g<0>", piece) for piece in pieces[::2]]
    return "".join(pieces)


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in [head, *rows]]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
