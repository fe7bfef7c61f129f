"""The two ends of a call across the wall: the program that serves it, and the harness that asks.

Each runs in a sandbox of its own. A request is a line of JSON, `[arguments, keywords]`, and its
reply is `[result]`, or `[exception, message]`. It needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import builtins
import json
import os
import sys

from gym_core_data.code.values import decode, encode

TYPE_CHECKING = False  # importing `typing` would slow every test
if TYPE_CHECKING:
    from typing import IO, Any, NoReturn

PASSED, FAILED, RAISED, NO_REPLY, UNUSED = 0, 11, 12, 13, 14
"""A harness's exit codes. With `UNUSED`, it ended before its first call, by its own fault."""


def serve(source: str, starter: str, names: dict[str, Any], function: str) -> NoReturn:
    """Run the program, and answer calls of its function until there are no more."""
    requests, replies = _take_streams()
    classes = _run_starter(starter, names)
    names.pop(function, None)  # only the program's own will do
    exec(compile(source, "program.py", "exec"), names)  # noqa: S102
    is_method = hasattr(names.get("Solution"), function)
    if not (is_method or function in names):
        raise NameError(f"the program does not define {function}")
    classes = {name: names[name] for name in classes}  # it may have defined them again
    for line in requests:
        arguments, keywords = decode(line, classes)
        try:
            called = getattr(names["Solution"](), function) if is_method else names[function]
            reply = [encode(called(*arguments, **keywords), classes)]
        except MemoryError:
            raise
        except Exception as error:
            known = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
            reply = [known.__name__, str(error)[:200]]
        _send(replies, reply)
    os._exit(0)


def run_harness(source: str, starter: str, names: dict[str, Any], function: str) -> NoReturn:
    """Run a harness, in which the function's name calls the program, and exit with the result."""
    replies, requests = _take_streams()
    program = _Program(requests, replies, _run_starter(starter, names))
    names[function] = program.call
    names["Solution"] = type("Solution", (), {function: staticmethod(program.call)})
    if "random" in source:
        __import__("random").seed(0)  # so that a verdict repeats
    try:
        exec(compile(source, "harness.py", "exec"), names)  # noqa: S102
    except SystemExit as error:  # as from `unittest.main`
        if error.code:
            _exit(FAILED if program.called else UNUSED, f"it exited with {error.code}")
    except BaseException as error:
        code = RAISED if error is program.raised else FAILED
        _exit(code if program.called else UNUSED, f"{type(error).__name__}: {error}")
    _exit(PASSED if program.called else UNUSED, f"it never calls {function}")


class _Program:
    """The program, as a harness sees it."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes], classes: dict[str, type]) -> None:
        self._requests, self._replies, self._classes = requests, replies, classes
        self.called = False
        self.raised: Exception | None = None

    def call(self, /, *arguments: Any, **keywords: Any) -> Any:
        request = encode([list(arguments), keywords], self._classes)
        self.called = True
        try:
            _send(self._requests, request)
            reply = decode(self._replies.readline(), self._classes)
            if len(reply) == 1:
                return reply[0]
            self.raised = _exception(*reply)
        except BaseException:  # at once, since the harness might catch what is raised here
            _exit(NO_REPLY, "")
        raise self.raised


def _exception(name: str, message: str) -> Exception:
    """Build what the program raised, unless it would quietly end the harness or a loop there."""
    kind = getattr(builtins, name, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)) or name.startswith("Stop"):
        return RuntimeError(f"{name}: {message}")
    error: Exception = kind.__new__(kind)
    error.args = (str(message),)
    return error


def _take_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Keep standard input and output for calls, and send what is printed nowhere."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    return streams


def _run_starter(starter: str, names: dict[str, Any]) -> dict[str, type]:
    """Define the starter code's imports and helpers, and return its classes."""
    exec(compile(starter, "starter.py", "exec"), names)  # noqa: S102
    names.pop("Solution", None)
    own = names["__name__"]
    return {name: x for name, x in names.items() if isinstance(x, type) and x.__module__ == own}


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(json.dumps(message).encode() + b"\n")
    stream.flush()


def _exit(code: int, reason: str) -> NoReturn:
    print("\n" + " ".join(reason[:200].split()), file=sys.stderr, flush=True)
    os._exit(code)
