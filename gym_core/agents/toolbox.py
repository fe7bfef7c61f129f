"""A question with tools, as an episode. The tools live in a simulator's worker."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from gym_core.contracts.rollout import Request, prompt_of
from gym_core.contracts.simulator import Simulator
from gym_core.contracts.tool import Tool
from gym_core.contracts.verdict import Verdict
from gym_core.episodes.driving import Opening, Outcome
from gym_core.episodes.episode import Episode, Game
from gym_core.episodes.tools import Schema, in_openai_form
from gym_core.errors import InputError, RunError, under
from gym_core.plugins import importing, loader, registry
from gym_core.validation import explained
from gym_core.workers.hosts import Hosted
from gym_core.workers.limits import Limits
from gym_core.workers.pool import Remote

Kinds = Sequence[tuple[type[Tool], Any]]
"""Each tool plugin, with its settings."""
Offered = tuple[tuple[Schema, ...], ...]
"""The schemas of each plugin's tools."""


class Tools:
    """An entry's tools. Called on a question's request, it returns that of an episode."""

    def __init__(self, written: Sequence[Any], max_turns: int, limits: Limits) -> None:
        self._max_turns, self.blocks, recipes = max_turns, list[Any](), []
        for place, each in enumerate(written):
            with under("tools", place):
                block = {each: {}} if isinstance(each, str) else each
                if not (isinstance(block, Mapping) and len(block) == 1):
                    raise InputError("is a tool's name, or a name with settings, as in {mcp: URL}")
                ((name, given),) = block.items()
                spec = registry.find("tool", str(name))
                with under(name), explained():
                    settings = loader.load(spec).Settings.model_validate(given or {})
            recipes.append((spec, dump := settings.model_dump(mode="json")))
            self.blocks.append({spec.name: dump})
        self._remote = Remote(
            "the tools", partial(_kinds, recipes, dict(importing.imported)), limits
        )

    @cached_property
    def offered(self) -> Offered:
        """Start each tool once, to list what it offers. Raise `InputError` if that fails."""
        handle = Hosted(self._remote, Toolbox)
        try:
            offered: Offered = handle.run(list_tools)
        except (RunError, InputError) as error:
            raise InputError(str(error), ("tools",)) from None
        finally:
            handle.close()
        names = [each["function"]["name"] for own in offered for each in own]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two tools are called {repeated[0]!r}", ("tools",))
        if not names:
            raise InputError("none of these offers a tool", ("tools",))
        return offered

    def __call__(self, request: Request) -> Request:
        tools, start = tuple(each for own in self.offered for each in own), Outcome("")
        opening = Opening(start, prompt_of(request), self._max_turns, tools, copies=False)
        open = partial(Hosted, self._remote, Toolbox)
        problem = opening, self.offered
        game = Game(
            open, problem, opening, verbatim=True, remote=True, history=None, ends_in_answer=True
        )
        return replace(request, tools=tools, episode=Episode(game, opening.turns, start, ""))


class Toolbox(Simulator[tuple[Opening, Offered]]):
    """One episode's tools. Each is started at its first call, since many episodes make none."""

    settings: Kinds

    def __init__(self, settings: Kinds) -> None:
        super().__init__(settings)
        self._started: dict[int, Tool] = {}

    def reset(self, problem: tuple[Opening, Offered]) -> str:
        self._opening, offered = problem
        self._owners = {t["function"]["name"]: n for n, own in enumerate(offered) for t in own}
        return ""

    def goal(self) -> str:
        return self._opening.goal

    def turns(self) -> int:
        return self._opening.turns

    def tools(self) -> Sequence[Schema]:
        return self._opening.tools

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        return self.plugin(self._owners[name]).call(name, arguments)

    def verdict(self) -> Verdict:
        message = "every reply called a tool, and none gave an answer"
        return Verdict("malformed", failures=("parse", "turns"), message=message)

    def close(self) -> None:
        while self._started:
            self._started.popitem()[1].close()

    def plugin(self, place: int) -> Tool:
        if place not in self._started:
            kind, settings = self.settings[place]
            self._started[place] = kind(settings)
        return self._started[place]


def list_tools(toolbox: Toolbox) -> Offered:
    return tuple(in_openai_form(toolbox.plugin(n).tools()) for n in range(len(toolbox.settings)))


def _kinds(recipes: Sequence[tuple[registry.PluginSpec, Any]], files: Mapping[str, Path]) -> Kinds:
    importing.import_again(files)
    kinds = [(loader.load(spec), dump) for spec, dump in recipes]
    return [(kind, kind.Settings.model_validate(dump)) for kind, dump in kinds]
