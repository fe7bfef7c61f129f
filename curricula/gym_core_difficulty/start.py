"""The setting `start`, which the adaptive curricula share."""

from typing import Annotated

from pydantic import Field

from gym_core import StartLevels

Start = Annotated[
    StartLevels | None,
    Field(description="A level, a level for each id, or a file from `probe`."),
]
