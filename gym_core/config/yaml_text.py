"""YAML as people type it: files, with the line of each key, and `KEY=VALUE` arguments."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from gym_core.errors import InputError, Key, dotted

MAX_BYTES = 4_000_000  # a run on all of SCALER stores a config of about 1 MB
MAX_VALUES = 100_000  # this and the next are counted with aliases expanded
MAX_CHARS = 10_000_000
MAX_DEPTH = 32

_TAG = "tag:yaml.org,2002:"
_INT = re.compile(r"^[-+]?[0-9][0-9_]{0,99}$")
_FLOAT = re.compile(r"^[-+]?(?:[0-9][0-9_]*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$")


class _Loader(yaml.SafeLoader):
    """Numbers are decimal. YAML 1.1 reads `1e-6` as text, `010` as 8 and `1:4` as 64."""

    values = depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        # Checked while reading, since PyYAML takes many seconds over a megabyte of brackets.
        self.values, self.depth = self.values + 1, self.depth + 1
        event = self.peek_event()  # type: ignore[no-untyped-call]
        _check_size(self.depth - 1, self.values // 2, event.start_mark)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # as from `!!bool maybe`
            raise _fault(
                f"this is no valid {node.tag.removeprefix(_TAG)}", node.start_mark
            ) from None


class _Dumper(yaml.SafeDumper):
    """Quotes text that either `_Loader` or plain YAML 1.1 would read as a number."""


_Loader.yaml_implicit_resolvers = {
    first: [rule for rule in rules if rule[0].removeprefix(_TAG) in ("bool", "null", "merge")]
    for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _reader_or_writer in (_Loader, _Dumper):
    _reader_or_writer.add_implicit_resolver(_TAG + "int", _INT, list("-+0123456789"))
    _reader_or_writer.add_implicit_resolver(_TAG + "float", _FLOAT, list("-+0123456789."))
_Loader.yaml_constructors = {
    tag: construct
    for tag, construct in yaml.SafeLoader.yaml_constructors.items()
    if tag is None or tag.removeprefix(_TAG) in ("null", "bool", "float", "str", "seq", "map")
}
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value.replace("_", "")))


@dataclass(frozen=True)
class Document:
    data: Any
    lines: dict[Key, int]


def read_yaml(text: bytes, source: str) -> Document:
    """Parse one document. `source` names it in errors."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{source}: larger than the limit of {MAX_BYTES:,} bytes")
    lines: dict[Key, int] = {}
    loader = None
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return Document(None, lines)
        _survey(root, (), lines)
        return Document(loader.construct_document(root), lines)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {_cause(error, text)}") from None
    except yaml.reader.ReaderError as error:
        if error.encoding == "unicode":  # decoded, so the position counts characters
            number = text.decode(errors="replace").count("\n", 0, error.position) + 1
            cause = f"the control character U+{error.character:04X} is not allowed"
        else:
            number = text.count(b"\n", 0, error.position) + 1
            cause = "not UTF-8 text; save the file as UTF-8"
        raise InputError(f"{source}:{number}: {cause}") from None
    except (ValueError, OverflowError):  # PyYAML's scanner lets these through
        line = f":{loader.line + 1}" if loader else ""
        raise InputError(f"{source}{line}: an escape or a number is out of range") from None


def write_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def write_value(value: Any) -> str:
    """Write a value on one line, as `KEY=VALUE` takes it."""
    return yaml.dump([value], Dumper=_Dumper, default_flow_style=True, width=MAX_BYTES)[1:-2]


def _cause(error: yaml.MarkedYAMLError, text: bytes) -> str:
    context, begun, found = error.context, error.context_mark, error.problem_mark
    if context and begun and found and begun.line != found.line:
        context += f" that starts on line {begun.line + 1}"
    cause = ", ".join(filter(None, (context, error.problem)))[:300]
    if "'\\t'" in cause:
        return "found a tab; YAML takes spaces only"
    if "'`'" in cause:
        return "found a backtick; leave out any Markdown fence, and put other text in quotes"
    if "an alias" in cause or "undefined alias" in cause:
        return f"{cause}; a glob that starts with * needs quotes"
    if "escape" in cause:
        return f"{cause}; a path with backslashes needs single quotes, or none"
    if b"\xc2\xa0" in text:
        return f"{cause}; the text has a no-break space, which YAML does not count as a space"
    return cause


def _fault(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _check_size(depth: int, values: int, mark: Any) -> None:
    if depth > MAX_DEPTH:
        raise _fault(f"nested more than {MAX_DEPTH} deep", mark)
    if values > MAX_VALUES:
        raise _fault(f"more than {MAX_VALUES:,} values, with aliases expanded", mark)


def _survey(node: yaml.Node, key: Key, lines: dict[Key, int]) -> int:
    """Note each key's line, and refuse duplicate keys and documents that aliases blow up.

    Gives the number of characters under the node.
    """
    _check_size(len(key), len(lines), node.start_mark)
    if isinstance(node, yaml.ScalarNode):
        return len(node.value)
    children: list[tuple[str | int, yaml.Node, yaml.Node]]
    if isinstance(node, yaml.SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]
    else:
        children = [(name.value, name, value) for name, value in node.value]
    chars = 0
    for part, start, child in children:
        mark, path = start.start_mark, (*key, part)
        if not isinstance(part, str | int):
            raise _fault("a key must be plain text", mark)
        if path in lines:
            raise _fault(f"the key {part!r} is already on line {lines[path]}", mark)
        lines[path] = mark.line + 1
        chars += len(str(part)) + _survey(child, path, lines)
        if chars > MAX_CHARS:
            raise _fault(f"more than {MAX_CHARS:,} characters, with aliases expanded", mark)
    return chars


def assignment(text: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`, reading the value as YAML."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"expected KEY=VALUE, not {text!r}")
    return key.strip(), read_yaml(os.fsencode(value), f"the value of {key}").data


def split(name: str) -> Key:
    return tuple(
        int(part) if part.isdecimal() and len(part) < 10 else part for part in name.split(".")
    )


def assign(data: Any, key: Key, value: Any, above: Key = ()) -> Any:
    """A copy of `data` with `value` at `key`. Parts that YAML aliases share are left alone."""
    if not key:
        return value
    part, here = key[0], (*above, key[0])
    if isinstance(data, list):
        if not isinstance(part, int) or part >= len(data):
            example = dotted((*above, 0, *key[isinstance(part, int) :]))
            reason = f"is a list of {len(data)}; pick an item by its number from 0, as in {example}"
            raise InputError(reason, above)
        return [*data[:part], assign(data[part], key[1:], value, here), *data[part + 1 :]]
    if data is None or isinstance(data, bool):
        data = {}
    if not isinstance(data, Mapping):
        raise InputError(f"is one value, with no key {part!r} under it", above)
    return {**data, part: assign(data.get(part), key[1:], value, here)}
