"""The exceptions that carry a message for the user, rather than a traceback."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from difflib import SequenceMatcher

Key = tuple[str | int, ...]

_NEAR = 0.72


class InputError(Exception):
    """The user's input is at fault. The command line exits with 2."""

    def __init__(self, reason: str, key: Key = ()) -> None:
        super().__init__(reason, key)
        self.reason = reason
        self.key = key

    def __str__(self) -> str:
        return f"{dotted(self.key)}: {self.reason}" if self.key else self.reason


class SeveralErrors(InputError):
    """Faults of the user's input that were found together."""

    def __init__(self, errors: Sequence[InputError]) -> None:
        listed = "".join(f"\n- {error}" for error in errors)
        super().__init__(f"{len(errors)} things need mending:{listed}")
        self.errors = errors


class Obstacles(list[InputError]):
    """Collects input errors, so that the user hears of them all at once."""

    def add(self, error: InputError) -> None:
        for each in error.errors if isinstance(error, SeveralErrors) else [error]:
            if all(each.reason != known.reason or each.key != known.key for known in self):
                self.append(each)

    @contextmanager
    def noting(self, *key: str | int) -> Iterator[None]:
        """Keep an `InputError` from the block, under this config key, and go on after the block."""
        try:
            with under(*key) if key else nullcontext():
                yield
        except InputError as error:
            self.add(error)

    def raise_any(self) -> None:
        if self:
            raise SeveralErrors(self) if self[1:] else self[0]


class RunError(Exception):
    """The work cannot go on. The command line exits with 1."""


class Unreadable(Exception):
    """Raised in `verify`: the text does not read as an answer. The verdict is `malformed`."""


class OverLimit(Unreadable):
    """The answer is too long, too deep or too large. The verdict is `invalid`, with `limit`."""


class Unsolved(Exception):
    """Raised in `solve`, with the reason: there is no solution, or the search gave up."""


class DeadEnd(Unsolved):
    """It is proved that the goal cannot be reached from here."""


class OutOfBudget(Unsolved):
    """The search gave up, so the goal may still be reachable."""


class Illegal(Exception):
    """Raised in `Dynamics.step`, with the reason that the agent is told."""


class NotStarted(RunError):
    """A worker could not build its object."""


class Stopped(RunError):
    """A call in a worker gave no result. The message goes on from "the verifier …"."""


class Overrun(Stopped):
    """The call passed the limit on time, memory or depth."""


class OutOfMemory(Overrun):
    """The call passed the limit on memory."""


class Crashed(Stopped):
    """The call raised, exited, or was ended by a signal."""


class Diverged(RunError):
    """A simulator did not repeat what it had shown before."""


class AlwaysRefused(RunError):
    """An endpoint has refused each request so far, and for one cause."""


def dotted(key: Key) -> str:
    return ".".join(map(str, key))


@contextmanager
def under(*key: str | int) -> Iterator[None]:
    """Place any `InputError` from the block under this config key."""
    try:
        yield
    except InputError as error:
        raise reworded(error, lambda each: InputError(each.reason, key + each.key)) from None


def reworded(error: InputError, change: Callable[[InputError], InputError]) -> InputError:
    """Apply `change` to the error, or to each of several."""
    if isinstance(error, SeveralErrors):
        return SeveralErrors([*map(change, error.errors)])
    return change(error)


def required_text(returned: object, method: str) -> str:
    """Raise `TypeError` unless a plugin's method returned text."""
    if not isinstance(returned, str):
        raise TypeError(f"{method} returned {type(returned).__name__}, not text")
    return returned


def first_few(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    more = [f"and {len(names) - most:,} more"] if names[most:] else []
    return separator.join([*names[:most], *more])


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def commonest(counts: Mapping[str, int], most: int) -> str:
    return first_few([f"{name} {count:,}" for name, count in Counter(counts).most_common()], most)


def canonical(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def spelt(name: str, valid: Collection[str]) -> str:
    """Return the one valid name that differs only in case, `-` and `_`; or else `name`."""
    if name in valid:
        return name
    alike = [each for each in valid if canonical(each) == canonical(name)]
    return alike[0] if len(alike) == 1 else name


def suggestion(name: str, valid: Iterable[str]) -> str:
    """Ask whether the nearest valid name was meant. Empty if none is near."""
    typed = canonical(name[:80])
    likeness, nearest = max(((_likeness(typed, each), each) for each in valid), default=(0, ""))
    return f"did you mean {nearest!r}?" if likeness >= _NEAR else ""


def _likeness(typed: str, valid: str) -> float:
    """Score how near a name is. A slip of a letter is near, and so is a word left off."""
    prefix, _, name = canonical(valid).rpartition("/")
    typed = typed.removeprefix(f"{prefix}/")  # or all names under one prefix would be alike
    ratio = SequenceMatcher(None, typed, name).ratio()
    stem = typed[:-1] if len(typed) > 4 else typed  # `slide` is near `sliding_window`
    part = len(typed) > 2 and f"_{stem}" in f"_{name}".replace(".", "_")
    return max(ratio, _NEAR + ratio / 100) if part else ratio


def unknown(what: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is not valid, and which valid name is nearest, if any is near."""
    names, name = sorted(valid), name[:80]
    if not names:
        return f"unknown {what} {name!r}; there are none to choose from"
    near = suggestion(name, names)
    guess = f"; {near}" if near else ""
    choices = f" (one of: {', '.join(names)})" if (1 if near else 0) < len(names) <= 10 else ""
    return f"unknown {what} {name!r}{guess}{choices}"
