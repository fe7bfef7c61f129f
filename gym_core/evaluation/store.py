"""An evaluation's folder, which keeps every response as it comes."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gym_core import files
from gym_core.errors import InputError, dotted
from gym_core.run.resume import differences

FORMAT = 1


class EvalFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.responses = path / "responses.jsonl"
        self.failed = path / "failed.jsonl"
        self._identity = path / "eval.json"
        self._summary = path / "summary.json"

    @contextmanager
    def opened(self, identity: Mapping[str, Any]) -> Iterator[None]:
        """Hold the folder, which must be new or belong to this very evaluation."""
        with files.locked(self.path, self._identity, "an evaluation", self._identity.exists):
            begun = self.responses.exists() and self.responses.stat().st_size > 0
            claim(self._identity, {"format": FORMAT, **identity}, begun=begun)
            self._summary.unlink(missing_ok=True)
            self.failed.unlink(missing_ok=True)
            self._drop_torn_line()
            yield

    def lines(self) -> Iterator[dict[str, Any]]:
        with self.responses.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    yield json.loads(line)
                except ValueError:
                    raise InputError(f"{self.responses}, line {number}, is damaged") from None

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        files.write(self._summary, json.dumps(summary, indent=2) + "\n")

    def _drop_torn_line(self) -> None:
        self.responses.touch()
        with self.responses.open("rb") as file:
            whole = sum(len(line) for line in file if line.endswith(b"\n"))
        os.truncate(self.responses, whole)


def as_sent(record: Mapping[str, Any], body: Mapping[str, Any]) -> dict[str, Any]:
    """The record, with the values that an endpoint's `body` sends in place of its own."""
    sent = {name: body[name] for name in ("model", "temperature", "max_tokens") if name in body}
    if body.get("max_completion_tokens"):
        sent["max_tokens"] = body["max_completion_tokens"]
    return {name: sent.get(name, value) for name, value in record.items()}


def claim(marker: Path, identity: Mapping[str, Any], *, begun: bool) -> None:
    """Record which job a folder holds. Once that has begun, any other is refused."""
    try:
        stored = json.loads(marker.read_bytes()) if begun else identity
        stored, identity = (as_sent(each, each.get("body", {})) for each in (stored, identity))
    except (ValueError, AttributeError):
        raise InputError(f"{marker} is damaged") from None
    changes = differences(stored, identity)
    if listed := "".join(f"\n  {dotted(key)}: {old!r} -> {new!r}" for key, old, new in changes):
        raise InputError(f"{marker.parent} holds another job; choose a new --out:{listed}")
    files.write(marker, json.dumps(identity, indent=2) + "\n")
