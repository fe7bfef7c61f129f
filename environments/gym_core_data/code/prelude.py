"""The standard names that a program may use without importing them.

The graders of APPS and LiveCodeBench import these for every program, so accepted solutions lean on
them. Here only the names that occur in a program are imported, since all would take 0.1 s a test.
"""

import builtins
import re
from functools import cache
from importlib import import_module

# Of two that have one name, the later wins, as in LiveCodeBench.
_OPENED = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random"),
    *("statistics", "itertools", "functools", "operator", "io", "sys", "json", "typing"),
)
_MODULES = (*_OPENED[:-1], "fractions", "time")
_WORD = re.compile(r"(?<![\w.])[A-Za-z]\w*+")


def imports_for(source: str) -> str:
    """Return the import statements, one on each line, for the standard names in the source."""
    known = _statements()
    found = [known[word] for word in sorted({*_WORD.findall(source)} & known.keys())]
    return "\n".join(found + ["import numpy as np"] * bool(re.search(r"\bnp\.", source)))


@cache
def _statements() -> dict[str, str]:
    found = {}
    for name in _OPENED:
        module = import_module(name)
        for member in getattr(module, "__all__", None) or vars(module):
            # typing's Counter and OrderedDict are only aliases of the real ones.
            if not (hasattr(builtins, member) or (name == "typing" and member in found)):
                found[member] = f"from {name} import {member}"
    return found | {name: f"import {name}" for name in _MODULES}
