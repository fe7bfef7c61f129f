"""LiveCodeBench, the sixth benchmark of RLVE (arXiv 2511.07317), whose checkout lacks its file."""

import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field, field_validator

from gym_core import InputError, Row
from gym_core_data.code.environment import Programs
from gym_core_data.code.exercises import Exercise, ProgramSettings

VARIABLE = "GYM_CORE_LIVECODEBENCH_PATH"


class LiveCodeBenchSettings(ProgramSettings):
    path: str | None = Field(
        None, validate_default=True, description=f"Its `test6.jsonl`; by default, {VARIABLE}."
    )
    seconds: float = Field(3, gt=0, le=600, description="Of CPU, for each test.")
    memory_mb: int = Field(2048, ge=64, le=2**20, description="For each process of the program.")

    @field_validator("path", mode="before")
    @classmethod
    def _or_variable(cls, path: object) -> object:
        return path or os.environ.get(VARIABLE)


class LiveCodeBench(Programs):
    """LiveCodeBench, from its own file, sampled as RLVE evaluates on it."""

    Settings = LiveCodeBenchSettings
    sampling = {"samples": 16, "temperature": 0.6, "top_p": 0.95}  # noqa: RUF012

    def read(self) -> Iterator[Row[Exercise] | InputError]:
        if not (self.settings.path and Path(self.settings.path).is_file()):
            raise InputError(
                f"{self.id} needs a file that RLVE's checkout lacks: download test6.jsonl from the "
                "Hugging Face data set livecodebench/code_generation_lite, and name the file in "
                f"{VARIABLE} or in the setting `path`"
            )
        return super().read()
