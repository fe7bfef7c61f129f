"""The data sets and their files. They are built a few episodes at a time, so a build resumes."""

import json
import logging
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gym_core.contracts.environment import Environment
from gym_core.contracts.policy import Demonstration, Policy
from gym_core.contracts.rollout import Reply, Request
from gym_core.errors import InputError, RunError
from gym_core.experience import reflection, summaries
from gym_core.experience.forks import Brancher, Fork, transition
from gym_core.parse.calls import calls_in
from gym_core.problems.demonstrations import Trajectory, episode_of, imitated
from gym_core.records import files
from gym_core.records.files import field, map_lines

log = logging.getLogger(__name__)
FORMAT = 1
PROGRESS = "progress.json"
_CHUNK = 8
_ENOUGH_TO_JUDGE = 200

Lines = dict[str, list[dict[str, Any]]]
Turns = Sequence[tuple[Request, str, Sequence[str]]]
"""Each state, with the expert's action there and all those of its episode."""


@dataclass(frozen=True)
class Recipe:
    alternatives: int = 3
    max_illegal: int = 1
    proposer: Policy | None = None
    """With none, the alternatives are random."""
    writer: Policy | None = None
    """With none, there are no reflections."""
    temperature: float = 0.7
    max_tokens: int = 256
    min_kept: float | None = 0.2
    """The share of a model's texts that must pass the filters. With None, not one need pass."""
    uniform: bool = False
    """With no proposer, the alternatives are drawn evenly from the admissible actions."""
    star: bool = False
    """The writer reasons from the state alone, and no other action is tried."""
    copy: bool = False
    """A control: each transition's target is the observation that its prompt already holds."""
    summaries: Policy | Literal["environment"] | None = None
    """Who sums each observation up. With None, a transition's target is the whole of it."""
    hide_tool: bool = False
    """The proposer is not offered the tool that the expert called."""


