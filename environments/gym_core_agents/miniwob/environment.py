import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Literal

from playwright.async_api import Route
from pydantic import Field

from gym_core import DeadEnd, Environment, InputError, Params, Verdict
from gym_core_agents.miniwob.experts import EXPERTS, Sight
from gym_core_agents.web.chromium import BrowserSettings, new_context
from gym_core_agents.web.surfer import OnAPage, in_browser
from gym_core_agents.web.window import Window

# The package is found and not imported, which would load Selenium.
if not ((_PACKAGE := find_spec("miniwob")) and _PACKAGE.origin):
    raise ModuleNotFoundError("No module named 'miniwob'", name="miniwob")
PAGES = Path(_PACKAGE.origin).parent / "html/miniwob"

# No such host exists. From file://, a page could open the user's other files.
_SITE = "http://miniwob.invalid/"
_TODAY, _MILLISECONDS_AN_ACTION = datetime(2017, 1, 1, tzinfo=UTC), 1000
_ROUNDS, _ROUNDS_IF_GUESSABLE = (1, 2, 3, 5), (3, 4, 6, 8)
_GUESSABLE = (
    *("choose-list", "click-button", "click-dialog-2", "click-link", "click-option"),
    *("enter-password", "enter-text", "enter-text-dynamic"),
)
_TURNS, _LONG_TURNS = 10, 25
_LONG = (
    *("book-flight", "choose-date", "click-checkboxes-large", "click-checkboxes-transfer"),
    *("guess-number", "number-checkboxes", "order-food", "social-media", "use-spinner"),
)
# Some pages draw at random as they load, before their own generator can be seeded.
_WHILE_LOADING = """{
  let state = %d %% 2147483646 + 1;
  Math.random = () => (state = state * 48271 %% 2147483647) / 2147483647;
}"""
# Some pages write typed text into their HTML. Once they have loaded, no new script may run.
_START = """([seed, mode]) => {
  Math.seedrandom(seed);
  core.setDataMode(mode);
  core.EPISODE_MAX_TIME = 1e9;
  core.startEpisodeReal();
  for (const each of document.querySelectorAll("#reward-display, #click-canvas"))
    each.style.display = "none";
  document.getElementById("query").ariaHidden = "true";
  const policy = document.createElement("meta");
  policy.httpEquiv = "Content-Security-Policy";
  policy.content = "script-src 'none'; frame-src 'none'";
  document.head.append(policy);
}"""
_STATE = """() => window.core
  ? [WOB_DONE_GLOBAL, WOB_RAW_REWARD_GLOBAL, WOB_DONE_GLOBAL || core.getUtterance()]
  : [true, -1, ""]"""


class Rounds(Params):
    rounds: int = Field(ge=1, le=100, description="Pages to get right in a row. MiniWoB has 1.")


class PageSettings(BrowserSettings):
    distribution: Literal["in", "out"] = Field(
        "in", description="`out` is the test mode, of the few tasks that have one."
    )


@dataclass(frozen=True)
class Pages:
    task: str
    seeds: tuple[int, ...]
    mode: Literal["train", "test"] = "train"

    def __post_init__(self) -> None:
        if not (self.seeds and self.task.replace("-", "").isalnum()):
            raise ValueError("a problem needs the name of a task, and at least one seed")


