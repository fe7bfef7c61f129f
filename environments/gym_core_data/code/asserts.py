"""Tests that are written in Python. They are read here, and run only in a sandbox."""

import ast
import builtins
import warnings
from typing import Any

from gym_core import InputError
from gym_core_data.code.cases import Case
from gym_core_data.code.prelude import imports_for


def parsed(source: str) -> ast.Module | None:
    """Return the syntax tree, or None if this is not Python."""
    tree: ast.Module | None = _compiled(source, ast.PyCF_ONLY_AST)
    return tree


def compiles(source: str) -> bool:
    return _compiled(source, 0) is not None


def _compiled(source: str, flags: int) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes such as "\d"
            return compile(source, "row", "exec", flags)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def literal_cases(tests: ast.Module, function: str) -> list[Case] | None:
    """Return the cases if all the tests are `assert function(literals) == literal`."""
    cases = []
    for statement in tests.body:
        match statement:
            case ast.Assert(
                ast.Compare(ast.Call(ast.Name(name), given, []), [ast.Eq()], [expected])
            ) if name == function:
                try:
                    arguments = [*map(ast.literal_eval, given)]
                    cases.append(Case.of_call(arguments, ast.literal_eval(expected)))
                except (ValueError, TypeError):
                    return None
            case _:
                return None
    return cases


def with_check_called(harness: str, tests: ast.Module, function: str) -> str:
    """Add the call of `check(candidate)`, where a harness only defines it, as HumanEval's do."""
    defined = any(isinstance(each, ast.FunctionDef) and each.name == "check" for each in tests.body)
    used = any(isinstance(node, ast.Name) and node.id == "check" for node in ast.walk(tests))
    return f"{harness}\ncheck({function})" if defined and not used else harness


def tested_function(tests: ast.Module, solution: str) -> str:
    """Return the name of the one function that the tests call and do not define."""
    nodes = list(ast.walk(tests))
    called = {n.func.id for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)}
    called -= {n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    called -= {n.asname or n.name for n in nodes if isinstance(n, ast.alias)}
    called -= {n.arg for n in nodes if isinstance(n, ast.arg)}
    called -= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    definitions = _definitions(solution)
    called -= {each.name for each in definitions if isinstance(each, ast.ClassDef)}
    unknown = {name for name in called if not (hasattr(builtins, name) or imports_for(name))}
    # A function may have a standard name, such as `sum`, beside a `set` that is the real one.
    names = (
        called & {each.name for each in definitions} | unknown
        or {name for name in called if not hasattr(builtins, name)}
        or called
    )
    if len(names) > 1:
        raise InputError(f"the tests call more than one function: {', '.join(sorted(names))}")
    if not names:
        raise InputError("the row does not name the function that its tests call")
    return names.pop()


def classes_used(tests: ast.Module, solution: str) -> str:
    """Return the source of the solution's classes that the tests need, such as a tree's `Node`."""
    used = {node.id for node in ast.walk(tests) if isinstance(node, ast.Name)} - {"Solution"}
    classes = [each for each in _definitions(solution) if isinstance(each, ast.ClassDef)]
    return "\n\n".join(ast.unparse(each) for each in classes if each.name in used)


def signature(solution: str | None, function: str) -> str | None:
    """Return the line with which the solution defines the function."""
    for each in _definitions(solution or ""):
        if isinstance(each, ast.FunctionDef) and each.name == function:
            return f"def {function}({ast.unparse(each.args)}):"
    return None


def _definitions(source: str) -> list[ast.FunctionDef | ast.ClassDef]:
    body = tree.body if (tree := parsed(source)) else []
    return [each for each in body if isinstance(each, ast.FunctionDef | ast.ClassDef)]
