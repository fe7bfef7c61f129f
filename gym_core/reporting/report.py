"""A run's page: one file that loads nothing."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from markupsafe import Markup

from gym_core.contracts.environment import Environments
from gym_core.records.changes import Changes
from gym_core.records.paths import write_own
from gym_core.records.rates import has_partial_credit, score_text, with_interval
from gym_core.records.reader import CONFIG, StoredRun
from gym_core.reporting import charts, findings, heat_maps, overview
from gym_core.reporting.history import History, mix_table
from gym_core.reporting.pages import as_json, render
from gym_core.reporting.pictures import Painter
from gym_core.reporting.transcripts import Failures, Shown, Spread, Transcripts

log = logging.getLogger(__name__)

REPORT = "report.html"
_MAX_CONFIG, _MAX_MIX_ROWS = 20_000, 30
_PICTURED_HELD_OUT = 30


class Page:
    """Each writing reads only what the logs have gained since the last."""

    def __init__(self, run: StoredRun, environments: Environments) -> None:
        self._run, self._history, self._read = run, History(), 0
        self._transcripts, self._painter = Transcripts(run), Painter(run.config, environments)

    def text(self, state: Mapping[str, Any], *, finished: bool) -> str:
        """Return the page. `state` has the run's `caps` and `errors`."""
        run, history, logs = self._run, self._history, self._transcripts
        for event, end in run.events_with_ends(self._read):
            history.add(event)
            self._read = end
        steps = [each["step"] for each in (history.first_eval, history.last_eval) if each]
        changes = Changes(run, *steps) if len(set(steps)) == 2 else None
        held_out, tested = logs.held_out(*steps) if steps else (Spread(0), Failures())
        groups = {"training": logs.training.groups(), "errors": logs.errors.groups()}
        groups["held out"] = sorted(held_out, key=lambda each: each.places[-1])
        sets = logs.held_out(steps[0], steps[1], sets=True)[0] if steps else Spread(0)
        groups["benchmarks"] = sorted(sets, key=lambda each: each.places[-1])
        logged = {"training": logs.training.spread, "errors": logs.errors.spread}
        logged |= {"held out": held_out, "benchmarks": sets}
        failures = {"logged in training": logs.training.failures, "last evaluation": tested}
        ids = [entry["id"] for entry in run.config["environments"]]
        ends = {each["step"]: each for each in (history.first_eval, history.last_eval) if each}
        partial = any(map(has_partial_credit, ends.values()))
        return render(
            "report.html",
            name=run.path.resolve().name,
            config=run.config,
            config_text=_config_text(run),
            finished=finished,
            history=history,
            with_interval=with_interval,
            scores=[(e["step"], score_text(e)) for e in ends.values()] if partial else [],
            headline=findings.headline(run, history, changes),
            lost=findings.lost_work(history, state),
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
            rows=findings.environment_rows(ids, history, changes, state, failures),
            ramp=heat_maps.RAMP,
            held={k: (len(groups[k]), v.seen) for k, v in logged.items()},
            rollouts=self._rollouts(groups),
        )

    def _rollouts(self, groups: Mapping[str, list[Shown]]) -> Markup:
        """Return the groups, and the pictures by group and rollout."""
        every, tested = [each for some in groups.values() for each in some], groups["held out"]
        drawn = self._painter.pictures([*tested[:_PICTURED_HELD_OUT], *every])
        pictures = {
            f"{row}.{column}": drawn[place]
            for row, group in enumerate(every if drawn else ())
            for column, place in enumerate(group.places)
            if place in drawn
        }
        listed = ",".join(each.json for each in every)
        return Markup(f'{{"groups":[{listed}],"pictures":{as_json(pictures)}}}')


class LivePage:
    """The page of a run in progress. A failure to write it does not stop the run."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._warned = folder, False
        self._page: Page | None = None

    def write(self, built: Environments, state: Mapping[str, Any], *, finished: bool) -> None:
        try:
            self._page = self._page or Page(StoredRun.open(self._folder), built)
            write_own(self._folder / REPORT, self._page.text(state, finished=finished).encode())
        except Exception as error:
            if finished or not self._warned:
                log.warning(
                    "%s was not written: %r. Try `gym-core report %s`", REPORT, error, self._folder
                )
            self._warned = True


def _config_text(run: StoredRun) -> str:
    with (run.path / CONFIG).open(encoding="utf-8") as file:
        return file.read(_MAX_CONFIG) + ("\n… the rest is in config.yaml" if file.read(1) else "")
