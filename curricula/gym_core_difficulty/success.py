"""What a curriculum counts as a rollout's success."""

from typing import Annotated, Literal

from pydantic import Field

from gym_core import Group

Follow = Annotated[
    Literal["correct", "score"],
    Field(description="What counts as success; `score` where nothing is ever simply right."),
]


def successes(group: Group, follow: Follow) -> float:
    return sum(each.verdict.score if follow == "score" else each.correct for each in group.rollouts)
