"""What a run's metrics add up to, in memory that does not grow with the run's length."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gym_core.records.cost import Spent
from gym_core.records.reader import Line
from gym_core.reporting.pages import Table

MAX_BINS = 64
_MAX_EVALS, _MAX_ROUNDS, _MAX_FAILURES = 200, 20, 1000
_MEANS = ("accuracy", "reward", "effective_prompt_ratio", "cut_off")
_EVAL = (
    *("accuracy", "interval", "valid_rate", "valid_interval", "score", "score_interval"),
    *("problems", "step", "tokens", "flops", "sets", "samples", "pass_at", "entropy"),
)
_LOST = {
    "eval": ("errors", "failed_requests"),
    "step": (
        *("errors", "failed_requests", "generator_errors", "unfit"),
        *("non_finite_updates", "held_out_overlap"),
    ),
}

Sums = Counter[Any]


class Bins:
    """Sums over stretches of steps. The stretches double in length when there are too many."""

    def __init__(self) -> None:
        self.width, self.last = 1, 0
        self.sums: defaultdict[int, Sums] = defaultdict(Counter)
        self._first: int | None = None

    def at(self, step: int) -> Sums:
        self._first, self.last = step if self._first is None else self._first, step
        while (step - self._first) // self.width >= MAX_BINS:
            narrow, self.sums, self.width = self.sums, defaultdict(Counter), 2 * self.width
            for place, sums in narrow.items():
                self.sums[place // 2].update(sums)
        return self.sums[(step - self._first) // self.width]

    @property
    def first(self) -> int:
        return self._first or 0

    def __iter__(self) -> Iterator[tuple[float, Sums]]:
        """Yield each stretch's middle step, and its sums."""
        for place, sums in sorted(self.sums.items()):
            start = self.first + place * self.width
            yield (start + min(start + self.width - 1, self.last)) / 2, sums


class History:
    def __init__(self, events: Iterable[Line] = ()) -> None:
        self.step = self.tokens = self.skipped = self.round_count = 0
        self.simulated, self.spent = False, Spent()
        self.reinforcement, self.imitation = Bins(), Bins()
        self.cells = Bins()
        """Keyed by environment id, level, and `correct` or `rollouts`."""
        self.failures: Sums = Counter()
        self.lost: Sums = Counter()
        self.seconds: Sums = Counter()
        self.rounds: deque[Line] = deque(maxlen=_MAX_ROUNDS)
        self.first_eval: Line | None = None
        self.last_eval: Line | None = None
        self._evals: list[Line] = []
        self._eval_count, self._eval_stride = 0, 1
        for event in events:
            self.add(event)

    @property
    def evals(self) -> list[Line]:
        """Evenly thinned, with the first and the last."""
        last = [self.last_eval] if self.last_eval else []
        return [each for each in self._evals if each["step"] != last[0]["step"]] + last

    @property
    def ends(self) -> dict[int, Line]:
        """The first and the last evaluation, by step."""
        return {each["step"]: each for each in (self.first_eval, self.last_eval) if each}

    @property
    def flops(self) -> float:
        """0 for a run that did not log them."""
        return self.spent.totals.get("flops", 0)

    def add(self, event: Line) -> None:
        self.simulated = event.get("simulated", self.simulated)
        kind = event.get("event")
        if kind == "round":
            self.rounds.append(event)
            self.round_count += 1
        if kind not in ("step", "eval"):
            return
        self.step = event["step"]
        self.spent.add(event)
        self.lost.update({key: event[key] for key in _LOST[kind] if key in event})
        self.lost["errors"] += sum(each["errors"] for each in event.get("sets", {}).values())
        self.seconds.update(event.get("time", {}))
        if kind == "eval":
            self._add_eval(event | {"tokens": self.tokens, "flops": self.flops})
        elif event["kind"] == "reinforce":
            self._add_reinforcement(event)
        elif event.get("loss") is not None:
            self.imitation.at(self.step).update({"loss": event["loss"], "steps": 1})

    def _add_eval(self, event: Line) -> None:
        if event["accuracy"] is None:
            return
        self.first_eval, self.last_eval = self.first_eval or event, event
        if self._eval_count % self._eval_stride == 0:
            self._evals.append({key: event[key] for key in _EVAL if key in event})
        self._eval_count += 1
        if len(self._evals) > _MAX_EVALS:
            self._evals, self._eval_stride = self._evals[::2], 2 * self._eval_stride

    def _add_reinforcement(self, event: Line) -> None:
        sums, cells = self.reinforcement.at(self.step), self.cells.at(self.step)
        self.skipped += "skipped" in event
        spent, self.tokens = event["tokens"] - self.tokens, event["tokens"]
        hints = event.get("hints", {}).values()
        if "entropy" in event:
            sums.update(entropy=event["entropy"], updates=1)
        hinted = sum(each["groups"] for each in hints)
        sums.update(hinted=hinted, hint=sum(each["groups"] * each["share"] for each in hints))
        if not (groups := event["groups"] - event["errors"] - hinted):
            return
        sums.update({name: event[name] * groups for name in _MEANS})
        sums.update({("status", name): count for name, count in event["statuses"].items()})
        sums.update(groups=groups, rollouts=(rollouts := sum(event["statuses"].values())))
        sums.update({} if hinted else {"tokens": spent, "sampled": rollouts})
        for id, levels in event["levels"].items():
            for level, cell in levels.items():
                cells[id, level, "correct"] += cell["correct"]
                cells[id, level, "rollouts"] += cell["rollouts"]
                if level != "none":
                    sums["levelled"] += cell["rollouts"]
                    sums["level"] += cell["rollouts"] * int(level)
        for name, count in event["failures"].items():
            if name in self.failures or len(self.failures) < _MAX_FAILURES:
                self.failures[name] += count


def mix_table(event: Mapping[str, Any], most: int | None = None) -> Table:
    """Return a round's config, with what it changed."""
    after = event.get("config", [])[:most]
    names = list(dict.fromkeys(name for row in after for name in row["params"]))

    def cells(row: Mapping[str, Any]) -> list[str]:
        return [*(str(row["params"].get(name, ""))[:60] for name in names), f"{row['weight']:.1%}"]

    rows = [
        [b if a == b else f"{a} → {b}" for a, b in zip(cells(old), cells(new), strict=True)]
        for old, new in zip(event.get("previous") or after, after, strict=False)
    ]
    return Table("", (*names, "share"), rows)
