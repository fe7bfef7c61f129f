"""TextWorldExpress's eight games (arXiv 2208.01174)."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Any, ClassVar

from pydantic import Field
from textworld_express.constants import JAR_PATH

from gym_core import Illegal, Params, RunError, Verdict
from gym_core_agents.jvm import OnAPath, OnTheJvm, java
from gym_core_agents.specs import GAMES

_LADDERS: dict[str, dict[str, tuple[int, ...]]] = {
    "cookingworld": {
        "numLocations": (1, 2, 4, 7, 11),
        "numIngredients": (1, 1, 2, 3, 4),
        "numDistractorItems": (0, 2, 4, 7, 10),
        "includeDoors": (0, 0, 0, 1, 1),
        "limitInventorySize": (0, 0, 0, 0, 0),
    },
    "twc": {
        "numLocations": (1, 1, 2, 3, 3),
        "numItemsToPutAway": (1, 2, 3, 3, 4),
        "includeDoors": (0, 0, 0, 0, 1),
    },
    "coin": {
        "numLocations": (4, 5, 7, 9, 11),
        "numDistractorItems": (1, 2, 4, 7, 10),
        "includeDoors": (0, 0, 0, 1, 1),
    },
    "mapreader": {
        "numLocations": (4, 8, 10, 15, 25),
        "maxDistanceApart": (1, 1, 2, 3, 5),
        "maxDistractorItemsPerLocation": (0, 2, 2, 3, 3),
    },
    "simonsays": {"gameLength": (2, 4, 8, 16, 32)},
}
_DRAWS, _NEAREST_COIN = 100, 2


class Rung(Params):
    level: int = Field(ge=0, le=4, description="The number of rooms and things.")


@dataclass(frozen=True)
class Game:
    name: str
    options: str
    fold: str
    seed: int
    gold: tuple[str, ...] = ()


def _started(classes: Any, game: Game, *, gold: bool) -> tuple[Any, dict[str, Any]]:
    server = classes.textworldexpress.runtime.PythonInterface()
    if fault := server.load(game.name, game.options):
        raise RunError(fault)
    return server, json.loads(server.generateNewGameJSON(game.seed, game.fold, gold))


class Player(OnAPath):
    def reset(self, problem: Game) -> str:
        self.gold, self._seed, self._turns = problem.gold, problem.seed, _turns(problem)
        with java(JAR_PATH, problem.seed) as classes:
            self._server, self._now = _started(classes, problem, gold=False)
            self._goal = str(self._server.getTaskDescription())
        return str(self._now["observation"]).strip()

    def turns(self) -> int:
        return self._turns

    def actions(self) -> Iterable[str]:
        return sorted(set(self._now["validActions"]))

    def step(self, action: str) -> str:
        wanted = " ".join(action.lower().split())
        if not (known := [each for each in self.actions() if each.lower() == wanted]):
            raise Illegal("the game does not know it here")
        with java(JAR_PATH, self._seed):
            self._now = now = json.loads(self._server.stepJSON(known[0]), strict=False)
        self.taken += (known[0],)
        self.done = now["tasksuccess"] or now["taskfailure"] or now["score"] >= 1
        return str(now["observation"]).strip()

    def verdict(self) -> Verdict:
        if self._now["taskfailure"]:
            return Verdict.wrong("failed", "the game is lost")
        if self.done:
            return Verdict.correct()
        return Verdict.wrong("unfinished", "the task is not done", max(0, self._now["score"]))


class TextWorldExpress(OnTheJvm[Rung, Game]):
    simulator = Player
    game: ClassVar[str]

    def params(self, difficulty: int) -> Rung:
        return Rung(level=difficulty)

    def generate(self, params: Rung, rng: Random) -> Game:
        ladder = _LADDERS.get(self.game, {})
        options = ",".join(f"{name}={values[params.level]}" for name, values in ladder.items())
        fold = "train" if self.settings.distribution == "in" else "test"
        game = _with_gold(Game(self.game, options, fold, rng.getrandbits(30)))
        if self.game != "coin":
            return game
        for _ in range(_DRAWS):  # random play would often find a coin that is near
            game = _without_detours(game)
            if sum(action.startswith("move") for action in game.gold) >= _NEAREST_COIN:
                return game
            game = _with_gold(replace(game, seed=rng.getrandbits(30)))
        raise RunError(f"the coin was near the start in {_DRAWS} games in a row")


def _turns(game: Game) -> int:
    """Allow for mistakes, but not for so many that random play would often win."""
    if game.name == "coin":  # enough to search every room, and to come back from each
        options = dict(each.split("=") for each in game.options.split(","))
        search = int(options["numLocations"]) * (2 + int(options["includeDoors"]))
        return max(search, len(game.gold) + 2)
    return 2 * len(game.gold) + (1 if game.name == "twc" else 10)


def _without_detours(game: Game) -> Game:
    """Cut the loops out of the gold path to the coin, which is a random walk."""
    with java(JAR_PATH, game.seed) as classes:
        server, now = _started(classes, game, gold=False)
        routes: dict[str, list[str]] = {_room(now): []}
        for action in game.gold[:-1]:
            route, now = routes[_room(now)], json.loads(server.stepJSON(action), strict=False)
            routes.setdefault(_room(now), [*route, action])
        moves, gold = routes[_room(now)], []
        now = json.loads(server.generateNewGameJSON(game.seed, game.fold, False))
        for move in moves:
            for action in (move.replace("move", "open door to"), move):
                if action in now["validActions"]:
                    gold.append(action)
                    now = json.loads(server.stepJSON(action), strict=False)
    return replace(game, gold=(*gold, game.gold[-1]))


def _room(state: dict[str, Any]) -> str:
    return str(state["look"]).partition(".")[0]


def _with_gold(game: Game) -> Game:
    with java(JAR_PATH, game.seed) as classes:
        server, now = _started(classes, game, gold=True)
        gold: list[str] = []
        for action in list(server.getGoldActionSequence()):
            # Its agent asks for what the first prompt holds, and opens what is already open.
            idle = not gold and action in ("look around", "task")
            if not idle and action in now["validActions"]:
                gold.append(action)
                now = json.loads(server.stepJSON(action), strict=False)
    return replace(game, gold=tuple(gold))


@cache
def __getattr__(name: str) -> type[TextWorldExpress]:
    if name not in GAMES:
        raise AttributeError(name)
    members = {"game": name, "max_difficulty": GAMES[name], "__module__": __name__}
    return type(name, (TextWorldExpress,), members)
