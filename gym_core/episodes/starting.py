"""What an environment gains from `dynamics` or a `simulator`: episodes, and a one-shot form."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from gym_core.contracts.dynamics import Dynamics, Replayed, StepSettings
from gym_core.contracts.settings import Settings
from gym_core.contracts.simulator import Simulator
from gym_core.contracts.verdict import Verdict
from gym_core.episodes.adapters import DynamicsSimulator, InProcess, ReplayedSimulator, Unobserved
from gym_core.episodes.episode import MAX_ACTION_CHARS, MAX_VERBATIM_CHARS, Episode
from gym_core.episodes.transcript import MAX_LISTED
from gym_core.errors import InputError, OverLimit
from gym_core.parse import answers
from gym_core.parse.reasoning import outside_reasoning

if TYPE_CHECKING:
    from gym_core.contracts.environment import Environment

_PLAN = "Give all the actions, one on each line. Each must be legal, and the last reach the goal."


def add_steps(cls: Any, contract: Any) -> None:
    """Give a class the settings for steps and, where it has no `verify`, the one-shot form."""
    if cls.Settings is Settings:
        cls.Settings = StepSettings
    elif not issubclass(cls.Settings, StepSettings):
        place = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.Settings"}
        cls.Settings = type("Settings", (cls.Settings, StepSettings), place)
    if cls.verify is contract.verify:
        methods: dict[str, Any] = {"prompt": _prompt, "verify": _verify, "solve": _solve}
        methods |= {"extract": _extract} if _is_verbatim(cls) else {}
        for name, method in methods.items():
            if getattr(cls, name) is getattr(contract, name):
                setattr(cls, name, method)


def is_played_in_steps(environment: "Environment[Any, Any]") -> bool:
    if not (environment.dynamics or environment.simulator):
        return False
    mode, own_verifier = environment.settings.mode, has_own_verifier(environment)
    if mode == "one_shot" and not own_verifier and is_partly_observed(environment):
        reason = f"{environment.id} is partly observed, so it is played in steps"
        raise InputError(reason, ("settings", "mode"))
    return mode == "steps" or not (mode or own_verifier)


def has_own_verifier(environment: "Environment[Any, Any]") -> bool:
    return type(environment).verify is not _verify


def is_partly_observed(environment: "Environment[Any, Any]") -> bool:
    dynamics = environment.dynamics
    return bool(environment.simulator or (dynamics and dynamics.partly_observed))


def is_pure(environment: "Environment[Any, Any]") -> bool:
    return not environment.simulator and isinstance(environment.dynamics, Dynamics)


def history_of(environment: "Environment[Any, Any]") -> int | None:
    """Return how many earlier turns a prompt holds, or None for all."""
    if (history := environment.settings.history) is None:
        history = "all" if environment.simulator else "none"
    return {"none": 0, "all": None}.get(history, history)


def episode(environment: "Environment[Any, Any]", problem: Any) -> Episode:
    if not (environment.dynamics or environment.simulator):
        raise InputError(f"{environment.id} is not played step by step; see `gym-core list`")
    settings, workers, pure = environment.settings, environment.isolation, is_pure(environment)
    simulator = environment.simulator or Simulator
    hidden = is_partly_observed(environment) and not simulator.known_by_prompt
    start = Episode.start(
        partial(workers.simulator, new_simulator, pure=pure)
        if workers
        else partial(InProcess.of, *_simulator_of(environment)),
        problem,
        verbatim=_is_verbatim(environment),
        pure=pure,
        remote=bool(workers),
        listing=(MAX_LISTED + 1) * settings.list_actions,
        history=history_of(environment),
        identity=json.dumps(environment.dump(problem)) if hidden else "",
        whole_replies=simulator.whole_replies,
    )
    return replace(start, limit=settings.max_turns) if settings.max_turns else start


def new_simulator(environment: "Environment[Any, Any]") -> Any:
    kind, argument = _simulator_of(environment)
    return kind(argument)


def _simulator_of(environment: "Environment[Any, Any]") -> tuple[Any, Any]:
    """Return the class of the environment's simulators, and what each is made from."""
    if environment.simulator:
        return environment.simulator, environment.settings
    return DynamicsSimulator if is_pure(environment) else ReplayedSimulator, environment.dynamics


def _is_verbatim(environment: Any) -> bool:
    return bool(environment.simulator or environment.dynamics.verbatim)


def _prompt(environment: "Environment[Any, Any]", problem: Any) -> str:
    return f"{environment.episode(problem).view}\n{_PLAN}"


def _extract(environment: "Environment[Any, Any]", response: str) -> str:
    if environment.simulator and environment.simulator.whole_replies:  # its actions may hold tags
        answers.check_length(response)
        inner = outside_reasoning(response).partition("<answer>")[2].rpartition("</answer>")[0]
        return inner if inner.strip() else answers.verbatim(response)
    return answers.verbatim(response)


def _verify(environment: "Environment[Any, Any]", problem: Any, plan: str) -> Verdict:
    """Play an action a line. With no observations to go by, an illegal one spoils the plan."""
    episode, verbatim = environment.episode(problem), _is_verbatim(environment)
    if episode.game.pure and not episode.game.remote:
        blind = Unobserved(environment.dynamics, episode.state)
        episode = replace(episode, handles=[InProcess(blind)])
    longest = MAX_VERBATIM_CHARS if verbatim else MAX_ACTION_CHARS
    lines = plan.split("\n") if verbatim else plan.splitlines()
    for number, line in enumerate(filter(str.strip, lines), 1):
        if len(line) > longest:
            raise OverLimit(f"action {number} is longer than {longest} characters")
        if episode.over:
            return Verdict.invalid("length", f"the episode ends before action {number}")
        episode = episode.act(from_line(line) if verbatim else line)
        if episode.refusal:
            return Verdict.invalid("illegal", f"action {number}: {episode.refusal}")
    return episode.verdict()


def _solve(environment: "Environment[Any, Any]", problem: Any) -> str | None:
    rules: Any = environment.simulator or type(environment.dynamics)
    unsearched = rules.expert is Replayed.expert and is_partly_observed(environment)
    if unsearched or rules.expert in (Simulator.expert, Dynamics.expert):
        return None
    actions = environment.episode(problem).expert_actions()
    return "\n".join(map(_as_line, actions) if _is_verbatim(environment) else actions)


def _as_line(action: str) -> str:
    """Return the action as a plan's line. Text of several lines becomes a JSON string."""
    return json.dumps(action) if "\n" in action or action[:1] in '"' else action


def from_line(line: str) -> str:
    with suppress(ValueError):
        return str(json.loads(line)) if line.startswith('"') else line
    return line
