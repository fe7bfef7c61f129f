"""The environments that are already there, and whether a candidate is a near copy of one."""

import builtins
import inspect
import keyword
import re
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import log, sqrt
from threading import Lock

from gym_core.contracts.environment import AnyEnvironment
from gym_core.writing import requests
from gym_core.writing.problems import Posed
from gym_core.writing.requests import Ask, Refusal

SAME_WORDING, SAME_CODE = 0.8, 0.7
NEAREST = 4
_PROMPTS, _READ_CHARS = 4, 5000
_NUMBER = re.compile(r"[0-9]+")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_PROSE = re.compile(
    r'''"""(?s:.*?)(?:"""|\Z)|"[^"\n]*+"?|'[^'\n]*+'?|#.*+|^(?:from|import) .*+''', re.M
)
_FIXED_NAMES = frozenset([*keyword.kwlist, *dir(builtins)])


@dataclass(frozen=True)
class Likeness:
    name: str
    prompt: str
    wording: frozenset[tuple[str, ...]]
    """Runs of three words or marks that most of its prompts have."""
    code: frozenset[tuple[str, ...]]
    """Runs of ten tokens of its code, with no names, texts or comments."""
    words: frozenset[str]

    @classmethod
    def of(cls, name: str, environment: AnyEnvironment, code: str | None = None) -> "Likeness":
        prompts = [Posed(environment, 0, index).prompt for index in range(_PROMPTS)]
        bare = (each.replace(environment.instruction, "")[:_READ_CHARS].lower() for each in prompts)
        tokens = [_TOKEN.findall(_NUMBER.sub("0", each)) for each in bare]
        runs = Counter(run for each in tokens for run in _runs(each, 3))
        wording = frozenset(run for run, count in runs.items() if 2 * count > _PROMPTS)
        shapes = _TOKEN.findall(_PROSE.sub("", code or _source(environment)))
        shapes = ["_" if s not in _FIXED_NAMES and s.isidentifier() else s for s in shapes]
        said = f"{name} {type(environment).__doc__ or ''}".lower().replace("_", " ").split()
        words = {word for run in (*wording, said) for word in run if word.isalpha()}
        return cls(name, prompts[0], wording, _runs(shapes, 10), frozenset(w[:6] for w in words))


class Library:
    def __init__(self) -> None:
        self.known: list[Likeness] = []
        self._admitting = Lock()

    def copy_of(self, new: Likeness) -> Refusal | None:
        """Refuse a candidate that has the wording of another, or its code under other names."""
        for old in list(self.known):
            for what, share, most in (
                ("wording", _shared(new.wording, old.wording), SAME_WORDING),
                ("code", _shared(new.code, old.code), SAME_CODE),
            ):
                if share >= most:
                    return Refusal("copy", f"it shares {share:.0%} of its {what} with {old.name}")
        return None

    def admit(self, new: Likeness, ask: Ask) -> Refusal | None:
        """Add a candidate, unless it is a copy or the model says that it is an old task.

        Others may be admitted while the model is asked. It is asked again if one of them is near.
        """
        compared: set[str] = set()
        while True:
            with self._admitting:
                if found := self.copy_of(new):
                    return found
                nearest = {n.name: n.prompt for n in self._nearest(new) if n.name not in compared}
                if not nearest:
                    self.known.append(new)
                    return None
            reply = ask(f"comparison-{len(compared)}", requests.for_comparison(new.prompt, nearest))
            if (name := requests.same_in(reply)) in nearest:
                return Refusal("copy", f"the model says that it is {name}, in other words")
            compared |= {*nearest}

    def _nearest(self, new: Likeness) -> list[Likeness]:
        """Rank by the words in common, of which a rare one counts for more."""
        counts = Counter(word for each in (*self.known, new) for word in each.words)
        weights = {word: log((len(self.known) + 2) / count) ** 2 for word, count in counts.items()}

        def nearness(old: Likeness) -> float:
            size = sqrt(sum(weights[word] for word in sorted(old.words))) or 1
            return sum(weights[word] for word in sorted(old.words & new.words)) / size

        return sorted(self.known, key=nearness, reverse=True)[:NEAREST]


def _source(environment: AnyEnvironment) -> str:
    """Return its module, if that is all its own: a bridge's is shared, and a stand-in has none."""
    with suppress(OSError, TypeError, KeyError):
        if inspect.getsource(kind := type(environment)):
            return inspect.getsource(sys.modules[kind.__module__])
    return ""


def _runs(tokens: Sequence[str], length: int) -> frozenset[tuple[str, ...]]:
    return frozenset(zip(*(tokens[start:] for start in range(length)), strict=False))


def _shared(one: frozenset[object], other: frozenset[object]) -> float:
    return len(one & other) / (len(one | other) or 1)
