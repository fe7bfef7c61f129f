"""All that the docs show, a line each. Run it to print `tests/cases/public_surface.txt`."""

import ast
import dataclasses
import inspect
import re
import textwrap
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import get_args

from pydantic import BaseModel
from typer.main import get_command

from gym_core.cli.app import _app
from gym_core.config.schema import Config
from gym_core.episodes.tools import HasTools
from gym_core.plugins import loader, registry

MODULES = ("gym_core", "gym_core.experience", "gym_core.testing", "gym_core.rewards")
_ROOT = Path(__file__).parents[1]
_PAGES = [_ROOT / "README.md", *_ROOT.glob("docs/*.md"), *_ROOT.glob("examples/**/*.py")]
_CODE = " ".join(
    " ".join(re.findall(r"```.*?```|`.*?`", page.read_text(), re.S))
    if page.suffix == ".md"
    else page.read_text()
    for page in _PAGES
    if page.name != "gallery.md"
)
SHOWN = set(re.findall(r"\w+", _CODE))
"""The words of all the code that the docs show."""
_METHODS = (classmethod, staticmethod, property, cached_property)


def _signature(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature([each for each in bare if each.name != "self"]))


def _attributes(cls):
    """Those that `__init__` sets."""
    if dataclasses.is_dataclass(cls) or "__init__" not in vars(cls):
        return set()
    tree = ast.parse(textwrap.dedent(inspect.getsource(cls.__init__)))
    stored = (node for node in ast.walk(tree) if isinstance(getattr(node, "ctx", 0), ast.Store))
    attributes = (node for node in stored if isinstance(node, ast.Attribute))
    return {node.attr for node in attributes if ast.unparse(node.value) == "self"}


def _members(path, cls):
    owners = [cls, *[HasTools] * issubclass(cls, HasTools)]  # which has no public name itself
    defined = {name: value for each in owners for name, value in vars(each).items()}
    own = {name for name, value in defined.items() if isinstance(value, _METHODS)}
    own |= {name for name in defined if inspect.isfunction(getattr(cls, name, None))}
    own = own.union(*map(_attributes, owners), inspect.get_annotations(cls))
    called_or_extended = re.search(rf"\b{cls.__name__}[(\[]|\({cls.__name__}\)", _CODE)
    if issubclass(cls, BaseModel):
        yield from (f"{path}.{name}" for name in cls.model_fields)
    elif (dataclasses.is_dataclass(cls) or "__init__" in defined) and called_or_extended:
        yield f"{path}{_signature(cls.__init__)}"
    for name in (each for each in own & SHOWN if not each.startswith("_")):
        member = getattr(cls, name, None)
        call = _signature(member) if inspect.isfunction(member) or inspect.ismethod(member) else ""
        yield f"{path}.{name}{call}{' abstract' * getattr(member, '__isabstractmethod__', False)}"


def _names(module):
    for name in module.__all__:
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        yield path + (_signature(value) if inspect.isfunction(value) else "")
        if isinstance(value, ModuleType):
            yield from _names(value)
        elif inspect.isclass(value):
            yield from _members(path, value)


def _commands():
    group = get_command(_app([]))
    for name, command in {"": group, **group.commands}.items():
        words = f"gym-core {name}".strip()
        yield words
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield from (f"{words} argument {place}" for place, _ in enumerate(arguments, 1))
        for option in (each for each in command.params if each not in arguments):
            yield from (f"{words} {flag}" for flag in (*option.opts, *option.secondary_opts))


def _keys(prefix, annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield f"{prefix}{name}"
            yield from _keys(f"{prefix}{name}.", field.annotation)
    for argument in get_args(annotation):
        yield from _keys(prefix, argument)


def _plugins():
    for spec in (each for each in registry.specs() if each.name != "alfworld"):
        plugin, name = loader.load(spec), f"{spec.kind} {spec.name}"
        yield name
        yield from _keys(f"{name} setting ", plugin.Settings)
        if spec.kind == "environment":
            yield from _keys(f"{name} param ", plugin.Params)
            yield from (
                f"{name} problem {each.name}" for each in dataclasses.fields(plugin.Problem)
            )


def lines():
    python = (line for module in MODULES for line in _names(import_module(module)))
    return sorted({*python, *_commands(), *_keys("config ", Config), *_plugins()})


def compare(promised, now):
    """The promised lines that no longer hold, and the lines that are not promised."""
    gone, new = set(promised) - set(now), set(now) - set(promised)
    widened = [(old, line) for old in gone for line in new if _widens(old, line)]
    return sorted(gone - {old for old, _ in widened}), sorted(new - {line for _, line in widened})


def _widens(old, new):
    """`new` is `old` with more optional arguments, where no existing call meets them."""
    before, after = (re.fullmatch(r"([\w.]+)(\(.*\))( abstract)?", line) for line in (old, new))
    if not (before and after and before.group(1, 3) == after.group(1, 3)):
        return False
    (placed, named), (now_placed, now_named) = _arguments(before[2]), _arguments(after[2])
    added = [*now_placed[len(placed) :], *(now_named - named)]
    kept = now_placed[: len(placed)] == placed and named <= now_named
    return kept and all("=" in each or each.startswith("*") for each in added)


def _arguments(signature):
    """Those that go by place, in order, and those that go by name, each as it is written."""
    source = re.sub(r"<(\w+)>", r"\1", signature)
    parts = ast.parse(f"def f{source}: pass").body[0].args
    placed = [*parts.posonlyargs, *parts.args]
    defaults = [None] * (len(placed) - len(parts.defaults)) + parts.defaults

    def written(arguments, values):
        pairs = zip(arguments, values, strict=True)
        return [each.arg + (f"={ast.unparse(value)}" if value else "") for each, value in pairs]

    rest = {
        f"{stars}{each.arg}" for stars, each in (("*", parts.vararg), ("**", parts.kwarg)) if each
    }
    return written(placed, defaults), {*written(parts.kwonlyargs, parts.kw_defaults), *rest}


if __name__ == "__main__":
    print(*lines(), sep="\n")
