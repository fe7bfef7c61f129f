"""The `python` tool: the model's code, run in the sandbox."""

import threading
from typing import Annotated

from pydantic import Field

import gym_core
from gym_core import Illegal, Tool, tool
from gym_core_data.code.sandbox import Job, SandboxSettings, sandbox

_MAX_CODE_CHARS, _LONGEST_QUEUE_SECONDS = 100_000, 3600
_ENDINGS = {"time": "took too long", "memory": "ran out of memory", "output": "printed too much"}
# Models are used to notebooks, which show the value of the last line.
_AS_A_CELL = """
import ast as _ast
_cell = _ast.parse({code!r}, "cell")
_last = _cell.body.pop() if _cell.body and isinstance(_cell.body[-1], _ast.Expr) else None
exec(compile(_cell, "cell", "exec"))
if _last:
    exec(compile(_ast.Interactive([_last]), "cell", "single"))
"""
_running = threading.Lock()  # one in each worker, or programs would run out of time in a crowd


class PythonSettings(SandboxSettings):
    seconds: float = Field(5, gt=0, le=600, description="Of CPU, for each call.")
    shown_chars: int = Field(4000, ge=100, le=10**6, description="Of a call's output.")


class Python(Tool):
    Settings = PythonSettings
    settings: PythonSettings

    def __init__(self, settings: PythonSettings) -> None:
        super().__init__(settings)
        with _running:
            self._sandbox = sandbox(settings)

    @tool
    def python(self, code: Annotated[str, Field(description="The program.")]) -> str:
        """Run Python, and get what it prints. Nothing is kept from one call to the next."""
        if len(code) > _MAX_CODE_CHARS:
            raise Illegal(f"the code has more than {_MAX_CODE_CHARS:,} characters")
        job = Job(_AS_A_CELL.format(code=code))
        with gym_core.waiting(_LONGEST_QUEUE_SECONDS), _running:
            outcome = self._sandbox.run(job, "")
        text, most = outcome.output.rstrip(), self.settings.shown_chars
        if len(text) > most:
            gap = f"[{len(text) - most:,} characters left out]"
            text = "\n".join([text[: most // 2], gap, text[-most // 2 :]])
        if outcome.ending in _ENDINGS:
            return f"{text}\nThe program {_ENDINGS[outcome.ending]}.".lstrip()
        error = (outcome.last_error or "The program failed.") if outcome.ending == "crashed" else ""
        return f"{text}\n{error}".strip("\n") or "It printed nothing."
