"""Play the expert of each environment for agents through the product, and name any that loses.

    python benchmarks/experts.py 'textworld_express/*' 'bfcl/*' -n 20
    python benchmarks/experts.py webshop travel_planner search_qa tau_retail -n 200 --rivals
    python benchmarks/experts.py 'miniwob/*' -n 12 --rivals

Problems are spread over the levels and both distributions. With --rivals, idling, random play and
each of the environment's cheap rules play those from level 2 up. The rules take the first or the
cheapest of what is offered, and lose by design: the generators redraw what they would win. The
speed is that of the expert's episodes, resets included, replayed with no worker.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from random import Random
from time import process_time
from typing import Any, NamedTuple

import gym_core
from gym_core.plugins import registry

_IDLE_WORDS = "Let me think."


class Game(NamedTuple):
    environment: gym_core.Environment[Any, Any]
    problem: Any
    level: int


def games(name: str, count: int) -> list[Game]:
    """A data set is played whole. The rest are spread over their levels and distributions."""
    environment = gym_core.make(name)
    if isinstance(environment, gym_core.Dataset):
        return [Game(environment, problem, 0) for _, problem in environment.benchmark()]
    both = [environment, environment]
    if not name.startswith("miniwob/") or "transfer" in name:
        both[1] = gym_core.make(name, distribution="out")
    tasks = ((both[n % 2], n * (environment.highest_level + 1) // count, n) for n in range(count))
    return [Game(e, e.problem(e.task(level, index=n)), level) for e, level, n in tasks]


def losses(played: list[Game]) -> Iterator[str]:
    for number, (environment, problem, _) in enumerate(played):
        try:
            list(environment.episode(problem).expert_actions())
        except (gym_core.Unsolved, gym_core.RunError) as error:
            yield f"{number}: {error!s:.200}"


def rivals(played: list[Game]) -> Counter[str]:
    wins = Counter[str]()
    for number, (environment, problem, _) in enumerate(played):
        episode, idle, rng = (
            environment.episode(problem),
            environment.episode(problem),
            Random(number),
        )
        while not episode.over:
            episode = episode.act(episode.random_action(rng))
        while not idle.over:
            idle = idle.act(_IDLE_WORDS)
        wins.update({"random play": episode.verdict().correct, "idling": idle.verdict().correct})
        for rule, answer in environment.cheap_answers(problem):
            wins[rule] += environment.score(problem, f"<answer>{answer}</answer>").correct
    return wins


def steps_a_second(played: list[Game]) -> float:
    """Count the resets too."""
    plain = type(played[0].environment)(played[0].environment.settings)
    paths = [(each.problem, [*plain.episode(each.problem).expert_actions()]) for each in played]
    start = process_time()
    for problem, actions in paths:
        episode = plain.episode(problem)
        for action in actions:
            episode = episode.act(action)
    return sum(len(actions) for _, actions in paths) / (process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="+")
    parser.add_argument("-n", type=int, default=10)
    parser.add_argument("--rivals", action="store_true")
    given = parser.parse_args()
    for name in (each for pattern in given.patterns for each in registry.match(pattern)):
        simulator = (played := games(name, given.n))[0].environment.simulator
        if simulator and simulator.expert is gym_core.Simulator.expert:
            continue
        lost = [*losses(played)]
        print(f"{name}: {len(played) - len(lost)} of {len(played)}", *lost, sep="\n  ", flush=True)
        if given.rivals:
            hard = [each for each in played if each.level >= 2]
            wins = ", ".join(f"{rule} {count:d}" for rule, count in rivals(hard).items())
            print(f"  of {len(hard)}: {wins}", flush=True)
        if given.rivals and not name.startswith("miniwob/"):  # browser.py times that
            print(f"  {steps_a_second(played):,.0f} steps a second", flush=True)


if __name__ == "__main__":
    main()
