"""An MCP server that knows a shop's stock and prices. With a port, it serves over HTTP."""

import sys
from zlib import crc32

from mcp.server import MCPServer

server = MCPServer("shop", log_level="WARNING")


@server.tool()
def stock(item: str) -> int:
    """How many are in stock."""
    return crc32(f"stock {item}".encode()) % 90 + 10


@server.tool()
def price(item: str) -> int:
    """What one costs."""
    return crc32(f"price {item}".encode()) % 90 + 10


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
