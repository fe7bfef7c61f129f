"""The `mcp` tool: an MCP server's tools, through the official SDK."""

import asyncio
import json
from collections.abc import Mapping
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, Self

import mcp
from mcp.client.stdio import stdio_client
from mcp.types import INVALID_PARAMS, CallToolResult, TextContent
from pydantic import Field, model_validator

import gym_core
from gym_core import Command, Illegal, RunError, Settings, Tool

_TRIES, _START_SECONDS, _MOST_TOOLS = 3, 300, 1000


class McpSettings(Settings):
    command: Command | None = Field(None, description="Starts a server. It runs with your rights.")
    url: str | None = Field(None, pattern="^https?://", description="Of a server that is running.")
    shared: bool = Field(False, description="It keeps no state, so episodes may share an instance.")
    seconds: float = Field(60, gt=0, le=86_400, description="For one call.")

    @model_validator(mode="before")
    @classmethod
    def _address_alone(cls, data: Any) -> Any:
        is_url = isinstance(data, str) and data.startswith(("http://", "https://"))
        return data if isinstance(data, Mapping) else {"url" if is_url else "command": data}

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        return self


class _Connection:
    """A session with a server. The SDK wants it opened and closed in one task, which holds it."""

    client: mcp.Client

    def __init__(self, settings: McpSettings) -> None:
        self._settings, self.tools = settings, list[mcp.types.Tool]()
        self.name = settings.url or " ".join(settings.command or ())
        for _ in range(_TRIES):
            try:
                gym_core.awaited(self._open(), _START_SECONDS)
                return
            except Exception as error:
                cause = _cause(error)
        raise RunError(f"the MCP server {self.name} did not start: {cause}")

    def close(self) -> None:
        async def closed() -> None:
            self._wanted_no_more.set()
            await asyncio.wait([self._task])

        gym_core.awaited(closed(), _START_SECONDS)

    async def _open(self) -> None:
        ready, self._wanted_no_more = asyncio.Event(), asyncio.Event()
        self._task, started = (
            asyncio.create_task(self._hold(ready)),
            asyncio.create_task(ready.wait()),
        )
        try:
            await asyncio.wait([self._task, started], return_when=asyncio.FIRST_COMPLETED)
        finally:
            started.cancel()
            if not ready.is_set():
                self._task.cancel()
        if self._task.done():
            self._task.result()

    async def _hold(self, ready: asyncio.Event) -> None:
        with TemporaryFile("w+", errors="replace") as log:
            server: Any = self._settings.url
            if command := self._settings.command:
                given = mcp.StdioServerParameters(
                    command=command[0], args=[*command[1:]], env=gym_core.command_variables()
                )
                server = stdio_client(given, log)
            try:
                async with mcp.Client(server) as self.client:
                    page = await self.client.list_tools()
                    self.tools = list(page.tools)
                    while page.next_cursor and len(self.tools) < _MOST_TOOLS:
                        page = await self.client.list_tools(cursor=page.next_cursor)
                        self.tools += page.tools
                    ready.set()
                    await self._wanted_no_more.wait()
            except Exception as error:
                log.seek(0)
                last = log.read(100_000).strip().rpartition("\n")[2][:300]
                if not ready.is_set():
                    raise RunError(last or _cause(error)) from None


_shared: dict[McpSettings, _Connection] = {}
_sharing = Lock()


class Mcp(Tool):
    Settings = McpSettings
    settings: McpSettings

    def __init__(self, settings: McpSettings) -> None:
        super().__init__(settings)
        self._connection = self._connect()

    def tools(self) -> list[dict[str, Any]]:
        return [
            {"name": each.name, "description": each.description, "parameters": each.input_schema}
            for each in self._connection.tools
        ]

    def call(self, name: str, arguments: Mapping[str, Any]) -> str:
        """Call a tool. One that failed is called again only if that can do no harm."""
        hints = next(
            (each.annotations for each in self._connection.tools if each.name == name), None
        )
        harmless = self.settings.shared or (
            hints and (hints.read_only_hint or hints.idempotent_hint)
        )
        for _ in range(_TRIES if harmless else 1):
            try:
                asked = self._connection.client.call_tool(name, dict(arguments))
                result = gym_core.awaited(asked, self.settings.seconds)
                break
            except TimeoutError:
                cause = f"no result within {self.settings.seconds:g} s"
            except Exception as error:
                if isinstance(error, mcp.MCPError) and error.code == INVALID_PARAMS:
                    raise Illegal(error.message) from None
                cause = _cause(error)
                if self.settings.shared:
                    self._connection = self._connect(instead_of=self._connection)
        else:
            raise RunError(f"the MCP server {self._connection.name} failed in {name}: {cause}")
        if result.is_error:
            raise Illegal(_text(result).rstrip("."))
        return _text(result)

    def close(self) -> None:
        if not self.settings.shared:
            self._connection.close()

    def _connect(self, instead_of: _Connection | None = None) -> _Connection:
        if not self.settings.shared:
            return _Connection(self.settings)
        with gym_core.waiting(_START_SECONDS), _sharing:
            if (known := _shared.get(self.settings)) in (None, instead_of):
                _shared[self.settings] = _Connection(self.settings)
                if known:
                    known.close()
            return _shared[self.settings]


def _text(result: CallToolResult) -> str:
    parts = [p.text if isinstance(p, TextContent) else f"[{p.type}]" for p in result.content]
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{error!s:.300}" or type(error).__name__
