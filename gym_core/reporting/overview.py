"""The charts and tables of a run as a whole."""

from collections.abc import Iterable, Sequence

from gym_core.contracts.verdict import STATUSES
from gym_core.records.rates import has_partial_credit, share_interval, with_interval
from gym_core.records.reader import Line
from gym_core.reporting.charts import Chart, Series
from gym_core.reporting.history import Bins, History
from gym_core.reporting.pages import Table, failure_table

_STATUS_COLOURS = {"suboptimal": 0, "wrong": 1, "correct": 2, "invalid": 3, "malformed": 4}
_MAX_ROWS = 15


def learning(history: History, branched: int = 0) -> list[Chart]:
    loss = Chart("Imitation loss", "step", [_ratio(history.imitation, "loss", "steps")], False)
    if len(history.evals) < 2:  # a lone point is no curve, and would push down those that move
        return _drawn([loss])
    start = history.reinforcement.first - 1
    marks = (
        [(start, "RL begins")]
        if history.evals[0]["step"] < start <= history.evals[-1]["step"]
        else []
    )
    if history.evals[0]["step"] < branched <= history.evals[-1]["step"]:
        marks = [*(mark for mark in marks if mark[0] != branched), (branched, "branch")]
    charts = [Chart("Held-out accuracy", "step", _held_out(history, "step"), marks=marks)]
    if history.flops:
        label = "FLOPs of training, discarded groups included"
        charts.append(Chart("Held-out accuracy, by compute", label, _held_out(history, "flops")))
    elif history.tokens:
        label = "generated tokens, discarded groups included"
        charts.append(Chart("Held-out accuracy, by tokens", label, _held_out(history, "tokens")))
    if any(map(has_partial_credit, history.evals)):
        charts.append(Chart("Held-out mean score", "step", [_scores(history.evals)], False, marks))
    return _drawn([*charts, *_variety(history.evals), loss])


def _variety(evals: Sequence[Line]) -> list[Chart]:
    """Chart pass@k and entropy, which fall when a policy collapses, even as its accuracy rises."""
    k = str(evals[-1].get("samples"))
    entropy = Series("", [(e["step"], e["entropy"]) for e in evals if "entropy" in e])
    return [
        Chart(f"Held-out pass@{k}", "step", [_pass_rates(evals, k)]),
        Chart("Held-out entropy, in nats a token", "step", [entropy], shares=False),
    ]


def benchmarks(history: History) -> list[Chart]:
    charts = []
    for id in history.evals[-1].get("sets", ()) if history.evals[1:] else ():
        results = [{"step": each["step"], **each["sets"][id]} for each in history.evals]
        k = str(results[-1]["samples"])
        names = {"1": ""} if k == "1" else {"1": "mean", k: f"pass@{k}"}
        charts.append(Chart(id, "step", [_pass_rates(results, *each) for each in names.items()]))
        graded = [each for each in results if each["problems"]]
        if any(map(has_partial_credit, graded)):
            charts.append(Chart(f"{id}, mean score", "step", [_scores(graded)], shares=False))
    return _drawn(charts)


def training(history: History) -> list[Chart]:
    bins = history.reinforcement
    shares = {"Effective prompt ratio": "effective_prompt_ratio", "Training accuracy": "accuracy"}
    means = {
        "Mean level drawn": ("level", "levelled"),
        "Mean reward": ("reward", "groups"),
        "Tokens in a rollout": ("tokens", "sampled"),
        "Entropy of the tokens trained on": ("entropy", "updates"),
        "Share of the reference that a hint gives": ("hint", "hinted"),
    }
    return _drawn(
        [Chart(title, "step", [_share(bins, key)]) for title, key in shares.items()]
        + [Chart(title, "step", [_ratio(bins, *keys)], False) for title, keys in means.items()]
        + [Chart("Rollouts cut off at the token limit", "step", [_share(bins, "cut_off")])]
    )


def verdicts(history: History) -> list[Chart]:
    bins = history.reinforcement
    series = [_ratio(bins, ("status", name), "rollouts", name) for name in STATUSES]
    seen = [each for each in series if any(y for _, y in each.points)]
    return _drawn([Chart("Verdicts in training", "step", seen, colours=dict(_STATUS_COLOURS))])


