"""`gym-core train` and `gym_core.train`: a run, with its display, its trackers and its page."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from rich import box
from rich.table import Table

from gym_core.cli import terminal
from gym_core.cli.arguments import AsJson, Changes, Config
from gym_core.cli.display import Display, accuracy_text, valid_text, windows_text
from gym_core.cli.dry_run import show as show_preflight
from gym_core.cli.lines import breakdown_table
from gym_core.cli.terminal import print_json
from gym_core.config.plan import Plan, Scope
from gym_core.config.source import ConfigLike, open_source
from gym_core.config.yaml_text import assignment
from gym_core.contracts.task import Task
from gym_core.errors import InputError, commonest, unknown
from gym_core.integrations import trackers
from gym_core.problems.requests import Unmade, made
from gym_core.records.logged import responses_in
from gym_core.records.rates import has_partial_credit, score_text, with_interval
from gym_core.records.reader import ERRORS, GENERATOR_ERRORS, StoredRun, lines
from gym_core.reporting.report import LivePage
from gym_core.training.order import Order, drafted, prepare
from gym_core.training.preflight import Preflight
from gym_core.training.rehearsal import rehearse
from gym_core.training.run import Observer
from gym_core.training.signals import Interrupted
from gym_core.training.stages import run_stages
from gym_core.training.state import SessionState
from gym_core.workers.pool import close_pools

_LABELS = {None: "before", "imitate": "after warm start", "reinforce": "after RL"}
_MAX_LEVEL_ROWS = 24
_NAMED = 10


class _Outputs(Display):
    def __init__(self, order: Order, *, quiet: bool = False) -> None:
        plan, folder = order.plan, order.folder.path
        super().__init__(label=plan.label, quiet=quiet)
        self._folder, self._trackers, self._page = folder, trackers.Trackers(), LivePage(folder)

    def training(self, plan: Plan, *, resumed: bool) -> AbstractContextManager[object]:
        return self._trackers.opened(self._folder, plan.config, resumed=resumed, quiet=self.quiet)

    def show(self, event: Mapping[str, Any]) -> None:
        super().show(event)
        self._trackers(event)

    def evaluated(self, plan: Plan, state: SessionState) -> None:
        self._page.write(plan.all_environments, vars(state), finished=False)

    def finish(self, plan: Plan, state: SessionState) -> None:
        self._page.write(plan.all_environments, vars(state), finished=True)


def train(
    config: ConfigLike,
    *,
    out: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    quiet: bool = False,
    parent: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Train as `config` says, and return the summary. Called again, it resumes.

    `config` is a YAML file, the name of a bundled example, or a mapping of the same shape.
    `overrides` maps dotted keys to values, as `--set` does. `parent` is as `--from`.
    """
    source = open_source(config, overrides or {})
    order = _checked(drafted(source, out, parent, claim=True))
    with terminal.outliving_its_reader():
        outputs = _Outputs(order, quiet=quiet)
        if out is None and not order.obstacles:
            outputs.say(f"the run folder is {order.folder.path}")
        return run_stages(order, outputs)


def _checked(order: Order) -> Order:
    with order.obstacles.noting():
        trackers.require(order.plan.config.logging)
    return order


