"""Line charts with bands, as SVG, and on a page with the table of their values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, floor, log10
from textwrap import wrap
from typing import Any

from markupsafe import Markup

from gym_core.reporting.pages import as_json, render, visible

WIDTH, HEIGHT = 560, 300
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#808080")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
LEFT, RIGHT, TOP, BOTTOM, _ROW = 52, WIDTH - 22, 34, HEIGHT - 42, 17
_LEGEND_CHARS = 70
_MAX_BANDS = 5
"""More bands than this would hide the lines, so each shows only when its name is pointed at."""


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float]]
    band: Sequence[tuple[float, float, float]] = ()
    """x, low and high."""
    measured: bool = True
    """Its points are measurements, and so get dots if they are few."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    series: Sequence[Series]
    shares: bool = True
    """The values lie between 0 and 1, and are shown in per cent."""
    marks: Sequence[tuple[float, str]] = ()
    """Upright lines, with their labels."""
    colours: dict[str, int] = field(default_factory=dict)
    """Keeps a name's colour the same in several charts."""

    def colour(self, series: Series) -> tuple[str, bool]:
        """Return the line's colour, and whether it is dashed since the colours have run out."""
        place = self.colours.setdefault(series.name, len(self.colours))
        return COLOURS[place % len(COLOURS)], place >= len(COLOURS)


def svg(*charts: Chart) -> Markup:
    """Draw one document, with up to three charts in a row."""
    return _document([_lay_out(chart) for chart in charts])


def figure(chart: Chart) -> Markup:
    """Draw a chart with its values, for the page's script to show and to export."""
    laid, rows = _lay_out(chart), []
    for series in chart.series:
        bands = {x: ends for x, *ends in series.band}
        for x, y in series.points:
            ends = [_rounded(end) for end in bands.get(x, ())] or [None, None]
            rows.append([visible(series.name or chart.title), x, _rounded(y), *ends])
    head = ("series", chart.x_label.partition(",")[0], "value", "low", "high")
    values = {"head": head, "rows": rows, "at": laid["places"], "shares": chart.shares}
    return framed(laid, values | {"marks": laid["marks"], "height": HEIGHT})


def framed(laid: dict[str, Any], values: dict[str, Any]) -> Markup:
    usual = {"marks": [], "lines": [], "cells": {}, "height": HEIGHT}
    return Markup(
        '<figure class="plot">{}<script type="application/json">{}</script></figure>'
    ).format(_document([usual | laid]), Markup(as_json(values)))


def _rounded(value: float) -> Any:
    return float(f"{value:.6g}")


def _document(laid: list[dict[str, Any]]) -> Markup:
    columns = 2 if len(laid) == 4 else min(3, len(laid))
    height = max(chart["height"] for chart in laid)
    for place, chart in enumerate(laid):
        chart |= {"x": place % columns * WIDTH, "y": place // columns * height}
    size = {"width": columns * WIDTH, "height": ceil(len(laid) / columns) * height}
    frame = {"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM}
    return Markup(render("chart.svg", charts=laid, **size, **frame))


def compact(number: float) -> str:
    if abs(number) >= 1e12:
        return f"{number:.4g}".replace("e+", "e")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size:
            return f"{number / size:.5g}{suffix}"
    return f"{number:.4g}"


def _lay_out(chart: Chart) -> dict[str, Any]:
    points = [point for series in chart.series for point in series.points]
    ys = [y for _, y in points] + [y for s in chart.series for _, *ends in s.band for y in ends]
    xs = [x for x, _ in points] or [0]
    x_end = max(*xs, min(xs) + 1)
    x_ticks = [x for x in ticks(min(xs), x_end, 1) if x <= x_end]
    y_ticks = ticks(min([0, *ys]), max([0, *ys]) or 1, 0.01 if chart.shares else 0)
    low, high = y_ticks[0], y_ticks[-1]

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (x - x_ticks[0]) / (x_end - x_ticks[0]), 1)

    def up(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (y - low) / (high - low), 1)

    def path(corners: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{across(x)},{up(y)}" for x, y in corners)

    lines, x, y = [], LEFT, HEIGHT + 8
    for series in chart.series:
        room = 36 + round(6.6 * len(series.name))
        if x > LEFT and x + room > WIDTH:
            x, y = LEFT, y + _ROW
        outline = [(x, top) for x, _, top in series.band]
        outline += [(x, bottom) for x, bottom, _ in reversed(series.band)]
        colour, dashed = chart.colour(series)
        few = len(series.points) <= (12 if series.measured else 1)
        dots = [(across(x), up(y)) for x, y in series.points] if few else []
        shape = {"path": path(series.points), "band": path(outline), "dots": dots}
        legend = {"name": wrap(series.name, _LEGEND_CHARS), "key": (x, y)}
        lines.append({"colour": colour, "dashed": dashed} | legend | shape)
        x, y = x + room, y + _ROW * max(0, len(legend["name"]) - 1)
    return {
        "title": chart.title,
        "x_label": chart.x_label,
        "x_ticks": [(across(x), compact(x)) for x in x_ticks],
        "y_ticks": [(up(y), f"{y:.0%}" if chart.shares else compact(y)) for y in y_ticks],
        "marks": [(across(x), label) for x, label in chart.marks],
        "lines": lines,
        "crowded": sum(bool(series.band) for series in chart.series) > _MAX_BANDS,
        "cells": {},
        "places": [(across(x), up(y)) for x, y in points],
        "height": y + 14 if any(series.name for series in chart.series) else HEIGHT,
    }


def ticks(low: float, high: float, least_step: float) -> list[float]:
    """Return round numbers that cover the range, in at most about six steps."""
    rough = max((high - low) / 6, least_step)
    unit = 10.0 ** floor(log10(rough))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough * 0.999)
    return [step * n for n in range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)]