def _held_out(history: History, x: str) -> list[Series]:
    evals = list({each[x]: each for each in history.evals}.values())
    both = any(each["valid_rate"] != each["accuracy"] for each in evals)
    kinds = [("correct" * both, "accuracy", "interval"), ("valid", "valid_rate", "valid_interval")]
    return [
        Series(name, [(e[x], e[rate]) for e in evals], [(e[x], *e[interval]) for e in evals])
        for name, rate, interval in kinds[: 1 + both]
    ]


def _pass_rates(results: Iterable[Line], k: str, name: str = "") -> Series:
    """Return pass@k by step, for the results in which any problem had k graded samples."""
    every = ((each["step"], each.get("pass_at", {}).get(k, {})) for each in results)
    known = [(step, rate) for step, rate in every if rate.get("interval")]
    band = [(step, *rate["interval"]) for step, rate in known]
    return Series(name, [(step, rate["rate"]) for step, rate in known], band)


def _scores(results: Iterable[Line]) -> Series:
    scored = [each for each in results if "score" in each]
    band = [(each["step"], *each["score_interval"]) for each in scored]
    return Series("", [(each["step"], each["score"]) for each in scored], band)


def _ratio(bins: Bins, above: object, below: str, name: str = "") -> Series:
    return Series(name, [(step, sums[above] / sums[below]) for step, sums in bins if sums[below]])


def _share(bins: Bins, key: str) -> Series:
    """Return a share by step. Its interval counts groups, whose rollouts are not independent."""
    counts = [(step, sums[key], sums["groups"]) for step, sums in bins if sums["groups"]]
    band = [(step, *share_interval(min(right, total), total)) for step, right, total in counts]
    return Series("", [(step, right / total) for step, right, total in counts], band)


def _drawn(charts: Iterable[Chart]) -> list[Chart]:
    return [chart for chart in charts if any(series.points for series in chart.series)]


def levels(history: History) -> Table:
    """Return held-out accuracy by level, over all environments together."""
    evals = history.ends
    cells: dict[str, dict[int, tuple[int, int]]] = {}
    for step, event in evals.items():
        for each in event["levels"].values():
            for level, cell in each.items():
                right, total = cells.setdefault(level, {}).get(step, (0, 0))
                cells[level][step] = right + cell["correct"], total + cell["rollouts"]
    ordered = sorted((level for level in cells if level != "none"), key=int)
    size = max(1, -(-len(ordered) // _MAX_ROWS))
    rows = []
    for part in (ordered[start : start + size] for start in range(0, len(ordered), size)):
        row = ["–".join(dict.fromkeys((part[0], part[-1])))]
        for step in evals:
            counts = [cells[level].get(step, (0, 0)) for level in part]
            right, total = map(sum, zip(*counts, strict=True))
            k = evals[step].get("samples", 1)
            interval = share_interval(right / k, total // k) if total else ()
            row.append(with_interval(right / total, interval) if total else "–")
        rows.append(row)
    return Table("Held-out accuracy by level", ("level", *(f"step {s:,}" for s in evals)), rows)


def failures(history: History) -> Table:
    rollouts = sum(sums["rollouts"] for _, sums in history.reinforcement)
    columns = {"in training": (history.failures, rollouts)}
    for step, each in history.ends.items():
        columns[f"held out, step {step:,}"] = each["failures"], sum(each["statuses"].values())
    return failure_table(columns, _MAX_ROWS)


def times(history: History) -> list[tuple[str, str, float]]:
    """Return each part's name, its time in words, and its share."""
    total = history.seconds.total()
    parts = history.seconds.most_common(_MAX_ROWS) if total > 0 else []
    return [(name, _duration(seconds), seconds / total) for name, seconds in parts]


def _duration(seconds: float) -> str:
    for size, unit in ((3600, "h"), (60, "min"), (1, "s")):
        if seconds >= size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds * 1000:.3g} ms"
