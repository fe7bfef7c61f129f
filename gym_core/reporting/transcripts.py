"""The rollouts that a page holds: all of them where they fit, and else a spread of every kind."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse import answers, calls
from gym_core.records.logged import group_key, output_of, turns_of
from gym_core.records.reader import ERRORS, ROLLOUTS, Line, StoredRun, lines, lines_with_ends
from gym_core.reporting.pages import as_json, clipped, visible

_BYTES = {"training": 5_500_000, "held out": 2_000_000, "benchmarks": 1_000_000, "errors": 500_000}
_RECENT, _RECENT_BYTES = 8, 1_000_000
_MAX_ROLLOUTS, _MAX_TURNS, _MAX_FAILURES = 64, 100, 30
_TEXT, _GROUP_TEXT, _LEAST_TEXT = 8000, 100_000, 200


class Place(NamedTuple):
    """Where a line starts."""

    path: Path
    start: int

    def read(self) -> Line:
        return next(lines(self.path, self.start))


Placed = tuple[Place, Line]


class Shown(NamedTuple):
    """A group, as the page's script reads it."""

    json: str
    id: str
    places: Sequence[Place]
    outcomes: Sequence[tuple[str, ...]]
    """For each of `places`, its source, its status and its first failure."""

    @property
    def size(self) -> int:
        return len(self.json.encode())


@dataclass
class _Kind:
    seen: int = 0
    stride: int = 1
    size: int = 0
    kept: list[tuple[int, Shown]] = field(default_factory=list)


class Spread:
    """Groups of each kind at even intervals, which widen for the kind that takes the most room."""

    def __init__(self, budget: int) -> None:
        self._room = budget
        self._kinds: defaultdict[tuple[str, frozenset[str]], _Kind] = defaultdict(_Kind)

    def __iter__(self) -> Iterator[Shown]:
        return (shown for kind in self._kinds.values() for _, shown in kind.kept)

    @property
    def seen(self) -> int:
        return self.seen_by_id().total()

    def seen_by_id(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for (id, _), kind in self._kinds.items():
            counts[id] += kind.seen
        return counts

    def offer(self, id: str, statuses: Iterable[str], make: Callable[[], Shown]) -> None:
        kind = self._kinds[id, frozenset(statuses)]
        kind.seen += 1
        if kind.seen % kind.stride == 0:
            kind.kept.append((kind.seen, make()))
            self._weigh(kind, kind.size + kind.kept[-1][1].size)
            if self._room < 0:
                self._thin()

    def _thin(self) -> None:
        """Drop groups until they fit. A kind's last one goes late, and an environment's later."""
        while self._room < 0:
            held = {key: kind for key, kind in self._kinds.items() if kind.kept}
            kinds = Counter(id for id, _ in held)
            ranks = {k: (len(v.kept) > 1, kinds[k[0]] > 1, v.size) for k, v in held.items()}
            kind = held[max(ranks, key=ranks.__getitem__)]
            kind.stride *= 2
            kind.kept = [each for each in kind.kept if each[0] % kind.stride == 0]
            self._weigh(kind, sum(shown.size for _, shown in kind.kept))

    def _weigh(self, kind: _Kind, size: int) -> None:
        self._room, kind.size = self._room + kind.size - size, size


class Failures:
    """How often each environment's graded responses have each failure, hinted ones aside."""

    def __init__(self) -> None:
        self.responses: Counter[str] = Counter()
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, line: Line) -> None:
        if line["status"] == "error" or "hint" in line:
            return
        self.responses[line["id"]] += 1
        counts = self.counts[line["id"]]
        for name in {each[:60] for each in line["failures"]}:
            if name in counts or len(counts) < _MAX_FAILURES:
                counts[name] += 1


class Log:
    """A log of groups, which is read on from where it was left."""

    def __init__(self, path: Path, source: str) -> None:
        self.spread, self.failures = Spread(_BYTES[source]), Failures()
        self._path, self._source, self._end = path, source, 0
        self._recent: deque[list[Placed]] = deque(maxlen=_RECENT)

    def groups(self) -> list[Shown]:
        """Return the groups to show, the latest first."""
        for _, members in groupby(_placed(self._path, self._end), lambda p: group_key(p[1])):
            group = []
            for place, line, end in members:
                self._end = end
                group.append((place, line))
                self.failures.add(line)
            statuses = [line["status"] for _, line in group] + ["hinted"] * ("hint" in line)
            self.spread.offer(line["id"], statuses, partial(_shown, self._source, group))
            self._recent.append(group)
        kept, room = {each.places[0]: each for each in self.spread}, _RECENT_BYTES
        for group in reversed(self._recent):
            if (place := group[0][0]) not in kept:
                shown = _shown(self._source, group)
                if (room := room - shown.size) > 0:
                    kept[place] = shown
        return [kept[place] for place in sorted(kept, reverse=True)]


