"""A simulator's tools: typed methods, whose schemas come from their signatures."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from gym_core.errors import Illegal, RunError

MethodT = TypeVar("MethodT", bound=Callable[..., Any])
Schema = Mapping[str, Any]
_MARK = "_is_a_tool"
_NAMED = 3
_PARAMETERS = ("parameters", "inputSchema", "input_schema")
_SCHEMA_KEYS = {"type", "properties", "$ref", "anyOf", "oneOf", "allOf"}
_SHAPE = (
    'of {"type": "function", "function": {"name": …, "description": …, '
    '"parameters": {"type": "object", "properties": {…}}}}'
)


def tool(method: MethodT) -> MethodT:
    """Offer a method of a `Simulator` or a `Tool` to the model. Its docstring describes it."""
    setattr(method, _MARK, True)
    return method


class HasTools:
    """What a `Simulator` and a `Tool` share."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def close(self) -> None:
        """Let go of whatever it holds, even after a failure halfway through its start."""

    def tools(self) -> Sequence[Schema]:
        """The schemas of its `@tool` methods. Override this and `call` where tools vary.

        Each is OpenAI's `{"type": "function", "function": {name, description, parameters}}`.
        """
        owner: type = type(self)
        return list(schemas_of(owner))

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """Run one of `tools`. A result that is not text is shown as JSON."""
        owner: type = type(self)
        return getattr(self, name)(**checked(tools_of(owner)[name], arguments))


@cache
def tools_of(owner: type) -> dict[str, type[BaseModel]]:
    """Return the model of each tool's arguments, in the order of their definitions."""
    members = {name: each for base in reversed(owner.__mro__) for name, each in vars(base).items()}
    return {name: _arguments(each) for name, each in members.items() if hasattr(each, _MARK)}


@cache
def schemas_of(owner: type) -> list[Schema]:
    """Return the schemas of a class's tools, as OpenAI's API takes them."""
    found: list[Schema] = []
    for name, model in tools_of(owner).items():
        parameters = model.model_json_schema(schema_generator=_Untitled)
        del parameters["title"], parameters["additionalProperties"]
        description = inspect.getdoc(getattr(owner, name)) or ""
        function = {"name": name, "description": description, "parameters": parameters}
        found.append({"type": "function", "function": function})
    return found


def in_openai_form(tools: Any) -> tuple[Schema, ...]:
    """Return tools' schemas in full. A bare function's schema will do, and so will MCP's."""
    if not isinstance(tools, list | tuple):
        raise RunError(f"tools() returned {type(tools).__name__}, and must return a list {_SHAPE}")
    found: list[Schema] = []
    for each in tools:
        function = each.get("function", each) if isinstance(each, Mapping) else None
        if not (isinstance(function, Mapping) and isinstance(function.get("name"), str)):
            raise RunError(f"tools() returned {each!r:.80} in its list, which must be {_SHAPE}")
        given = (function[key] for key in _PARAMETERS if function.get(key))
        parameters = next(given, {"type": "object", "properties": {}})
        if not (isinstance(parameters, Mapping) and _SCHEMA_KEYS & parameters.keys()):
            fault = f"parameters for {function['name']} that are no JSON schema"
            raise RunError(f"tools() returned {fault}; it must return a list {_SHAPE}")
        whole = {"name": function["name"], "description": function.get("description") or ""}
        rest = {k: v for k, v in function.items() if k not in (*whole, *_PARAMETERS, "type")}
        found.append({"type": "function", "function": {**whole, "parameters": parameters, **rest}})
    return tuple(found)


def checked(model: type[BaseModel], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return a call's validated arguments, or raise `Illegal` with what the model must mend."""
    try:
        values = model.model_validate(arguments)
    except ValidationError as error:
        known = [field.alias for field in model.model_fields.values()]
        faults = dict.fromkeys(
            f"{each['loc'][0]}: {each['msg'].lower()}"
            if each["loc"] and each["loc"][0] in known
            else f"its arguments are: {', '.join(map(str, known)) or 'none'}"
            for each in error.errors()[:_NAMED]
        )
        raise Illegal("; ".join(faults)) from None
    return {str(field.alias): getattr(values, name) for name, field in model.model_fields.items()}


def _arguments(method: Callable[..., Any]) -> type[BaseModel]:
    """Make the model of a method's arguments. Aliases allow names such as `json`."""
    hints, fields = get_type_hints(method, include_extras=True), dict[str, Any]()
    for place, each in enumerate([*inspect.signature(method).parameters.values()][1:]):
        if each.name not in hints or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise TypeError(f"the tool {method.__name__} needs a name and a type for `{each}`")
        default = ... if each.default is each.empty else each.default
        fields[f"argument_{place}"] = hints[each.name], Field(default, alias=each.name)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model(method.__name__, __config__=config, **fields)


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
