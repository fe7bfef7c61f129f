"""The first code to run in the sandbox: it sets the limits, and then runs the model's program.

It is passed as text to the system's Python, which may be older than ours. The program can change
anything here, and gains nothing: whatever it writes is only ever compared with what is expected.
"""

import os
import resource
import sys

_PRELUDE = """
import bisect, collections, functools, heapq, itertools, math, re, string
from collections import Counter, OrderedDict, defaultdict, deque
from typing import *
"""


def main() -> None:
    ready, seconds, memory, processes, output = map(int, sys.argv[1:6])
    function = sys.argv[6]
    for kind, limit in (
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_AS, memory),
        (resource.RLIMIT_NPROC, processes),
        (resource.RLIMIT_FSIZE, output),
        (resource.RLIMIT_NOFILE, 64),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (limit, limit))
    resource.setrlimit(resource.RLIMIT_DATA, (resource.getrlimit(resource.RLIMIT_DATA)[1],) * 2)
    with open("/program.py", encoding="utf-8") as file:  # noqa: PTH123
        source = file.read()
    os.write(ready, b"!")
    os.close(ready)  # so that the program cannot pass for a sandbox that failed
    sys.argv[:] = ["program.py"]
    module = sys.modules["program" if function else "__main__"] = type(sys)(
        "program" if function else "__main__"
    )
    if function:
        call(source, vars(module), function)
    else:
        exec(compile(source, "program.py", "exec"), vars(module))  # noqa: S102


def call(source: str, names: "dict[str, object]", function: str) -> None:
    """Its arguments come on stdin and its result goes to stdout, both as JSON."""
    import json

    arguments, result = json.load(sys.stdin), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    exec(_PRELUDE, names)  # noqa: S102
    exec(compile(source, "program.py", "exec"), names)  # noqa: S102
    found = "{0}" if function in names or "Solution" not in names else "Solution().{0}"
    value = eval(found.format(function), names)(*arguments)  # noqa: S307
    json.dump([value], result, default=plain)
    result.close()


def plain(value: "set[int]") -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    return sorted(value) if isinstance(value, (set, frozenset)) else list(value)


if __name__ == "__main__":
    main()
