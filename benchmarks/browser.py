"""Time a MiniWoB reset and step, here and in BrowserGym, on the same pages and Chromium.

    python benchmarks/browser.py PYTHON

PYTHON is that of an environment with browsergym-miniwob, which pins an older Playwright. Each side
has its own defaults, and starts its browser once before the clock does. BrowserGym's defaults
include a screenshot and a pause of half a second. Times are medians of 12 episodes, and those in
the docs were taken on a busy machine.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

TASKS, EPISODES = ("click-checkboxes", "enter-text", "click-tab-2"), 4
_QUIET = ["--disable-background-networking", "--host-resolver-rules=MAP * ^NOTFOUND"]


def timed(reset: Callable[[str, int], Any], step: Callable[[Any], object]) -> dict[str, float]:
    step(reset(TASKS[0], EPISODES))
    resets, steps = [], []
    for task in TASKS:
        for seed in range(EPISODES):
            start = perf_counter()
            state = reset(task, seed)
            resets.append((middle := perf_counter()) - start)
            step(state)
            steps.append(perf_counter() - middle)
    return {"reset": median(resets), "step": median(steps)}


def ours(chromium: str) -> dict[str, float]:
    import gym_core

    made = {task: gym_core.make(f"miniwob/{task}", chromium=chromium) for task in TASKS}
    return timed(
        lambda task, seed: made[task].episode(made[task].load({"task": task, "seeds": [seed]})),
        lambda episode: episode.act(gym_core.tool_call("press", keys="Tab")),
    )


def theirs(chromium: str, pages: str) -> dict[str, float]:
    import browsergym.miniwob  # noqa: F401
    import gymnasium
    from playwright.sync_api import BrowserType

    launch: Any = BrowserType.launch  # its chat window takes no setting for the program
    BrowserType.launch = lambda self, args=(), **given: launch(  # type: ignore[method-assign]
        self, **given, args=[*(args or ()), *_QUIET], executable_path=chromium
    )
    made = {
        task: gymnasium.make(f"browsergym/miniwob.{task}", task_kwargs={"base_url": pages})
        for task in TASKS
    }

    def reset(task: str, seed: int) -> Any:
        made[task].reset(seed=seed)
        return made[task]

    return timed(reset, lambda environment: environment.step("scroll(0, 1)"))


def main(python: str) -> None:
    from gym_core_agents.miniwob.environment import PAGES

    for chromium in filter(None, map(shutil.which, ("chromium-headless-shell", "chromium"))):
        command = [python, __file__, chromium, f"file://{PAGES}/"]
        peer, own = json.loads(subprocess.check_output(command)), ours(chromium)
        for part in own:
            times = f"{own[part]:.3f} s, BrowserGym {peer[part]:.3f} s"
            print(f"{chromium}, {part}: {times}, {peer[part] / own[part]:.1f}× as fast")


if __name__ == "__main__":
    if sys.argv[2:]:
        print(json.dumps(theirs(*sys.argv[1:])))
    else:
        main(sys.argv[1])
