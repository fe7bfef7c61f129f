"""`gym-core write`."""

from collections.abc import Mapping
from pathlib import Path
from shlex import quote
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from gym_core.cli import options, terminal
from gym_core.cli.arguments import AsJson
from gym_core.cli.terminal import print_json
from gym_core.endpoint.policy import Endpoint
from gym_core.errors import InputError, RunError
from gym_core.workers.activities import activity
from gym_core.writing.author import Author
from gym_core.writing.folder import Folder
from gym_core.writing.loop import Order, Writing
from gym_core.writing.subject import subject_of

_CANDIDATES_FOR_EACH = 3
_POLICY = "A policy that must solve some problems, and fewer at higher levels"


def command(
    topic: Annotated[
        str, typer.Argument(metavar="TOPIC", help="In words, or a file of example questions.")
    ],
    model: Annotated[str, typer.Option(help="The writer's name on the endpoint.")],
    url: Annotated[
        str, typer.Option("--endpoint", metavar="URL", help="As in http://localhost:8000/v1.")
    ],
    out: Annotated[Path, terminal.output_option(metavar="DIR", help="New, or one to go on with.")],
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=10_000, help="Environments wanted.")
    ] = 10,
    candidates: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, help="The most tasks to try.", show_default="3 × count"),
    ] = None,
    repairs: Annotated[int, typer.Option(min=0, max=20, help="For each candidate.")] = 3,
    unlike: Annotated[
        list[str] | None,
        typer.Option(metavar="ENV", help="More environments not to copy, as in 'rlve/*'."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes the sampling, and the examples shown.")] = 0,
    max_tokens: Annotated[int, typer.Option(min=1, help="In each of the writer's replies.")] = 8192,
    temperature: Annotated[float, typer.Option(min=0, max=100, help="The writer's.")] = 0.7,
    as_json: AsJson = False,
    policy: Annotated[
        str | None, typer.Option(metavar="MODEL", rich_help_panel=_POLICY, help="Its name.")
    ] = None,
    policy_endpoint: Annotated[
        str | None,
        typer.Option(metavar="URL", rich_help_panel=_POLICY, show_default="the writer's"),
    ] = None,
    policy_key_env: Annotated[
        str | None,
        typer.Option(metavar="NAME", rich_help_panel=_POLICY, help="The variable with its key."),
    ] = None,
    policy_max_tokens: Annotated[int, typer.Option(min=1, rich_help_panel=_POLICY)] = 4096,
    api_key_env: options.KeyVariable = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    retries: options.Retries = None,
    body: options.Body = None,
    opens_think: options.OpensThink = False,
) -> None:
    """Have a model write environments, and keep those that pass the gate."""
    settings = options.endpoint_of(given := dict(locals()), model)
    assert settings
    if (policy_endpoint or policy_key_env) and not policy:
        raise InputError("name the policy with --policy")
    given |= {"body": None, "opens_think": False, "url": policy_endpoint or url}
    given["api_key_env"] = policy_key_env or (None if policy_endpoint else api_key_env)
    learner = options.endpoint_of(given, policy) if policy else None
    order = Order(
        subject=subject_of(topic, seed),
        count=count,
        candidates=candidates or _CANDIDATES_FOR_EACH * count,
        repairs=repairs,
        concurrency=settings.concurrency,
        unlike=("*", *(unlike or ())),
        policy=Endpoint(learner, policy_max_tokens) if learner else None,
    )
    folder, author = Folder(out), Author(model, Endpoint(settings, max_tokens), temperature, seed)
    with activity("writing environments") as progress:

        def tell(outcome: Mapping[str, Any]) -> None:
            terminal.console(stderr=True).say(_line(outcome))
            progress(len(folder.admitted()), count)

        progress(len(folder.admitted()), count)
        report = Writing(order, folder, author, tell).run()
    if as_json:
        print_json(report)
    else:
        _show(report, order)
    if not report["environments"]:
        raise RunError(f"no candidate was admitted; {out / 'attempts'} has each one's refusals")


def _line(outcome: Mapping[str, Any]) -> Text:
    title = "candidate {candidate}, round {round}: {name}".format_map(outcome).removesuffix(": ")
    if outcome["admitted"]:
        return Text.assemble(("admitted  ", "green"), title)
    cause, message = outcome["refusals"][0].values()
    reason = terminal.printable(message.partition("\n")[0][:200])
    return Text.assemble(("refused   ", "yellow"), f"{title} ({cause}: {reason})")


def _show(report: Mapping[str, Any], order: Order) -> None:
    console, held = terminal.console(), len(report["environments"])
    console.say(
        "{admitted:,} of {candidates:,} candidates were admitted".format_map(report), "bold"
    )
    first = {"admitted": report["admitted_in_round"].get("1", 0), **report["refused_at_first"]}
    last = {"admitted": report["admitted"], **report["refused"]}
    table = Table("", "at first", "after repairs", box=box.SIMPLE_HEAD)
    for cause in first | last:
        table.add_row(cause, str(first.get(cause, 0)), str(last.get(cause, 0)))
    console.print(table)
    kinds = ("requests", "prompt", "generated")
    total = {kind: sum(each[kind] for each in report["tokens"].values()) for kind in kinds}
    table = Table("", "requests", "prompt tokens", "generated", box=box.SIMPLE_HEAD)
    for role, counts in (report["tokens"] | {"in all": total}).items():
        table.add_row(role, *(f"{counts[kind]:,}" for kind in kinds))
    console.print(table)
    if held < order.count:
        advice = f"To try more tasks, give --candidates above {order.candidates:,}"
        console.say(f"The folder holds {held:,} of the {order.count:,} wanted. {advice}", "yellow")
    if held:
        command = f"gym-core --plugin {quote(report['folder'])} sample {report['environments'][0]}"
        console.say(f"Read them before you train on them. To see one: {command}")
