"""`gym-core play`."""

from itertools import islice
from typing import Annotated

import typer

from gym_core.cli import terminal
from gym_core.cli.lines import split_knobs
from gym_core.config.yaml_text import assignment
from gym_core.contracts.dynamics import Episode
from gym_core.errors import DeadEnd, OutOfBudget
from gym_core.plugins import loader

_HELP = "Type an action, or one of: actions, hint, undo, quit."
_MAX_LISTED = 100


def command(
    env: Annotated[str, typer.Argument(metavar="ENV", help="An interactive environment's name.")],
    level: Annotated[int, typer.Option("--difficulty", "-d", help="The level, from 0.")] = 0,
    knobs: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="KEY=VALUE", help="Set a param or a setting."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same problem.")] = 0,
) -> None:
    """Play an environment by hand, seeing what a model would."""
    settings, params = split_knobs(env, dict(map(assignment, knobs or ())))
    environment = loader.make(env, **settings)
    history = [environment.episode(environment.problem(environment.task(level, params, seed=seed)))]
    console = terminal.console()

    def say(text: str, style: str | None = None) -> None:
        console.print(terminal.printable(text), style=style, soft_wrap=True)

    say(history[0].view)
    say(_HELP, "dim")
    while not (episode := history[-1]).over:
        console.print(f"[{episode.turns + 1}/{episode.limit}] > ", end="")
        try:
            typed = input().strip()
        except EOFError:
            typed = "quit"
        match typed.lower():
            case "quit":
                return
            case "" | "help" | "?":
                say(_HELP, "dim")
            case "actions":
                say("; ".join(islice(episode.dynamics.actions(episode.state), _MAX_LISTED)), "cyan")
            case "hint":
                say(_hint(episode), "cyan")
            case "undo":
                del history[max(1, len(history) - 1) :]
                say(history[-1].observation)
            case _:
                history.append(episode.act(typed))
                say(history[-1].observation, "yellow" if history[-1].refusal else None)
    verdict = episode.verdict()
    result = (
        f"{verdict.status} after {episode.turns} turns, score {verdict.score:g}. {verdict.message}"
    )
    say(result.strip(), "green" if verdict.valid else "yellow")


def _hint(episode: Episode) -> str:
    try:
        return episode.dynamics.expert(episode.state)
    except DeadEnd as error:
        return f"dead end: {error}"
    except OutOfBudget as error:
        return f"budget spent: {error}"
