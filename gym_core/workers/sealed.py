"""Messages to and from a worker in the sandbox.

Jobs go in as pickles. Replies come out as JSON, since to unpickle is to run the sender's code. Any
object that is not plain data, such as a problem, comes out sealed, and is opened only in there.
"""

import io
import json
import pickle
import socket
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from random import Random
from time import monotonic
from typing import Any, TypeVar

from gym_core import errors
from gym_core.contracts.task import Task
from gym_core.contracts.verdict import Verdict
from gym_core.episodes.driving import Opening, Outcome
from gym_core.errors import Crashed, InputError, SeveralErrors

MAX_REPLY_BYTES = 32_000_000
_MAX_MESSAGE_CHARS = 2000
_MAX_BITS = 13_000  # JSON takes integers of up to 4,300 digits
_SCALARS = frozenset((str, float, bool, type(None)))
_RECORDS: dict[str, type] = {each.__name__: each for each in (Opening, Outcome, Task, Verdict)}
_ERRORS = {
    name: kind
    for name, kind in vars(errors).items()
    if isinstance(kind, type) and issubclass(kind, Exception) and kind is not SeveralErrors
}

T = TypeVar("T", bound=type)


@dataclass(frozen=True)
class Sealed:
    """A plugin's own object. Outside the sandbox it is only bytes, even when it is pickled."""

    data: bytes = field(repr=False)


def unsealed(record: T) -> T:
    """Let a dataclass or named tuple of the core's come out of the sandbox as itself."""
    _RECORDS[record.__name__] = record
    return record


class _JobPickler(pickle.Pickler):
    dispatch_table = {Sealed: lambda sealed: (pickle.loads, (sealed.data,))}  # noqa: RUF012


def write_job(job: Any) -> bytes:
    _JobPickler(buffer := io.BytesIO()).dump(job)
    return buffer.getvalue()


def write_reply(reply: tuple[Any, Exception | None]) -> bytes:
    result, fault = reply
    described = fault and [type(fault).__name__, *_reason_and_key(fault)]
    return json.dumps([_tagged(result), described]).encode()


def read_reply(data: bytes) -> tuple[Any, Exception | None]:
    """Return a job's result and its fault. A reply that is neither is a `Crashed`."""
    try:
        result, described = _DECODER.decode(data.decode())
        if described is None:
            return result, None
        name, reason, key = described
        kind, reason = _ERRORS.get(name, InputError), str(reason)[:_MAX_MESSAGE_CHARS]
        return None, InputError(reason, tuple(key)) if kind is InputError else kind(reason)
    except Exception:
        return None, Crashed("sent a reply that cannot be read")


def exchange(line: socket.socket, message: bytes, seconds: float) -> bytes:
    """Send and receive, framed as by `multiprocessing`. Raise `TimeoutError` once time is up."""
    deadline = monotonic() + seconds
    line.settimeout(seconds)
    line.sendall(len(message).to_bytes(4) + message)
    received, size = bytearray(), MAX_REPLY_BYTES
    while len(received) < 4 + size:
        line.settimeout(max(deadline - monotonic(), 1e-6))
        if not (part := line.recv(1 << 16)):
            raise EOFError
        received += part
        if len(received) >= 4 and (size := int.from_bytes(received[:4])) > MAX_REPLY_BYTES:
            raise Crashed(f"sent more than {MAX_REPLY_BYTES:,} bytes")
        if monotonic() > deadline:
            raise TimeoutError
    return bytes(received[4:])


def _reason_and_key(fault: Exception) -> tuple[str, errors.Key]:
    return (fault.reason, fault.key) if isinstance(fault, InputError) else (str(fault), ())


def _tagged(value: Any) -> Any:
    kind = type(value)
    if kind in _SCALARS or (kind is int and value.bit_length() < _MAX_BITS):
        return value
    if kind is list:
        return [*map(_tagged, value)]
    if kind is tuple:
        return {"tuple": [*map(_tagged, value)]}
    if kind is dict and all(type(key) is str for key in value):
        return {"dict": [[key, _tagged(item)] for key, item in value.items()]}
    if kind is Random:
        return {"random": _tagged(value.getstate())}
    if _RECORDS.get(kind.__name__) is kind:
        parts = value if isinstance(value, tuple) else (vars(value)[f.name] for f in fields(value))
        return {kind.__name__: [*map(_tagged, parts)]}
    return {"sealed": b64encode(pickle.dumps(value)).decode()}


def _random(state: tuple[Any, ...]) -> Random:
    (rng := Random(0)).setstate(state)
    return rng


_READERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "dict": lambda pairs: {str.__str__(key): item for key, item in pairs},  # only text is a key
    "random": _random,
    "sealed": lambda text: Sealed(b64decode(text)),
}


def _untagged(pairs: list[tuple[str, Any]]) -> Any:
    ((tag, content),) = pairs
    return _READERS[tag](content) if tag in _READERS else _RECORDS[tag](*content)


_DECODER = json.JSONDecoder(object_pairs_hook=_untagged)
