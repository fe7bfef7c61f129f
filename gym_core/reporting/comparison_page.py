"""A comparison as tables of text, as a plot, and as a page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gym_core.config.trainer_settings import COSTS
from gym_core.errors import InputError
from gym_core.extras import install_command
from gym_core.records.cost import amount
from gym_core.records.paths import write_own
from gym_core.reporting.charts import Chart, Series, compact, figure, svg
from gym_core.reporting.pages import Table, render

_MAX_LEVEL_ROWS, _MAX_PAIRS = 40, 10
Record = Mapping[str, Any]


def heading(panel: Mapping[str, Any]) -> str:
    return f"{panel['title']}{' (simulated: no model was trained)' * panel['simulated']}"


def abridged(panel: Record) -> Record:
    """Where the pairs of groups are too many to read, keep those of the group that leads."""
    if panel["against"] or len(panel["differences"]) <= _MAX_PAIRS:
        return panel
    leader = panel["groups"][0]["name"]
    kept = [each for each in panel["differences"] if leader in (each["first"], each["second"])]
    note = (
        f"Of the {len(panel['differences'])} pairs, these are the {len(kept)} with the leading "
        "group. The p values are adjusted for all pairs, which --html and --json list."
    )
    reach = [each for each in panel["reach"] if each["group"] == leader]
    return {**panel, "differences": kept, "reach": reach, "notes": [note, *panel["notes"]]}


def tables(panel: Mapping[str, Any]) -> list[Table]:
    """Return the panel's tables, of which the first ranks the groups."""
    by = panel["by"]
    accuracy = Table(
        f"Held-out accuracy at {amount(panel[by], by)}, in %",
        ("group", "seeds", "mean", "95% interval", "range"),
        [_group(group) for group in panel["groups"]],
    )
    gaps = Table(
        "Differences, in points",
        ("group", "less", "mean", "95% interval", "ahead on", "adj. p"),
        [_difference(each) for each in panel["differences"]],
    )
    reach = Table(
        f"The {COSTS[by]} to reach another group's accuracy, where it is reached",
        ("group", "reaches", "after", "of budget", "95% interval", "it took"),
        [_reach(each, by) for each in panel["reach"] if each[by] is not None],
    )
    return [table for table in (accuracy, gaps, reach, _levels(panel["groups"])) if table.rows]


def _group(group: Mapping[str, Any]) -> list[str]:
    each = [run["accuracy"] for run in group["runs"]]
    spread = [_span(group["interval"]), _span([min(each), max(each)])] if each[1:] else ["–", "–"]
    return [group["name"], str(len(each)), f"{100 * group['accuracy']:.1f}", *spread]


def _difference(record: Mapping[str, Any]) -> list[str]:
    gaps, p = [seed["difference"] for seed in record["seeds"]], record["adjusted_p"]
    interval = _span(record["interval"], "+")
    if record["problem_interval"]:
        interval = f"{_span(record['problem_interval'], '+')} (problems only)"
    return [
        record["first"],
        record["second"],
        f"{100 * record['difference']:+.1f}",
        interval,
        f"{sum(gap > 0 for gap in gaps)} of {len(gaps)}" if gaps else "unpaired",
        "–" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}",
    ]


def _reach(record: Mapping[str, Any], by: str) -> list[str]:
    interval = " to ".join(map(_cost, record["interval"] or ())) or "–"
    needed = [_cost(record[by]), f"{record['share']:.0%}", interval]
    return [record["group"], record["target"], *needed, _cost(record[f"target_{by}"])]


def _levels(groups: Sequence[Mapping[str, Any]]) -> Table:
    """Return a row for each environment and level or, where those are many, for each level."""
    cells = dict.fromkeys((row["env"], row["level"]) for g in groups for row in g["levels"])
    apart = len({id for id, _ in cells}) > 1 and len(cells) <= _MAX_LEVEL_ROWS
    rows = []
    for id, level in dict.fromkeys((id if apart else "", level) for id, level in cells):
        row = [f"{id} {'none' if level is None else level}".strip()]
        for group in groups:
            own = [r for r in group["levels"] if r["level"] == level and id in ("", r["env"])]
            total = sum(each["problems"] for each in own)
            right = sum(each["problems"] * each["accuracy"] for each in own)
            row.append(f"{100 * right / total:.0f}" if total else "–")
        rows.append(row)
    return Table("Accuracy by level, in %", ("level", *(group["name"] for group in groups)), rows)