class Transcripts:
    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self.training = Log(run.path / ROLLOUTS, "training")
        self.errors = Log(run.path / ERRORS, "errors")

    def held_out(self, first: int, last: int, *, sets: bool = False) -> tuple[Spread, Failures]:
        """Return each problem of one evaluation, beside its first response in an earlier one."""
        source, run = "benchmarks" if sets else "held out", self._run
        earlier = _placed(run.results(first, sets=sets)) if first != last else ()
        before: dict[tuple[str, int], Place] = {}
        for place, line, _ in earlier:
            before.setdefault((line["id"], line["seed"]), place)
        spread, failures = Spread(_BYTES[source]), Failures()

        def paired(group: list[Placed]) -> Shown:
            was = before.get((group[0][1]["id"], group[0][1]["seed"]))
            return _shown(source, [*([(was, was.read())] if was else []), *group])

        for _, members in groupby(_placed(run.results(last, sets=sets)), lambda p: group_key(p[1])):
            group = [(place, line) for place, line, _ in members]
            for _, line in group:
                failures.add(line)
            spread.offer(line["id"], (each["status"] for _, each in group), partial(paired, group))
        return spread, failures


def _placed(path: Path, start: int = 0) -> Iterator[tuple[Place, Line, int]]:
    for line, end in lines_with_ends(path, start):
        yield Place(path, start), line, end
        start = end


def _shown(source: str, group: Sequence[Placed]) -> Shown:
    last, members = group[-1][1], group[:_MAX_ROLLOUTS]
    texts = sum(min(2 * len(line.get("turns", ())), 2 * _MAX_TURNS) or 1 for _, line in members)
    limit = max(_LEAST_TEXT, min(_TEXT, _GROUP_TEXT // texts))
    record = {
        "key": f"{source} {last['step']} {group[-1][0].start}",
        "source": source,
        "id": _text(last["id"], 200),
        "level": last["difficulty"],
        "prompt": _text(last["prompt"], _TEXT),
        "size": len(group),
        "rollouts": [_rollout(line, limit) for _, line in members],
    }
    outcomes = [(source, line["status"], *line["failures"][:1]) for _, line in members]
    return Shown(as_json(record), last["id"], [place for place, _ in members], outcomes)


def _rollout(line: Line, limit: int) -> dict[str, Any]:
    turns = list(enumerate(turns_of(line), 1))
    if len(turns) > _MAX_TURNS:
        del turns[_MAX_TURNS // 2 : -_MAX_TURNS // 2]
    texts = {"hint": line.get("hint"), "output": output_of(line)}
    parts = {
        "rewards": [[_text(id, 60), value] for id, value in line.get("rewards", {}).items()],
        "reasons": [
            [_text(id, 60), _text(why, 600)] for id, why in line.get("reasons", {}).items()
        ],
    }
    episode = bool(line.get("turns"))
    return {
        **{key: line[key] for key in ("step", "status", "reward", "tokens", "cut_off")},
        "failures": _text(", ".join(line["failures"]), 200),
        "message": _text(line["message"], 600),
        **{key: _text(text, limit) for key, text in texts.items() if text is not None},
        **{key: each for key, each in parts.items() if each},
        "turns": [
            [
                number,
                _text(seen, limit),
                _text(said, limit),
                *(_calls(said, limit) if episode else ()),
            ]
            for number, (seen, said) in turns
        ],
    }


def _calls(response: str, limit: int) -> tuple[Any, ...]:
    """Return the text before a reply's tool calls, and each call's name and arguments, if any."""
    try:
        answers.check_length(response)
        made = calls.calls_in(said := calls.said(response))
    except (Unreadable, OverLimit):
        return ()
    if not made:
        return ()
    before = response[: max(0, response.rfind(said))] + calls.before_calls(said)
    room = max(_LEAST_TEXT, limit // len(made))
    listed = [[_text(call.name, 100), _arguments(call.arguments, room)] for call in made]
    return _text(before.strip(), limit), listed


def _arguments(arguments: Mapping[str, Any], limit: int) -> str:
    """Write an argument on each line. Text is not quoted, so that code reads as code."""
    written = []
    for name, value in arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        written.append(f"{name}:\n{text}" if "\n" in text else f"{name}: {text}")
    return _text("\n".join(written), limit)


def _text(text: str, limit: int) -> str:
    return visible(clipped(text, limit))
