import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib import resources
from pathlib import Path
from random import Random
from threading import Lock
from typing import Any, Literal

from alfworld.agents.utils.misc import Demangler
from pydantic import Field
from textworld import EnvInfos
from textworld.envs.pddl import PddlEnv

from gym_core import DeadEnd, Environment, InputError, Params, Settings, Simulator, Task, Verdict
from gym_core_agents.alfworld import rooms
from gym_core_agents.alfworld.rooms import Chore, Kind
from gym_core_families.paths import AbsolutePath

_TASK = "Your task is to: "
_ENGINE = Lock()  # its translator and its grammar's parser keep their state in globals
_spare: list[Any] = []  # each engine has its own copy of a library, which crashes if it is unloaded


class Room(Params):
    size: int = Field(ge=3, le=30, description="Pieces of furniture, where the plan has as many.")
    kind: Kind | None = Field(None, description="By default, any of the six.")


class Games(Settings):
    distribution: Literal["in", "out"] = Field("in", description="`out` has other floor plans.")
    path: AbsolutePath = Field(None, description="A folder of official games, in place of ours.")

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key[0] == "path"


def game_of(chore: Chore, folder: str | None) -> dict[str, Any]:
    if chore.file:
        if not folder:
            raise InputError("an official game needs the setting `path`")
        return dict(json.loads(Path(folder, chore.file).read_bytes()))
    data = resources.files("alfworld") / "data"
    return {
        "pddl_domain": (data / "alfred.pddl").read_text("utf-8"),
        "grammar": (data / "alfred.twl2").read_text("utf-8").replace("UNKNOWN GOAL", chore.task),
        "pddl_problem": rooms.pddl(chore),
    }


class Housekeeper(Simulator[Chore]):
    _engine: Any = None
    _plan: list[str]

    def reset(self, problem: Chore) -> str:
        with _ENGINE:
            self._engine = engine = _spare.pop() if _spare else PddlEnv(EnvInfos(won=True))
            engine.load(game_of(problem, self.settings.path))
            names = Demangler(game_infos=engine._entity_infos)
            for entity in engine._entity_infos.values():
                entity.name = names.demangle_alfred_name(entity.id)
            self._now, self._plan = engine.reset(), []
        room, _, self._task = str(self._now.feedback).rpartition(_TASK)
        return room.strip().rpartition("\n\n")[2]

    def goal(self) -> str:
        return _TASK + self._task

    def turns(self) -> int:
        return 50

    def actions(self) -> Iterable[str]:
        return [each for each in self._now["admissible_commands"] if each != "help"]

    def step(self, action: str) -> str:
        action = " ".join(action.lower().split())
        self._plan = self._plan[1:] if self._plan[:1] == [action] else []
        with _ENGINE:
            self._now, _, self.done = self._engine.step(action)
        return str(self._now.feedback).strip()

    def verdict(self) -> Verdict:
        return Verdict.correct() if self.done else Verdict.wrong("unfinished", "it is not done")

    def expert(self) -> str:
        """Follow Fast Downward's plan, which knows where each thing is, as the agent does not."""
        with _ENGINE:
            self._plan = self._plan or self._engine._pddl_state.replan(self._engine._entity_infos)
        if not self._plan:
            raise DeadEnd("the planner finds no way")
        return self._plan[0]

    def close(self) -> None:
        if self._engine:
            _spare.append(self._engine)


class AlfWorld(Environment[Room, Chore]):
    """Do a household chore, on ALFWorld's engine."""

    Settings = Games
    simulator = Housekeeper
    max_difficulty = 5

    def params(self, difficulty: int) -> Room:
        return Room(size=4 + 4 * difficulty)

    def generate(self, params: Room, rng: Random) -> Chore:
        if self.settings.path:
            return Chore(file=rng.choice(self._files))
        kind = params.kind or rng.choice([*rooms.GOALS])
        return rooms.drawn(kind, params.size, self.settings.distribution, rng)

    def benchmark(self) -> Iterator[tuple[Task, Chore]]:
        if not self.settings.path:
            raise InputError("is required for a benchmark of official games", ("settings", "path"))
        for index, file in enumerate(self._files):
            yield self.task(split="benchmark", index=index), Chore(file=file)

    @cached_property
    def _files(self) -> list[str]:
        folder = Path(self.settings.path)
        games = sorted(folder.rglob("game.tw-pddl"))
        kept = [each for each in games if json.loads(each.read_bytes()).get("solvable", True)]
        if not kept:
            raise InputError(f"{folder} holds no solvable game.tw-pddl", ("settings", "path"))
        return [str(each.relative_to(folder)) for each in kept]
