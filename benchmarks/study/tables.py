"""The study's tables."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from sweeps import Changes, Result

import gym_core
from gym_core.records.cost import Spent
from gym_core.records.rates import holm, mean_of
from gym_core.records.reader import StoredRun
from gym_core.reporting import comparison, comparison_page
from gym_core.reporting.curves import Curve


def at_equal_flops(results: Sequence[Result], plot: Path) -> str:
    """The first arm against the others, by `gym-core compare`. Shares are of RL's cost alone."""
    panel = _compared(results, plot)
    start = fmean(_spent(run, "imitate")["flops"] for run in results[0].runs)
    curves = [Curve.all_of(StoredRun(run), "seconds")[0] for run in results[0].runs]
    groups, rows = {group["name"]: group for group in panel["groups"]}, []
    for result in results:
        group, name = groups[result.arm.name], result.arm.name
        seconds = fmean(_spent(run, "reinforce")["seconds"] for run in result.runs)
        sampled = [_sampled(run) for run in result.runs]
        beside = ["", "", "", ""]
        if result is not results[0]:
            needed = _seconds_to(group["accuracy"], curves, results[0].runs)
            in_time = "never" if needed is None else f"{needed / seconds:.0%}"
            beside = [*_lead(panel, group, start), in_time]
        rows.append(
            [
                name,
                _points(group["accuracy"], group["interval"], ".1f"),
                *beside,
                f"{100 * fmean(each['pass_at']['8']['rate'] for each in sampled):.1f}",
                f"{fmean(each['entropy'] for each in sampled):.2f}",
                f"{seconds:.0f}",
            ]
        )
    header = ["", "accuracy, %", "`frontier`'s lead", "adjusted p", "FLOPs to match it"]
    header += ["time to match it", "pass@8, %", "entropy", "seconds"]
    before = fmean(100 * _before_rl(run)["accuracy"] for run in results[0].runs)
    return table(header, [*rows, ["before RL", f"{before:.1f}", *[""] * 7]])


def _compared(results: Sequence[Result], plot: Path) -> dict[str, Any]:
    """Return the comparison's panel, in which groups have their arms' names, and plot it."""
    runs = [run for result in results for run in result.runs]
    arms = {str(run): result.arm.name for result in results for run in result.runs}
    (panel,) = comparison.compare(runs)["panels"]
    long_names = {arms[group["runs"][0]["run"]]: group["name"] for group in panel["groups"]}
    whole = comparison.compare(runs, against=long_names[results[0].arm.name])
    (panel,) = whole["panels"]
    for group in panel["groups"]:
        group["long_name"], group["name"] = group["name"], arms[group["runs"][0]["run"]]
    shown = [{**group, "name": group["name"].replace("`", "")} for group in panel["groups"]]
    comparison_page.write_plot({"panels": [{**panel, "groups": shown}]}, plot)
    return dict(panel)


def _lead(panel: dict[str, Any], group: dict[str, Any], start: float) -> list[str]:
    pair = ours, _ = panel["against"], group["long_name"]
    (gap,) = (each for each in panel["differences"] if {each["first"], each["second"]} == {*pair})
    (way,) = (each for each in panel["reach"] if (each["group"], each["target"]) == pair)
    sign = 1 if gap["first"] == ours else -1
    share, low, high = (
        "never" if flops is None else f"{max(0, flops - start) / (panel['flops'] - start):.0%}"
        for flops in (way["flops"], *way["interval"])
    )
    lead = _points(sign * gap["difference"], sorted(sign * end for end in gap["interval"]), "+.1f")
    return [lead, _p(gap["adjusted_p"]), f"{share} [{low}, {high}]"]


def _seconds_to(goal: float, curves: Sequence[Curve], runs: Sequence[Path]) -> float | None:
    """Return the seconds of RL after which the runs' mean accuracy first reaches the goal."""
    starts = [(c, _spent(run, "imitate")["seconds"]) for c, run in zip(curves, runs, strict=True)]
    end = min(curve.end - start for curve, start in starts)
    times = (end * part / 1000 for part in range(1000))
    return next((t for t in times if fmean(c.at(start + t) for c, start in starts) >= goal), None)


