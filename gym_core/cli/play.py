"""`gym-core play`."""

import json
from collections.abc import Iterator
from typing import Annotated

import typer

from gym_core.cli import terminal
from gym_core.cli.arguments import Knobs, Level, Seed
from gym_core.cli.lines import split_knobs
from gym_core.config.yaml_text import assignment
from gym_core.episodes.episode import Episode
from gym_core.episodes.starting import from_line
from gym_core.errors import DeadEnd, OutOfBudget
from gym_core.parse.calls import tool_call
from gym_core.plugins import loader

_HELP = "Type an action, or one of: actions, hint, undo, quit."
_MAX_LISTED = 100


def command(
    env: Annotated[str, typer.Argument(metavar="ENV", help="An interactive environment's name.")],
    level: Level = 0,
    knobs: Knobs = None,
    seed: Seed = 0,
) -> None:
    """Play an environment by hand, seeing what a model would."""
    settings, params = split_knobs(env, dict(map(assignment, knobs or ())))
    environment = loader.make(env, **settings)
    history = [environment.episode(environment.problem(environment.task(level, params, seed=seed)))]
    say = (console := terminal.console()).say
    say(history[0].view)
    for line in _signatures(history[0]):
        say(line, "cyan")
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
                say("; ".join(episode.actions(_MAX_LISTED)), "cyan")
            case "hint":
                say(_hint(episode), "cyan")
            case "undo":
                del history[max(1, len(history) - 1) :]
                say(history[-1].observation)
            case _:
                history.append(episode.act(_action(episode, typed)))
                say(history[-1].observation, "yellow" if history[-1].refusal else None)
    verdict = episode.verdict()
    result = (
        f"{verdict.status} after {episode.turns} turns, score {verdict.score:g}. {verdict.message}"
    )
    say(result.strip(), "green" if verdict.valid else "yellow")


def _signatures(episode: Episode) -> Iterator[str]:
    for function in (each["function"] for each in episode.tools):
        names = list(function["parameters"].get("properties", ()))
        form = (
            json.dumps(dict.fromkeys(names, "…"), ensure_ascii=False)
            if names[1:]
            else "".join(names).upper()
        )
        yield f"{function['name']} {form}: {function['description']}"


def _action(episode: Episode, typed: str) -> str:
    """Read a typed action. After a tool's name come its arguments as JSON, or its only one."""
    name, _, rest = typed.partition(" ")
    functions = {each["function"]["name"]: each["function"] for each in episode.tools}
    if name not in functions:
        return from_line(typed) if episode.game.verbatim else typed
    if rest.startswith("{") or not rest:
        return f'<tool_call>{{"name": "{name}", "arguments": {rest or "{}"}}}</tool_call>'
    return tool_call(
        name, **{next(iter(functions[name]["parameters"].get("properties", ())), "_"): rest}
    )


def _hint(episode: Episode) -> str:
    try:
        return episode.expert()
    except DeadEnd as error:
        return f"dead end: {error}"
    except OutOfBudget as error:
        return f"budget spent: {error}"
