"""A JSON Schema of the config as people write it, from the models and the installed plugins.

It keeps to draft 7, which editors know best. Rules that span several keys are left to `plan`.
"""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel, PydanticInvalidForJsonSchema
from pydantic.json_schema import GenerateJsonSchema

from gym_core.config.schema import Config
from gym_core.config.source import STAMPS
from gym_core.errors import InputError
from gym_core.plugins import loader, registry

Schema = dict[str, Any]

_NULL: Schema = {"type": "null"}
_MERGED = ("chat", "curriculum", "reward", "eval", "trainer", "limits", "logging")
_DEFINITIONS = "#/definitions/"


def config_schema() -> Schema:
    """Return the schema. It requires no key, since `--set` may supply any of them."""
    definitions: dict[str, Schema] = {}
    config = _of_model(Config, "", definitions)
    keys = config["properties"]
    for kind in ("curriculum", "reward", "trainer"):
        definitions[kind] = _block(kind, definitions)
        form = _ref(kind)
        if kind == "curriculum":
            form = _one_or_more({"type": "array", "items": form, "minItems": 1})
        if kind == "reward":  # a list is short for the parts of a `sum`
            form = {"anyOf": [form, {"type": "array", "minItems": 1}]}
        keys[kind] = {"description": keys[kind]["description"], **form}
    definitions["EnvironmentEntry"] = _entry(definitions["EnvironmentEntry"], definitions)
    definitions["BenchmarkEntry"] = _named_or(
        _ref("environment_name"), definitions["BenchmarkEntry"], []
    )
    whole = {}
    for key, form in keys.items():
        keys[key] = {"description": form.pop("description"), "anyOf": [form, _NULL]}
        if key in _MERGED:
            whole[key] = {"anyOf": [form, _NULL]}
            keys[key]["anyOf"].append({"type": "object"})
    # Over a base, a mapping may lack its `kind`, and any of its keys may be null.
    config |= {"if": {"required": ["extends"]}, "else": {"properties": whole}}
    keys |= {key: {"description": "Written by a run, and ignored."} for key in STAMPS}
    del config["required"]
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A gym-core config"}
    return {**head, **config, "definitions": definitions}


class _AsWritten(GenerateJsonSchema):
    """With the short forms that `Settings` takes."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Schema:
        form = super().model_schema(schema)
        return {key: value for key, value in form.items() if key not in ("title", "description")}

    def literal_schema(self, schema: Any) -> Schema:
        return _loosely(super().literal_schema(schema), schema["expected"])

    def enum_schema(self, schema: Any) -> Schema:
        return _loosely(super().enum_schema(schema), (each.value for each in schema["members"]))

    def list_schema(self, schema: Any) -> Schema:
        return _one_or_more(super().list_schema(schema))

    def set_schema(self, schema: Any) -> Schema:
        return _one_or_more(super().set_schema(schema))

    def frozenset_schema(self, schema: Any) -> Schema:
        return _one_or_more(super().frozenset_schema(schema))

    def tuple_schema(self, schema: Any) -> Schema:
        form = super().tuple_schema(schema)
        if "prefixItems" not in form:
            return _one_or_more(form)
        return {"items": form.pop("prefixItems"), **form}

    def dict_schema(self, schema: Any) -> Schema:
        return {**super().dict_schema(schema), "type": ["object", "null"]}


def _of_model(model: type[BaseModel], prefix: str, definitions: dict[str, Schema]) -> Schema:
    form = model.model_json_schema(
        ref_template=f"{_DEFINITIONS}{prefix}{{model}}", schema_generator=_AsWritten
    )
    definitions |= {prefix + name: part for name, part in form.pop("$defs", {}).items()}
    return dict(definitions[form["$ref"].removeprefix(_DEFINITIONS)]) if "$ref" in form else form


def _block(kind: registry.Kind, definitions: dict[str, Schema]) -> Schema:
    cases = []
    for name, models in _installed(kind, ["Settings"], definitions):
        form = models["Settings"]
        cases.append(
            _case("kind", name, {**form, "properties": {"kind": {}, **form["properties"]}})
        )
    name_form = _names(kind, definitions)
    keys = {"kind": {"description": f"Which {kind}; the other keys are its settings.", **name_form}}
    return _named_or(name_form, {"properties": keys, "required": ["kind"]}, cases)


def _entry(entry: Schema, definitions: dict[str, Schema]) -> Schema:
    cases = []
    for name, models in _installed("environment", ["Settings", "Params"], definitions):
        knobs = models["Params"]
        knobs.pop("required", None)  # the level gives those that are not pinned
        for knob in knobs["properties"].values():
            knob.pop("default", None)
        parts = {key.lower(): {**form, "type": ["object", "null"]} for key, form in models.items()}
        cases.append(_case("name", name, {"properties": parts}))
    name_form = _names("environment", definitions)
    entry["properties"]["name"] |= name_form
    return _named_or(name_form, entry, cases)


def _installed(
    kind: registry.Kind, members: list[str], definitions: dict[str, Schema]
) -> Iterator[tuple[str, dict[str, Schema]]]:
    for spec in (spec for spec in registry.specs() if spec.kind == kind):
        prefix = re.sub(r"\W", "_", f"{kind}_{spec.name}_")
        try:
            plugin = loader.load(spec)
            models = {
                each: _of_model(getattr(plugin, each), prefix, definitions) for each in members
            }
        except (InputError, PydanticInvalidForJsonSchema) as error:
            logging.getLogger(__name__).warning("any keys pass for %s: %s", spec.name, error)
        else:
            yield spec.name, models


def _names(kind: registry.Kind, definitions: dict[str, Schema]) -> Schema:
    """Offer the installed names, and pass any other, which may be a glob or another plugin."""
    specs = (spec for spec in registry.specs() if spec.kind == kind)
    known = [{"const": spec.name, "description": spec.summary} for spec in specs]
    definitions[f"{kind}_name"] = {"anyOf": [*known, {"type": "string", "minLength": 1}]}
    return _ref(f"{kind}_name")


def _named_or(name: Schema, mapping: Schema, cases: list[Schema]) -> Schema:
    checked = {**mapping, "type": "object", **({"allOf": cases} if cases else {})}
    return {"anyOf": [name, checked]}


def _case(key: str, name: str, form: Schema) -> Schema:
    return {"if": {"properties": {key: _spellings([name])}, "required": [key]}, "then": form}


def _one_or_more(form: Schema) -> Schema:
    return form if form.get("minItems", 0) > 1 else {"anyOf": [form, form.get("items", {})]}


def _loosely(form: Schema, choices: Iterable[object]) -> Schema:
    names = [choice for choice in choices if isinstance(choice, str)]
    return {"anyOf": [form, _spellings(names)]} if names else form


def _spellings(names: Iterable[str]) -> Schema:
    """Return a pattern for these names in any case, for which JSON Schema has no flag."""

    def either(char: str) -> str:
        if char.isascii() and char.isalpha():
            return f"[{char.lower()}{char.upper()}]"
        return "[-_]" if char in "-_" else f"\\{char}" if char in "^$.*+?()[]{}|\\" else char

    choices = "|".join("".join(map(either, name)) for name in names)
    return {"type": "string", "pattern": f"^({choices})$"}


def _ref(name: str) -> Schema:
    return {"$ref": _DEFINITIONS + name}
