"""An MCP server with state, on the official SDK."""

import os
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server, total = MCPServer("tally", log_level="ERROR"), [0]


@server.tool()
def add(number: int) -> str:
    """Add to the total."""
    if number < 0:
        raise ToolError("no debts")
    total[0] += number
    return f"{total[0]} {os.getpid()}"


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def look(file: str) -> str:
    """It stalls the first time."""
    if not Path(file).exists():
        Path(file).touch()
        time.sleep(5)
    return "seen"


@server.tool()
def die() -> str:
    os._exit(1)


server.run()
