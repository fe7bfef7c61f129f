"""A run's page: one file that loads nothing."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from markupsafe import Markup

from gym_core.contracts.environment import Environments
from gym_core.records.changes import Changes
from gym_core.records.rates import has_partial_credit, score_text, with_interval
from gym_core.records.reader import CONFIG, METRICS, StoredRun
from gym_core.reporting import charts, findings, heat_maps, overview
from gym_core.reporting.history import History, mix_table
from gym_core.reporting.pages import as_json, render
from gym_core.reporting.pictures import Painter
from gym_core.reporting.transcripts import Failures, Shown, Spread, Transcripts

REPORT = "report.html"
_MAX_CONFIG, _MAX_MIX_ROWS = 20_000, 30
_STATUS_SLOT = Markup("<!-- status -->")

Status = Literal["running", "stopped", "failed", "finished", "unfinished"]
"""Only the run itself can tell the first three apart. To others, all of them are `unfinished`."""


class Draft(NamedTuple):
    """A page that lacks only its status and its time, which cost little to write again."""

    text: str
    step: int
    logged: datetime | None

    def stamped(self, status: Status, reason: str = "") -> str:
        times = {"logged": self.logged, "written": datetime.now(UTC)}
        banner = render("status.html", status=status, reason=reason, step=self.step, **times)
        return self.text.replace(_STATUS_SLOT, banner, 1)


class _Evaluated(NamedTuple):
    """What the page takes from the results of the first and the last evaluation."""

    steps: list[int]
    changes: Changes | None
    held_out: Spread
    failures: Failures
    benchmarks: Spread


class Page:
    """Each writing reads only what the logs have gained since the last."""

    def __init__(self, run: StoredRun, environments: Environments) -> None:
        self._run, self._history, self._read = run, History(), 0
        self._transcripts, self._painter = Transcripts(run), Painter(run.config, environments)
        self._evaluated = _Evaluated([], None, Spread(0), Failures(), Spread(0))

    def text(self, state: Mapping[str, Any], *, finished: bool) -> str:
        return self.draft(state).stamped("finished" if finished else "unfinished")

    def draft(self, state: Mapping[str, Any], *, draw: bool = True) -> Draft:
        """`state` has the run's `caps` and `errors`. Without `draw`, no new picture is drawn."""
        run, history, logs = self._run, self._history, self._transcripts
        for event, end in run.events_with_ends(self._read):
            history.add(event)
            self._read = end
        _, changes, held_out, tested, sets = self._evaluations()
        groups = {"training": logs.training.groups(), "errors": logs.errors.groups()}
        groups["held out"] = sorted(held_out, key=lambda each: each.places[-1])
        groups["benchmarks"] = sorted(sets, key=lambda each: each.places[-1])
        logged = {"training": logs.training.spread, "errors": logs.errors.spread}
        logged |= {"held out": held_out, "benchmarks": sets}
        failures = {"logged in training": logs.training.failures, "last evaluation": tested}
        # The log of errors also has those since the checkpoint, and of evaluations that failed.
        kept = logs.errors.spread.seen_by_id()
        state = {**state, "errors": Counter(state.get("errors", {})) | kept}
        errors = max(history.lost["errors"], kept.total())
        ids = [entry["id"] for entry in run.config["environments"]]
        partial = any(map(has_partial_credit, history.ends.values()))
        text = render(
            "report.html",
            name=run.path.resolve().name,
            config=run.config,
            config_text=_config_text(run),
            status=_STATUS_SLOT,
            history=history,
            with_interval=with_interval,
            scores=[(step, score_text(e)) for step, e in history.ends.items()] if partial else [],
            headline=findings.headline(run, history, changes),
            errors=errors,
            lost=findings.lost_work(history, state, errors),
            checkpoints=run.checkpoints(),
            learning=[*map(charts.figure, overview.learning(history, run.first_step))],
            benchmarks=findings.benchmarks(run, history),
            benchmark_charts=[*map(charts.figure, overview.benchmarks(history))],
            training=[*map(charts.figure, overview.training(history))],
            verdicts=[*map(charts.figure, overview.verdicts(history))],
            levels=overview.levels(history),
            failures=overview.failures(history),
            times=overview.times(history),
            rounds=[(event, mix_table(event, _MAX_MIX_ROWS)) for event in history.rounds],
            columns=findings.COLUMNS,
            mastered=findings.MASTERED,
            rows=findings.environment_rows(ids, history, changes, state, failures),
            ramp=heat_maps.RAMP,
            held={k: (len(groups[k]), v.seen) for k, v in logged.items()},
            rollouts=self._rollouts(groups, draw=draw),
        )
        changed = (run.path / METRICS).stat().st_mtime if self._read else None
        return Draft(text, history.step, datetime.fromtimestamp(changed, UTC) if changed else None)

    def _evaluations(self) -> _Evaluated:
        if (steps := list(self._history.ends)) != self._evaluated.steps:
            first, last, logs = steps[0], steps[-1], self._transcripts
            changes = Changes(self._run, first, last) if first != last else None
            held_out, failures = logs.held_out(first, last)
            benchmarks, _ = logs.held_out(first, last, sets=True)
            self._evaluated = _Evaluated(steps, changes, held_out, failures, benchmarks)
        return self._evaluated

    def _rollouts(self, groups: Mapping[str, list[Shown]], *, draw: bool) -> Markup:
        """Return the groups, and the pictures by group and rollout."""
        every = [each for some in groups.values() for each in some]
        drawn = self._painter.pictures(every) if draw else self._painter.drawn
        pictures = {
            f"{row}.{column}": drawn[place]
            for row, group in enumerate(every if drawn else ())
            for column, place in enumerate(group.places)
            if place in drawn
        }
        listed = ",".join(each.json for each in every)
        return Markup(f'{{"groups":[{listed}],"pictures":{as_json(pictures)}}}')


def _config_text(run: StoredRun) -> str:
    with (run.path / CONFIG).open(encoding="utf-8") as file:
        return file.read(_MAX_CONFIG) + ("\n… the rest is in config.yaml" if file.read(1) else "")