def _span(interval: Sequence[float] | None, sign: str = "") -> str:
    return " to ".join(f"{100 * end:{sign}.1f}" for end in interval) if interval else "–"


def _cost(count: float | None) -> str:
    return "never" if count is None else compact(float(f"{count:.3g}"))


def write_plot(comparison: Record, path: Path) -> None:
    colours = _colours(comparison)
    charts = [_curves(panel, colours) for panel in comparison["panels"]]
    if path.suffix.lower() == ".svg":
        write_own(path, svg(*charts).encode())
    elif path.suffix.lower() in (".png", ".pdf"):
        write_own(path, _converted(svg(*charts), path.suffix.lower()))
    else:
        raise InputError(f"--plot writes .svg, .png or .pdf, not {path.name}")


def write_page(comparison: Record, path: Path) -> None:
    colours = _colours(comparison)
    panels = [
        {
            **(short := abridged(panel)),
            "heading": heading(panel),
            "tables": (shown := tables(short)),
            "every_pair": [each for each in tables(panel) if each not in shown],
            "charts": [
                figure(each) for each in (_curves(panel, colours), *_level_charts(panel, colours))
            ],
        }
        for panel in comparison["panels"]
    ]
    write_own(path, render("compare.html", panels=panels, notes=comparison["notes"]).encode())


def _colours(comparison: Record) -> dict[str, int]:
    names = {group["name"] for panel in comparison["panels"] for group in panel["groups"]}
    return {name: place for place, name in enumerate(sorted(names))}


def _curves(panel: Record, colours: dict[str, int]) -> Chart:
    by = panel["by"]
    series = []
    for group in panel["groups"]:  # with a point at the budget, where the tables compare them
        compared = {by: panel[by], "accuracy": group["accuracy"], "interval": group["interval"]}
        rows = {row[by]: row for row in (*group["curve"], compared)}
        series.append(_series(group["name"], [rows[cost] for cost in sorted(rows)], by))
    beyond = any(each.points[-1][0] > 1.05 * panel[by] for each in series)
    return Chart(
        f"{'Simulated held-out' if panel['simulated'] else 'Held-out'} accuracy: {panel['title']}",
        f"{COSTS[by]}, discarded groups included",
        series,
        marks=[(panel[by], "compared")] if beyond else [],
        colours=colours,
    )


def _level_charts(panel: Record, colours: dict[str, int]) -> list[Chart]:
    rows = [row for group in panel["groups"] for row in group["levels"]]
    if len({row["env"] for row in rows}) != 1 or any(row["level"] is None for row in rows):
        return []
    series = [_series(group["name"], group["levels"], "level") for group in panel["groups"]]
    cost = f"{_cost(panel[panel['by']])} {COSTS[panel['by']]}"
    title = f"By level, at {cost}{' (simulated)' * panel['simulated']}"
    return [Chart(title, "level", series, colours=colours)]


def _series(name: str, rows: Sequence[Record], x: str) -> Series:
    points = [(row[x], row["accuracy"]) for row in rows]
    band = [(row[x], *row["interval"]) for row in rows if row["interval"]]
    return Series(name, points, band, measured=False)


def _converted(drawn: str, suffix: str) -> bytes:
    try:
        import vl_convert
    except ModuleNotFoundError:
        raise InputError(
            f"ask for .svg, since {suffix} needs vl-convert: {install_command('gym-core[report]')}"
        ) from None
    if suffix == ".png":
        return vl_convert.svg_to_png(drawn, scale=2)
    return vl_convert.svg_to_pdf(drawn)
