"""The usual check of an environment whose code has a digest, done once for each digest."""

import json
from contextlib import suppress
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from gym_core.checking.trial import Fault, Result, Subject
from gym_core.contracts.task import MAX_LEVEL
from gym_core.plugins import verdicts
from gym_core.records.files import write

OF_SMALL_PROBLEMS: tuple[Fault, ...] = ("duplicates", "guessable", "credit", "spoiled")
_OF_THE_MACHINE = {"slow", "hangs", "raises", "load"}


def recall(subject: Subject) -> Result | None:
    """Return the kept result, unless it has a fault that a busy machine can cause."""
    spec = subject.spec
    kept = _is_usual(subject) and verdicts.stored(spec.name, spec.digest or "")
    if kept and _OF_THE_MACHINE.isdisjoint(kept.get("faults", ())):
        with suppress(ValidationError):
            return TypeAdapter(Result).validate_python(kept)
    return None


def remember(subject: Subject, result: Result) -> None:
    """Keep the result, if a cache can be written. Globs and `list` then go by it."""
    if _is_usual(subject):
        file = verdicts.file_of(subject.spec.name, subject.spec.digest or "")
        faults = [finding.fault for finding in result.findings]
        record = {**result.record(), "faults": faults, "sound_levels": _sound_levels(result)}
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write(file, json.dumps(record))


def _is_usual(subject: Subject) -> bool:
    """A `path` says only where the code is, and the digest says what it is."""
    settings = {key: value for key, value in subject.settings.items() if key != "path"}
    plain = replace(subject, settings=settings, faults=tuple(subject.faults), files=(), owner="")
    return bool(subject.spec.digest) and plain == Subject(subject.spec)


def _sound_levels(result: Result) -> list[int] | None:
    """Return the levels above those whose problems are too few, if two or more passed there."""
    if not result.findings or any(each.fault not in OF_SMALL_PROBLEMS for each in result.findings):
        return None
    highest = max(each.level for each in result.levels if each.status != "passed")
    above = [each.level for each in result.levels if each.level > highest]
    return [above[0], MAX_LEVEL] if above[1:] else None