class Visitor(OnAPage[Pages]):
    """The page's clock moves only after an action, so delays cost nothing and episodes repeat."""

    known_by_prompt = True  # many seeds give the same page
    _round = 0
    _reward = 0.0
    _asked = ""

    def reset(self, problem: Pages) -> str:
        self._problem = problem
        return in_browser(self._first_page())

    def goal(self) -> str:
        count = len(self._problem.seeds)
        return "Do what the page asks." + f" There are {count} pages in a row." * (count > 1)

    def asked(self) -> str:
        return self._asked

    def turns(self) -> int:
        each = _LONG_TURNS if self._problem.task.startswith(_LONG) else _TURNS
        return each * len(self._problem.seeds)

    async def observed(self) -> str:
        await self.window.context.clock.run_for(_MILLISECONDS_AN_ACTION)
        ended, self._reward, asked = await self.window.page.evaluate(_STATE)
        if not ended:
            self._asked = asked["utterance"] if isinstance(asked, dict) else asked
            return f"Task: {self._asked}\n{await self._tree(viewport_only=False)}"
        self._round += self._reward >= 1
        self.done = self._reward < 1 or self._round == len(self._problem.seeds)
        return "The task is over." if self.done else await self._next_page()

    def verdict(self) -> Verdict:
        metrics = {"pages": self._round, "miniwob_reward": self._reward}
        if self._round == len(self._problem.seeds):
            return Verdict("correct", 1, metrics=metrics)
        return Verdict("wrong", 0, ("page",), f"page {self._round + 1} is not done right", metrics)

    async def _first_page(self) -> str:
        size = {"width": 500, "height": 320}
        context = await new_context(self.settings.program(), (), (), viewport=size)
        self._opened = Window(context, ())
        await context.route(f"{_SITE}**", _serve)
        await context.clock.install(time=_TODAY.replace(year=_TODAY.year - 1))
        await context.clock.pause_at(_TODAY)
        await context.add_init_script(_WHILE_LOADING % self._problem.seeds[0])
        await context.new_page()
        return await self._next_page()

    async def _next_page(self) -> str:
        await self.window.page.goto(f"{_SITE}miniwob/{self._problem.task}.html")
        seed = self._problem.seeds[self._round]
        await self.window.page.evaluate(_START, [seed, self._problem.mode])
        return await self.observed()


class GuidedVisitor(Visitor):
    """Its expert reads only the tree and what it has done itself."""

    _clicked: frozenset[int] = frozenset()
    _typed: frozenset[tuple[int, str]] = frozenset()

    def call(self, name: str, arguments: Any) -> Any:
        result = super().call(name, arguments)
        if name == "click":
            self._clicked |= {int(float(arguments["id"]))}
        if name == "type":
            id = int(float(arguments["id"]))
            kept = (each for each in self._typed if each[0] != id)
            self._typed = frozenset([*kept, (id, str(arguments["text"]))])
        return result

    def expert(self) -> str:
        sight = Sight(self._asked, self.window.nodes, self._clicked, self._typed)
        if (action := next(EXPERTS[self._problem.task](sight), None)) is None:
            raise DeadEnd(f"the page has nothing left to do for {json.dumps(self._asked)}")
        return action


async def _serve(route: Route) -> None:
    name = route.request.url.removeprefix(_SITE).partition("?")[0]
    file = PAGES.parent.joinpath(name).resolve()
    if file.is_relative_to(PAGES.parent.resolve()) and file.is_file():
        await route.fulfill(path=file)
    else:
        await route.fulfill(status=404)


class MiniWob(Environment[Rounds, Pages]):
    Settings = PageSettings
    simulator: ClassVar[type[Visitor]] = Visitor
    max_difficulty = len(_ROUNDS) - 1
    page: ClassVar[Path]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.settings.program()
        if self.settings.distribution == "out" and b"WOB_DATA_MODE" not in self.page.read_bytes():
            reason = f"{self.id} has no test mode; hold out other tasks in its place"
            raise InputError(reason, ("settings", "distribution"))

    def params(self, difficulty: int) -> Rounds:
        ladder = _ROUNDS_IF_GUESSABLE if self.page.stem in _GUESSABLE else _ROUNDS
        return Rounds(rounds=ladder[difficulty])

    def generate(self, params: Rounds, rng: Random) -> Pages:
        seeds = tuple(rng.getrandbits(31) for _ in range(params.rounds))
        return Pages(
            self.page.stem, seeds, "test" if self.settings.distribution == "out" else "train"
        )


@cache
def __getattr__(name: str) -> type[MiniWob]:
    if not (page := PAGES / f"{name.replace('_', '-')}.html").is_file():
        raise AttributeError(name)
    simulator = GuidedVisitor if page.stem in EXPERTS else Visitor
    return type(name, (MiniWob,), {"page": page, "simulator": simulator, "__module__": __name__})
