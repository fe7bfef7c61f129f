"""A run's progress for people, on stderr: a bar with an ETA, and a line for each event."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import inf
from time import monotonic
from typing import Any

from rich import box, progress
from rich.table import Table

from gym_core.cli import terminal
from gym_core.cli.progress import clock_text
from gym_core.records.rates import has_partial_credit, score_text, with_interval
from gym_core.reporting.history import mix_table
from gym_core.training.run import Observer
from gym_core.workers.activities import activity

_COMMON = ("event", "step", "stage", "simulated", "rehearsal")
_MAX_WINDOWS = 6
_MIN_SECONDS_BETWEEN_LINES = 0.5


class Display(Observer):
    def __init__(self, *, label: Iterable[str], quiet: bool) -> None:
        self._console = terminal.console(stderr=True)
        self.quiet = self._console.quiet = quiet
        self._label = "".join(f"[{word}] " for word in label)
        self._bar: progress.Progress | None = None
        self._last_line = (0.0, "")

    def say(self, text: str, style: str | None = None) -> None:
        self._console.say(self._label + text, style)

    @contextmanager
    def stage(
        self, title: str, done: int, steps: int, spent: Callable[[], float]
    ) -> Iterator[None]:
        self.say(f"{title}, {steps} steps", "bold")
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("ETA {task.fields[eta]}"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._bar.add_task(self._label + title, total=steps, completed=done, eta="-")
        self._start = (monotonic(), done)
        self._spent, self._spent_before = spent, spent()
        self._last_line = (0.0, "")
        with self._bar, activity(f"{self._label}training, in {title}"):
            yield

    def show(self, event: Mapping[str, Any]) -> None:
        if self.quiet:
            return
        if event["event"] == "eval":
            line = (
                f"eval {event['step']:>4}  held-out {accuracy_text(event)} of {event['problems']}"
            )
            if event["valid_rate"] != event["accuracy"]:
                line += f", valid {valid_text(event)}"
            self.say(line + _score(event) + _variety(event), "cyan")
            for id, result in event.get("sets", {}).items():
                line = f"{'':9}  {id} {accuracy_text(result)} of {result['problems']}"
                self.say(line + _score(result), "cyan")
        elif event["event"] == "round":
            self._show_round(event)
        elif event["event"] == "step" and self._bar:
            self._show_step(event, self._bar)
        elif event["event"] != "step":
            own = {key: value for key, value in event.items() if key not in _COMMON}
            self.say(f"{event['event']}: {counts_text(own)}", "cyan")

    def _show_round(self, event: Mapping[str, Any]) -> None:
        if "validation" in event:
            self.say(f"validation: {event['validation']}", "cyan")
        source = event["source"]
        if source == "engineer" and event.get("simulated"):
            source = "a random proposal in place of the engineer's"
        self.say(f"round {event['round']}'s config: {source}", "bold")
        _, head, rows = mix_table(event)
        table = Table(*head, box=box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*row)
        self._console.print(table)
        for repair in event.get("repairs", ()):
            self.say(f"repaired: {repair}", "yellow")

    def _show_step(self, event: Mapping[str, Any], bar: progress.Progress) -> None:
        task, now = bar.tasks[0], monotonic()
        done, left = task.completed + 1, (task.remaining or 1) - 1
        by_steps = (now - self._start[0]) / (done - self._start[1]) * left
        eta = clock_text(min(by_steps, self._until_spent(now)))
        bar.update(task.id, advance=1, eta=eta)

        if event["kind"] == "imitate":
            figures, news = f"loss {event['loss']:.3f}" if "loss" in event else "", ""
        else:
            accuracy, effective = event["accuracy"], event["effective_prompt_ratio"]
            figures = f"accuracy {percent(accuracy):>6}  effective {percent(effective):>6}"
            news = windows_text(event["envs"])
            if hints := list(event.get("hints", {}).values()):
                figures += f"  hinted groups {sum(each['groups'] for each in hints)}"
        note = f"  no update: {event['skipped']}" if "skipped" in event else ""
        # Fast steps would flood the terminal, so only those with news are sure of a line.
        shown_at, shown_news = self._last_line
        if news + note != shown_news or not left or now - shown_at >= _MIN_SECONDS_BETWEEN_LINES:
            self._last_line = (now, news + note)
            line = "  ".join(
                filter(None, (f"step {event['step']:>4}", figures, news, f"ETA {eta}"))
            )
            self.say(line + note, "yellow" if note else None)

    def _until_spent(self, now: float) -> float:
        """Return the seconds until a budget is spent, at the stage's rate so far."""
        used, left = self._spent() - self._spent_before, max(1 - self._spent(), 0)
        return (now - self._start[0]) * left / used if used > 0 else inf


def _score(result: Mapping[str, Any]) -> str:
    return f", mean score {score_text(result)}" if has_partial_credit(result) else ""


def _variety(result: Mapping[str, Any]) -> str:
    k = result.get("samples")
    passes = f", pass@{k} {percent(result['pass_at'][str(k)]['rate'])}" if k else ""
    return passes + (f", entropy {result['entropy']:.3f}" if "entropy" in result else "")


def counts_text(counts: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} ({counts_text(value)})" if isinstance(value, Mapping) else f"{name} {value}"
        for name, value in counts.items()
        if value != {}
    )


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def accuracy_text(result: Mapping[str, Any]) -> str:
    return with_interval(result["accuracy"], result["interval"])


def valid_text(result: Mapping[str, Any]) -> str:
    return with_interval(result["valid_rate"], result["valid_interval"])


def windows_text(envs: Mapping[str, Mapping[str, Any]]) -> str:
    ranges = {id: window for id, window in envs.items() if "high" in window}
    if len(ranges) > _MAX_WINDOWS:
        tops = sorted(window["high"] for window in ranges.values())
        middle = tops[len(tops) // 2]
        return f"{len(tops)} windows with tops {tops[0]} to {tops[-1]}, median {middle}"
    return ", ".join(f"{id} {window['low']}–{window['high']}" for id, window in ranges.items())
