"""What a run's page says in words: its gain, each environment's, and the work that it lost."""

from collections.abc import Mapping
from math import inf
from typing import Any, NamedTuple

from markupsafe import Markup

from gym_core.errors import commonest
from gym_core.records.changes import Change, Changes
from gym_core.records.rates import with_interval
from gym_core.records.reader import StoredRun
from gym_core.reporting.heat_maps import heat_maps
from gym_core.reporting.history import History
from gym_core.reporting.pages import Table, failure_table
from gym_core.reporting.transcripts import Failures

_MAP_BYTES = 5_000_000
_NAMED, _MAX_FAILURES = 12, 8
MASTERED = 0.95
"""An environment with this held-out accuracy has too little left to learn to be ranked by gain."""
COLUMNS = (
    *("environment", "held-out change", "95% interval", "held out", "problems"),
    *("mean level", "right in training", "rollouts", "errors", "cap"),
)
_LOST = {
    "errors": "Groups left out, since a verifier or a request failed",
    "failed_requests": "Requests to the model that failed",
    "generator_errors": "Tasks drawn again, since their generator failed",
    "unfit": "Tasks drawn again, since their prompts did not fit",
    "non_finite_updates": "Updates skipped, since their gradient was not finite",
    "held_out_overlap": "Groups trained on a held-out prompt",
}


def headline(run: StoredRun, history: History, whole: Changes | None) -> list[str]:
    """Return a sentence on the whole run, and one on each part that has a question of its own."""
    first, last = history.first_eval, history.last_eval
    if not (first and last and whole):
        return ["There is no change to report until a second evaluation."]
    if not (change := whole.of()):
        return ["The first and last evaluations have no graded problem in common."]
    said = [_sentence(f"From step {first['step']:,} to step {last['step']:,}", change)]
    starts = {history.reinforcement.first - 1: "Since RL began", run.first_step: "Since the branch"}
    for step, since in sorted(starts.items()):
        if first["step"] < step < last["step"] and (part := Changes(run, step, last["step"]).of()):
            said.append(_sentence(f"{since} at step {step:,}", part))
    return said


def _sentence(when: str, change: Change) -> str:
    low, high = change.interval
    ends = f"from {change.before:.1%} to {change.after:.1%}"
    moved = f"went {ends}" if change.size else f"stayed at {change.after:.1%}"
    verdict = "a gain" if low > 0 else "a loss" if high < 0 else None
    return (
        f"{when}, held-out accuracy {moved}: a change of {_points(change.size)} points on the same "
        f"{change.problems:,} problems (95% interval {_points(low)} to {_points(high)}), which is "
        f"{f'{verdict} beyond noise' if verdict else 'within noise'}."
    )


def _points(share: float) -> str:
    return f"{100 * share:+.1f}"


def benchmarks(run: StoredRun, history: History) -> Table:
    first, last, rows = history.first_eval or {}, history.last_eval or {}, []
    twice = "sets" in last and first["step"] != last["step"]
    changes = Changes(run, first["step"], last["step"], sets=True) if twice else None
    for id, result in last.get("sets", {}).items():
        ends = [
            with_interval(e["sets"][id]["accuracy"], e["sets"][id]["interval"])
            for e in (first, last)
        ]
        change, best = changes and changes.of(id), result["pass_at"][str(result["samples"])]
        moved = (
            f"{_points(change.size)} [{', '.join(map(_points, change.interval))}]"
            if change
            else "–"
        )
        counts = [f"{result['problems']:,}", str(result["samples"])]
        passed = with_interval(best["rate"], best["interval"])
        rows.append([id, *counts, *ends, moved, passed, f"{result['errors']:,}"])
    head = ("benchmark", "problems", "k", "at the start", "now", "change, in points", "pass@k now")
    return Table("", (*head, "problems with an error now"), rows)


def lost_work(history: History, state: Mapping[str, Any], errors: int) -> list[str]:
    lost = {**history.lost, "errors": errors}
    said = [f"{text}: {lost[key]:,}" for key, text in _LOST.items() if lost.get(key)]
    if unfit := (history.last_eval or {}).get("unfit"):
        said.append(f"Held-out prompts left out, since they did not fit: {unfit:,}")
    for id, each in state.get("data", {}).items():
        if each["left_out"]:
            said.append(
                f"Rows of {id} left out, since they match an evaluation set: {each['left_out']:,}"
            )
    named = {"errors": "Errors, by environment", "caps": "Capped at the last level that fits"}
    return said + [
        f"{text}: {commonest(state[k], _NAMED)}" for k, text in named.items() if state.get(k)
    ]


class EnvironmentRow(NamedTuple):
    id: str
    cells: list[tuple[str, float | None]]
    """Each one's text, and the number by which it is sorted."""
    heat_map: Markup | None
    failures: Table


def environment_rows(
    ids: list[str],
    history: History,
    changes: Changes | None,
    state: Mapping[str, Any],
    failures: Mapping[str, Failures],
) -> list[EnvironmentRow]:
    """Return a row for each environment, from the one that learned least."""
    maps, tested = heat_maps(history.cells), (history.last_eval or {}).get("levels", {})
    found = {id: changes.of(id) if changes else None for id in (*ids, *maps, *tested)}
    rows, room, samples = [], _MAP_BYTES, (history.last_eval or {}).get("samples", 1)
    for id, change in sorted(found.items(), key=lambda each: _rank(each[1])):
        cells = _held_out(change, tested.get(id, {}), samples)
        figure = None
        if drawn := maps.get(id):
            right, total = drawn.total("correct"), drawn.total("rollouts")
            levels = drawn.mean_levels()
            cells.append((" → ".join(f"{n:.1f}" for n in levels), levels[-1] if levels else None))
            cells += [(f"{right / total:.0%}", right / total), (f"{total:,}", total)]
            if room > 0:
                room -= len(figure := drawn.figure())
        else:
            cells += [("", None), ("", None), ("0", 0)]
        errors, cap = state.get("errors", {}).get(id, 0), state.get("caps", {}).get(id)
        cells += [(f"{errors:,}", errors), ("" if cap is None else str(cap), cap)]
        rows.append(EnvironmentRow(id, cells, figure, _failures(id, failures)))
    return rows


def _rank(change: Change | None) -> tuple[bool, float]:
    return (change.after >= MASTERED, change.size) if change else (False, inf)


def _held_out(
    change: Change | None, levels: Mapping[str, Any], samples: int
) -> list[tuple[str, float | None]]:
    if change:
        return [
            (_points(change.size), change.size),
            (" to ".join(map(_points, change.interval)), change.interval[0]),
            (f"{change.before:.0%} → {change.after:.0%}", change.after),
            (f"{change.problems:,}", change.problems),
        ]
    right, total = (sum(cell[key] for cell in levels.values()) for key in ("correct", "rollouts"))
    accuracy = (f"{right / total:.0%}", right / total) if total else ("", None)
    return [("", None), ("", None), accuracy, (f"{total // samples:,}", total)]


def _failures(id: str, sources: Mapping[str, Failures]) -> Table:
    columns = {title: (each.counts[id], each.responses[id]) for title, each in sources.items()}
    return failure_table(columns, _MAX_FAILURES)