def build(
    folder: Path,
    trajectory: Callable[[int], Trajectory],
    episodes: int,
    recipe: Recipe,
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    """Bring the folder up to this many episodes, and give its counts."""
    folder.mkdir(parents=True, exist_ok=True)
    names = ["expert", "iwm", *["reflection"] * bool(recipe.writer)]
    paths = {name: folder / f"{name}.jsonl" for name in names}
    stored = folder / PROGRESS
    report: dict[str, Any] = {"format": FORMAT, "episodes": 0, "bytes": {}}
    report |= json.loads(stored.read_bytes()) if stored.exists() else {}
    counted = ["lines", "alternatives", "reflections", *["summaries"] * _is_written(recipe)]
    tallies = {key: Counter(report.get(key, {})) for key in counted}
    if recipe.writer:
        tallies["reflections"].update(dict.fromkeys(["kept", *reflection.FILTERS], 0))
    for name, path in paths.items():
        path.touch()
        if path.stat().st_size < (size := report["bytes"].get(name, 0)):
            raise RunError(f"{path} has lost lines since it was written; build in a new folder")
        os.truncate(path, size)
    while (done := report["episodes"]) < episodes:
        progress(done, episodes)
        chunk = [trajectory(index) for index in range(done, min(done + _CHUNK, episodes))]
        for name, lines in _lines(chunk, recipe, tallies).items():
            files.append(paths[name], lines)
            files.sync(paths[name])
            tallies["lines"][name] += len(lines)
        report |= {key: dict(tally) for key, tally in tallies.items()}
        report["bytes"] = {name: path.stat().st_size for name, path in paths.items()}
        report["episodes"] += len(chunk)
        files.write_json(stored, report)
        _check_survivors(tallies, recipe, least=_ENOUGH_TO_JUDGE)
    _check_survivors(tallies, recipe)
    if lone := tallies["alternatives"]["states_with_none"]:
        log.warning(
            "no other action was found at %d of %d states; a model could propose some",
            *(lone, tallies["lines"]["expert"]),
        )
    return {key: report.get(key, {}) for key in ("episodes", *tallies)}


class Recorded(NamedTuple):
    environment: Environment[Any, Any]
    problem: Any
    actions: list[str]


def read_trajectories(
    file: str, environment_of: Callable[[str], Environment[Any, Any]]
) -> list[Recorded]:
    """Read lines with `env`, `problem` and `actions`, each checked by replay."""

    def replayed(line: dict[str, Any]) -> Recorded:
        environment = environment_of(field(line, "env", str, "text"))
        problem = environment.load(field(line, "problem", dict, "a JSON object"))
        actions = field(line, "actions", list, "a list of texts")
        episode = environment.episode(problem)
        for step, action in enumerate(actions, 1):
            if not isinstance(action, str):
                raise InputError(f"step {step} must be text")
            if episode.over:
                why = "is solved" if episode.solved else "has no action or turn left"
                raise InputError(f"step {step} comes after the end: the episode {why}")
            episode = episode.act(action)
            if episode.refusal:
                raise InputError(f"step {step}, {action[:80]!r}, is illegal: {episode.refusal}")
        if not (actions and episode.solved):
            raise InputError(f"the goal is not reached after the last step, step {len(actions)}")
        return Recorded(environment, problem, [*map(episode.tidied, actions)])

    if recorded := [each for _, each in map_lines(file, replayed)]:
        return recorded
    raise InputError(f"{file} holds no trajectories")


def read_examples(path: Path, like: Request) -> list[Demonstration]:
    """Read a file that `build` wrote. Each example takes the task of `like`."""
    examples = []
    for chat in map(json.loads, path.read_bytes().splitlines()):
        *asked, reply = chat["messages"]
        request = Request(tuple(asked), task=like.task, tools=tuple(chat.get("tools", ())))
        examples.append(Demonstration(request, reply["content"]))
    return examples


def _lines(
    chunk: Sequence[Trajectory], recipe: Recipe, tallies: Mapping[str, Counter[str]]
) -> Lines:
    branching = not recipe.star
    turns = [(*turn, each.actions) for each in chunk for turn in each.turns(branching=branching)]
    made = {"expert": [imitated(request, action) for request, action, _ in turns]}
    forks = _forks(turns, recipe, tallies["alternatives"]) if branching else []
    made["iwm"] = _transitions(forks, recipe, tallies)
    if writer := recipe.writer:
        made["reflection"] = _reflections(turns, forks, writer, recipe, tallies["reflections"])
    for request, _, _ in turns:
        episode_of(request).close()
    return {name: [*map(_chat, examples)] for name, examples in made.items()}


def _forks(turns: Turns, recipe: Recipe, counts: Counter[str]) -> list[Fork]:
    proposals: Sequence[Any] = [None] * len(turns)
    if recipe.proposer:
        requests = [_without_its_tool(r, a) if recipe.hide_tool else r for r, a, _ in turns]
        proposals = recipe.proposer.generate(requests, samples=recipe.alternatives, temperature=1.0)
    summarised = recipe.summaries == "environment" and not recipe.copy
    brancher = Brancher(recipe.alternatives, recipe.max_illegal, counts, recipe.uniform, summarised)
    forks = [
        brancher.fork(request, action, proposed, list(dict.fromkeys(others)))
        for (request, action, others), proposed in zip(turns, proposals, strict=True)
    ]
    counts.update("states_with_none" for fork in forks if len(fork.outcomes) == 1)
    return forks


def _without_its_tool(request: Request, action: str) -> Request:
    called = {call.name for call in calls_in(action, request.tools)} if request.tools else ()
    rest = tuple(each for each in request.tools if each["function"]["name"] not in called)
    return replace(request, tools=rest or request.tools)


def _transitions(
    forks: Sequence[Fork], recipe: Recipe, tallies: Mapping[str, Counter[str]]
) -> list[Demonstration]:
    cases, summarised = [], recipe.summaries == "environment"
    for fork in forks:
        for action, after in fork.outcomes.items():
            shown = episode_of(fork.request) if recipe.copy else after
            example = transition(fork.request, action, shown, summarised=summarised)
            cases.append((example, action, shown))
    if not isinstance(recipe.summaries, Policy):
        return [example for example, _, _ in cases]
    return summaries.written(cases, recipe.summaries, recipe.max_tokens, tallies["summaries"])


def _is_written(recipe: Recipe) -> bool:
    return isinstance(recipe.summaries, Policy)


def _reflections(
    turns: Turns, forks: Sequence[Fork], writer: Policy, recipe: Recipe, counts: Counter[str]
) -> list[Demonstration]:
    """Have the writer explain each choice, or with `star` each turn, and keep those that pass."""
    cases: list[tuple[Request, str, Request, Callable[[Reply], str | None]]] = []
    for request, action, _ in turns if recipe.star else ():
        asked = reflection.ask_for_rationale(request, recipe.max_tokens)
        cases.append((request, action, asked, partial(reflection.rationale_fault, request, action)))
    for fork in (each for each in forks if len(each.outcomes) > 1):
        asked = reflection.ask(fork, recipe.max_tokens)
        cases.append((fork.request, fork.action, asked, partial(reflection.fault, fork)))
    replies = dict(writer.stream([case[2] for case in cases], temperature=recipe.temperature))
    kept = []
    for place, (request, action, _, fault_in) in enumerate(cases):
        counts[(fault := fault_in(replies[place])) or "kept"] += 1
        if not fault:
            kept.append(imitated(request, action, reflection.explanation(replies[place])))
    return kept


def _chat(example: Demonstration) -> dict[str, Any]:
    reply = {"role": "assistant", "content": example.response}
    tools = {"tools": example.request.tools} if example.request.tools else {}
    return {"messages": [*map(dict, example.request.messages), reply], **tools}


def _check_survivors(tallies: Mapping[str, Counter[str]], recipe: Recipe, least: int = 0) -> None:
    """Stop if too few of the texts that a model wrote are kept, once there are `least` of them."""
    for kind in [*["reflections"] * bool(recipe.writer), *["summaries"] * _is_written(recipe)]:
        counts = tallies[kind]
        if recipe.min_kept is None or counts.total() < least:
            continue
        if counts["kept"] < max(1, recipe.min_kept * counts.total()):
            fallen = (f"{n} {name}" for name, n in counts.most_common() if n and name != "kept")
            raise RunError(
                f"only {counts['kept']} of {counts.total()} {kind} passed the filters "
                f"({', '.join(fallen)}). Use a stronger writer, give it more tokens, or lower "
                "min_kept"
            )
