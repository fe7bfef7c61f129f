"""Play the expert of each outside environment through the product, and name any that loses.

python benchmarks/experts.py 'textworld_express/*' -n 10
"""

import argparse
from typing import Any

import gym_core
from gym_core.plugins import registry


def losses(name: str, count: int) -> tuple[int, list[str]]:
    """A data set is played whole. The rest are spread over their levels and both distributions."""
    environment = gym_core.make(name)
    games: list[tuple[Any, Any]]
    if isinstance(environment, gym_core.Dataset):
        games = [(environment, problem) for _, problem in environment.benchmark()]
    else:
        both, levels = (
            (environment, gym_core.make(name, distribution="out")),
            environment.highest_level + 1,
        )
        tasks = ((both[n % 2], n * levels // count, n) for n in range(count))
        games = [(each, each.problem(each.task(level, index=n))) for each, level, n in tasks]
    lost = []
    for number, (each, problem) in enumerate(games):
        try:
            list(each.episode(problem).expert_actions())
        except (gym_core.Unsolved, gym_core.RunError) as error:
            lost.append(f"{number}: {error!s:.200}")
    return len(games), lost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="+")
    parser.add_argument("-n", type=int, default=10)
    given = parser.parse_args()
    for name in (each for pattern in given.patterns for each in registry.match(pattern)):
        played, lost = losses(name, given.n)
        print(f"{name}: {played - len(lost)} of {played}", *lost, sep="\n  ", flush=True)
