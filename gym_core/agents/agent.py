"""An entry's `agent`: the user's own program, which answers each question."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field, model_validator

from gym_core.agents.commands import Command
from gym_core.contracts.rollout import Request
from gym_core.contracts.settings import Settings
from gym_core.episodes.play import Program


class AgentSettings(Settings):
    command: Command = Field(description="The program and its arguments. It runs with your rights.")
    seconds: float = Field(
        600, gt=0, le=86_400, description="Its own time in a rollout, apart from the model's."
    )
    concurrency: int = Field(64, ge=1, le=1024, description="Programs that run at once.")

    @model_validator(mode="before")
    @classmethod
    def _command_alone(cls, data: Any) -> Any:
        return {"command": data} if isinstance(data, str | list | tuple) else data


@dataclass(frozen=True)
class Agent:
    """An entry's program. Called on a question's request, it returns one for the program."""

    settings: AgentSettings
    max_turns: int

    @property
    def concurrency(self) -> int:
        return self.settings.concurrency

    def __call__(self, request: Request) -> Request:
        return replace(request, agent=self)

    def start(self, request: Request, sample: int) -> Program:
        from gym_core.agents import program  # with a web server, which few commands need

        return program.Program(self, request, sample)
