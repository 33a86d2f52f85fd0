"""The tools on the official MCP SDK, by stdio and by streamable HTTP."""

import json
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager

from orgmem.api.phrases import wording
from orgmem.api.results import AgentMemory
from orgmem.domain.people import Door
from orgmem.server.failures import report
from orgmem.server.logs import structured_logs
from orgmem.server.tools import TOOLS, Toolset

Context = ServerRequestContext[Any]


async def serve_stdio(memory: AgentMemory, *, may_choose_project: bool = False) -> None:
    """Until the client closes standard input."""
    toolset = Toolset(memory, may_choose_project)
    server = _server(lambda _: toolset)
    with structured_logs(logging.WARNING):
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())


@asynccontextmanager
async def open_endpoint() -> AsyncIterator[StreamableHTTPASGIApp]:
    """Keeps no sessions: each request shows its token, and any process can answer it."""
    manager = StreamableHTTPSessionManager(_server(_toolset_of), json_response=True, stateless=True)
    async with manager.run():
        yield StreamableHTTPASGIApp(manager)


def _toolset_of(context: Context) -> Toolset:
    """`/mcp?project=NAME` binds the connection, as `orgmem bind` binds a repository."""
    request = context.request
    assert request, "over HTTP, a call comes with its request"
    memory, project = request.state.memory, request.query_params.get("project")
    return Toolset(
        memory.in_project(project) if project else memory,
        may_choose_project=not (project or memory.project),
    )


def _server(toolset_of: Callable[[Context], Toolset]) -> Server[Any]:
    # The SDK's low-level server, because its high-level one quotes arguments in its errors.
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        toolset = toolset_of(context)
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=wording()["tools"][name],
                    input_schema=toolset.schema(name),
                    annotations=types.ToolAnnotations(read_only_hint=name != "propose"),
                )
                for name in TOOLS
            ]
        )

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            return _result(await toolset_of(context).call(params.name, params.arguments or {}))
        except Exception as error:  # noqa: BLE001
            failure = report(error, Door.MCP).model_dump(mode="json", exclude_defaults=True)
            return _result({"error": failure}, is_error=True)

    return Server(
        "orgmem",
        version=version("orgmem"),
        instructions=wording()["instructions"],
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _result(data: dict[str, Any], *, is_error: bool = False) -> types.CallToolResult:
    """JSON, in which no stored text can pass for anything but a value."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=data, is_error=is_error
    )