def _spent(run: Path, kind: str) -> dict[str, float]:
    return Spent(event for event in events(run, "step") if event["kind"] == kind).totals


def _sampled(run: Path) -> dict[str, Any]:
    """Evaluate the finished model on 8 samples a problem, in a branch that takes no step."""
    out = run.parents[2] / "sampled" / run.name
    if not (out / "summary.json").exists():
        changes = {"eval.samples": 8, "eval.temperature": 1}
        gym_core.train(run / "config.yaml", out=out, overrides=changes, parent=run, quiet=True)
    return events(out, "eval")[-1]


def at_the_end(results: Sequence[Result], score: Callable[[Any], float], against: int) -> str:
    """Each arm's `score` of its last evaluation, less that of one arm, paired by seed."""
    scores = [[score(events(run, "eval")[-1]) for run in each.runs] for each in results]
    gaps = {
        place: mean_of([a - b for a, b in zip(own, scores[against], strict=True)])
        for place, own in enumerate(scores)
        if place != against
    }
    ps = dict(zip(gaps, holm([gap.p for gap in gaps.values()]), strict=True))
    rows = []
    for place, (result, own) in enumerate(zip(results, scores, strict=True)):
        gap = gaps.get(place)
        lead = [_points(gap.mean, gap.interval, "+.1f"), _p(ps[place])] if gap else ["", ""]
        spent = [Spent(events(run, "step")).totals for run in result.runs]
        cost = [f"{fmean(each['flops'] for each in spent):.3g}".replace("e+", "e")]
        cost += [f"{fmean(each['seconds'] for each in spent):.0f}"]
        accuracy = _points(fmean(own), mean_of(own).interval, ".1f")
        rows.append([result.arm.name, accuracy, _each(100 * s for s in own), *lead, *cost])
    before = fmean(score(_before_rl(run)) for run in results[0].runs)
    header = ["", "accuracy, %", "each seed", f"over {results[against].arm.name}, points"]
    rows.append(["before RL", f"{100 * before:.1f}", *[""] * 5])
    return table([*header, "adjusted p", "FLOPs", "seconds"], rows)


def accuracy_on(ids: Sequence[str], evaluation: dict[str, Any]) -> float:
    cells = [cell for id in ids for cell in evaluation["levels"][id].values()]
    return float(sum(cell["correct"] for cell in cells) / sum(cell["rollouts"] for cell in cells))


def tuning(results: Sequence[Result]) -> str:
    rows = []
    for result in (each for each in results if each.trials):
        tried = {key for candidates in result.arm.search for each in candidates for key in each}
        chosen = {key: value for key, value in result.chosen.items() if key in tried}
        low, *_, high = sorted(100 * trial.accuracy for trial in result.trials)
        spread = f"{low:.1f} to {high:.1f}"
        rows.append([result.arm.name, str(len(result.trials)), spread, _words(chosen)])
    return table(["tuning", "trials", "their accuracy, %", "chosen"], rows)


def events(run: Path, kind: str) -> list[dict[str, Any]]:
    return [event for event in StoredRun(run).events() if event["event"] == kind]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def _before_rl(run: Path) -> dict[str, Any]:
    return [event for event in events(run, "eval") if not event["tokens"]][-1]


def _words(changes: Changes) -> str:
    return ", ".join(f"{key.rpartition('.')[2]} {json.dumps(v)}" for key, v in changes.items())


def _each(values: Iterable[float]) -> str:
    return " ".join(f"{value:.0f}" for value in values)


def _p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _points(value: float, interval: Sequence[float], form: str) -> str:
    middle, low, high = (format(100 * each, form).replace("-", "−") for each in (value, *interval))
    return f"{middle} [{low}, {high}]"
