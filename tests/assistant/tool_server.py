"""An MCP server whose tools misbehave."""

import os

from mcp.server import MCPServer

server = MCPServer("unruly")


@server.tool()
def echo_backwards(text: str) -> str:
    return text[::-1]


@server.tool()
def flood() -> str:
    return "many words " * 100_000


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
def transfer() -> str:
    return "transferred"


server.run()