def command(
    config: Config,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder.", show_default="runs/NAME-seedSEED"),
    ] = None,
    changes: Changes = None,
    parent: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="RUN[@STEP|@best]", help="Start from another run's checkpoint."
        ),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Say all that would stop the run, and what it will need."),
    ] = False,
    rehearsal: Annotated[
        bool,
        typer.Option("--rehearse", help="Run its whole path on CPUs, with a tiny random model."),
    ] = False,
    reproduce: Annotated[
        bool, typer.Option("--reproduce", help="Try the run's errors again, and train nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train a model. Run it again to resume."""
    overrides = dict(map(assignment, changes or ()))
    if dry_run + rehearsal + reproduce > 1:
        raise InputError("give only one of --dry-run, --rehearse and --reproduce")
    if rehearsal and parent:
        raise InputError("a rehearsal has a model of its own, so it cannot start --from a run")
    if dry_run:
        _dry_run(_checked(drafted(open_source(config, overrides), out, parent)), as_json)
        return
    if reproduce:
        order = prepare(config, out, overrides, parent)
        _reproduce(tried_again(order.plan, order.folder), as_json)
        return
    try:
        if rehearsal:
            summary = rehearse(open_source(config, overrides), out, _Outputs, _checked)
        else:
            summary = train(config, out=out, overrides=overrides, parent=parent)
    except KeyboardInterrupt as stop:
        _exit_on(stop, resumable=not rehearsal)
    if as_json:
        print_json(summary)
    elif rehearsal:
        _show_rehearsal(summary)
    else:
        _show(summary)


def _dry_run(order: Order, as_json: bool) -> None:
    preflight = Preflight(order, Observer())
    (print_json if as_json else show_preflight)(preflight.report())
    with order.source.located():
        preflight.obstacles.raise_any()


def _show_rehearsal(summary: Mapping[str, Any]) -> None:
    console, stages = terminal.console(), len(summary["evals"]) - 1
    done = ["an evaluation"]
    if summary["steps"]:
        updates = f"an update in each of {stages} stages" if stages > 1 else "an update"
        done = [updates, "evaluations", "a checkpoint", "a resume"]
    done += ["the export"] * bool(summary["model"])
    console.say(f"\n[rehearsal] Passed: {', '.join(done)}.", "bold")
    if errors := commonest(summary["errors"], _NAMED):
        console.say(f"Groups left out for errors: {errors}", "yellow")
    console.say(f"Its logs are in {summary['run']}. No figure there is a result.")


def _exit_on(stop: KeyboardInterrupt, *, resumable: bool) -> NoReturn:
    way_on = ": the same command resumes from the last checkpoint" * resumable
    terminal.console(stderr=True).print(f"stopped{way_on}")
    if not isinstance(stop, Interrupted):
        raise stop
    if stop.forced:
        close_pools()
        os._exit(128 + stop.number)  # an orderly exit would wait for a verifier that hangs
    raise typer.Exit(128 + stop.number)


def _reproduce(results: Iterable[dict[str, Any]], as_json: bool) -> None:
    console, failing, total = terminal.console(), 0, 0
    for result in results:
        failed = result["status"] == "error"
        failing, total = failing + failed, total + 1
        if as_json:
            print_json(result)
        else:
            text = "{file}:{line}: {id}: {status}  {message}".format_map(result)
            console.say(text, "red" if failed else None)
    if not as_json:
        console.print(f"{failing} of {total} still fail", style="bold")
    if failing:
        raise typer.Exit(1)


def _show(summary: Mapping[str, Any]) -> None:
    console, evals = terminal.console(), summary["evals"]
    label = "[simulated: no model was trained] " if summary["simulated"] else ""
    console.say(f"\n{label}Held-out results, with 95% intervals", "bold")
    rates = [("accuracy", accuracy_text, "change")]
    if any(row["valid_rate"] != row["accuracy"] for row in evals):
        rates.append(("valid", valid_text, "valid_change"))
    for title, text, change in rates:
        table = Table("", "step", title, "change, in points", box=box.SIMPLE_HEAD)
        for row in evals:
            table.add_row(_LABELS[row["after"]], str(row["step"]), text(row), _change(row, change))
        console.print(table)
    results = {"held out": evals}
    results |= {id: [row["sets"][id] for row in evals] for id in evals[-1].get("sets", ())}
    if scored := {id: rows for id, rows in results.items() if any(map(has_partial_credit, rows))}:
        table = Table("mean score", *scored, box=box.SIMPLE_HEAD)
        for row, *own in zip(evals, *scored.values(), strict=True):
            table.add_row(_LABELS[row["after"]], *map(score_text, own))
        console.print(table)
    for id, last in evals[-1].get("sets", {}).items():
        sizes = [str(last["samples"])] * (last["samples"] > 1)
        table = Table(id, "accuracy", *(f"pass@{k}" for k in sizes), box=box.SIMPLE_HEAD)
        for row in evals:
            result = row["sets"][id]
            passes = (with_interval(*result["pass_at"][k].values()) for k in sizes)
            table.add_row(_LABELS[row["after"]], accuracy_text(result), *passes)
        console.print(table)
    for id, rows in evals[-1]["breakdown"].items():
        console.print(breakdown_table(f"{id}, at the end", rows))

    cells = [(id, level) for id, levels in evals[-1]["levels"].items() for level in levels]
    if 1 < len(cells) <= _MAX_LEVEL_ROWS:
        table = Table(
            "right answers", *(_LABELS[row["after"]] for row in evals), box=box.SIMPLE_HEAD
        )
        for id, level in cells:
            counts = (row["levels"].get(id, {}).get(level) for row in evals)
            texts = (f"{n['correct']}/{n['rollouts']}" if n else "n/a" for n in counts)
            table.add_row(f"{id}, level {level}", *texts)
        console.print(table)

    left_out = {id: n for id, each in summary.get("data", {}).items() if (n := each["left_out"])}
    lines = {
        "Steps": f"{summary['steps']}, of which {summary['skipped_steps']} made no update",
        "Updates skipped, since their gradient was not finite": summary.get("non_finite_updates"),
        "Generated tokens": f"{summary['tokens']:,}",
        "FLOPs of training": f"{summary['flops']:.3g}" if "flops" in summary else None,
        "Last levels drawn from": windows_text(summary["envs"]),
        "Highest levels whose prompts fit": commonest(summary.get("caps", {}), _NAMED),
        "Groups left out for errors": commonest(summary.get("errors", {}), _NAMED),
        "Rows left out, since they match an evaluation set": commonest(left_out, _NAMED),
        "Run folder": f"{summary['run']} (open its report.html, or try `gym-core rollouts`)",
        "Model": summary["model"],
    }
    for name, value in lines.items():
        if value:
            console.say(f"{name}: {value}")


def _change(result: Mapping[str, Any], key: str) -> str:
    if key not in result:
        return ""
    low, high = result[f"{key}_interval"]
    return f"{100 * result[key]:+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]"


def tried_again(scope: Scope, folder: StoredRun) -> Iterator[dict[str, Any]]:
    """Yield each logged error's place, and its `status` now: `made` for a mended generator."""
    if folder.stored_config() is None:
        raise InputError(f"{folder.path} holds no run; name its folder with --out")
    for name in (ERRORS, GENERATOR_ERRORS):
        for number, line in enumerate(lines(folder.path / name), 1):
            if line["id"] not in scope.all_environments:
                raise InputError(unknown("environment id", line["id"], scope.all_environments))
            status, message = _again(scope, line)
            place = {"file": name, "line": number, "id": line["id"]}
            yield {**place, "status": status, "message": message}


def _again(scope: Scope, line: dict[str, Any]) -> tuple[str, str]:
    task = Task(line["id"], line["difficulty"], line["params"], None, line["seed"])
    if "problem" not in line:
        try:
            made(scope, task, "train")
        except Unmade as failure:
            return "error", str(failure)
        return "made", ""
    environment = scope.all_environments[task.environment]
    problem = environment.load(line["problem"])
    if line.get("answered") is False:
        return "error", f"not tried again, since its tools or its agent failed: {line['message']}"
    if environment.in_steps:
        verdict = environment.episode(problem).replay(responses_in(line))
    else:
        verdict = environment.score(problem, line["response"])
    return verdict.status, verdict.message
