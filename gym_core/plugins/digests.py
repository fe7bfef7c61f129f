"""A digest of the user's code behind an environment, by which an edit of it is noticed."""

import ast
import inspect
import sys
from contextlib import suppress
from typing import Any

from gym_core.contracts.environment import Environment
from gym_core.contracts.task import derive_seed
from gym_core.errors import canonical
from gym_core.plugins import graders


def code_digest(environment: Environment[Any, Any]) -> str | None:
    """Hash its classes and any grader, with all that they name in their files. None if built in.

    Comments, layout and a file's other plugins do not count, nor does code that is only imported.
    """
    if environment._digest:
        return environment._digest
    grader = graders.declared.get(canonical(str(getattr(environment.settings, "grader", ""))))
    parts = (*type(environment).__mro__, environment.simulator, type(environment.dynamics), grader)
    statements = []
    for part in filter(None, parts):
        package = part.__module__.partition(".")[0]
        if not (package.startswith("gym_core") or package in sys.stdlib_module_names):
            with suppress(OSError, TypeError, KeyError, SyntaxError):  # it has no source to read
                source = inspect.getsource(sys.modules[part.__module__])
                statements += _reached(source, part.__qualname__)
    return f"{derive_seed(*statements):x}" if statements else None


def _reached(source: str, name: str) -> list[str]:
    """Return the top-level statements that define this name, and those that they use in turn."""
    waiting, wanted, reached = ast.parse(source).body, {name.partition(".")[0]}, list[ast.stmt]()
    while found := [each for each in waiting if _defined(each) & wanted]:
        waiting, reached = [each for each in waiting if each not in found], reached + found
        wanted |= {n.id for each in found for n in ast.walk(each) if isinstance(n, ast.Name)}
    return sorted(map(ast.unparse, reached))


def _defined(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}
