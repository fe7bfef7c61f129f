"""`gym-core train` and `gym_core.train`: a run, with its display, its trackers and its page."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from gym_core.cli import progress, terminal
from gym_core.cli.arguments import AsJson, Changes, Config
from gym_core.cli.display import Display
from gym_core.cli.dry_run import show as show_preflight
from gym_core.cli.summary import show as show_summary
from gym_core.cli.terminal import print_json
from gym_core.config.examples import example_named
from gym_core.config.plan import Plan, Scope
from gym_core.config.source import ConfigLike, open_source
from gym_core.config.yaml_text import assignment
from gym_core.contracts.task import Task
from gym_core.errors import InputError, commonest, unknown
from gym_core.integrations import trackers
from gym_core.problems.requests import Unmade, made
from gym_core.records.logged import responses_in
from gym_core.records.reader import ERRORS, GENERATOR_ERRORS, StoredRun, lines
from gym_core.reporting.live import LivePage
from gym_core.training.order import Order, drafted, prepare
from gym_core.training.preflight import Preflight
from gym_core.training.rehearsal import rehearse
from gym_core.training.run import Observer
from gym_core.training.signals import Interrupted
from gym_core.training.stages import run_stages
from gym_core.training.state import SessionState
from gym_core.workers.pool import close_pools

_NAMED = 10


class _Outputs(Display):
    def __init__(self, order: Order, *, quiet: bool = False) -> None:
        plan, folder = order.plan, order.folder.path
        super().__init__(label=plan.label, quiet=quiet)
        self._folder, self._trackers = folder, trackers.Trackers()
        self._page: LivePage | None = None

    def training(self, plan: Plan, *, resumed: bool) -> AbstractContextManager[object]:
        return self._trackers.opened(self._folder, plan.config, resumed=resumed, quiet=self.quiet)

    def show(self, event: Mapping[str, Any]) -> None:
        super().show(event)
        self._trackers(event)
        if self._page:
            self._page.update()

    def running(self, plan: Plan, state: SessionState) -> AbstractContextManager[object]:
        self._page = LivePage(self._folder, plan.all_environments, vars(state))
        return self._page.following()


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
    with nullcontext() if quiet else progress.watched(), terminal.outliving_its_reader():
        source = open_source(config, overrides or {})
        order = _checked(drafted(source, out, parent, claim=True))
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
        show_summary(summary, example=bool(example_named(config, Path())))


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
