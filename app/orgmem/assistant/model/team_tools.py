"""The team's own tools: the MCP servers that the operator lists, and the tools allowed on each.

Importing this takes half a second, because of `mcp`.
"""

import asyncio
import json
import os
import re
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED, TextContent
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from orgmem import telemetry
from orgmem.assistant.model.messages import Json
from orgmem.domain.errors import Error, Misconfigured

CONNECT_SECONDS = 10
CALL_SECONDS = 15
RETRY_SECONDS = 30  # so that a server that is down does not slow every turn

_FAULTS = (
    *(OSError, ValueError, RuntimeError, MCPError, httpx2.HTTPError, ExceptionGroup),
    *(anyio.BrokenResourceError, anyio.ClosedResourceError),
)


class ToolFailed(Error):
    code = "tool_failed"


class _Server(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    allow: frozenset[str] = Field(min_length=1)
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        return self


class _ToolsFile(BaseModel):
    servers: dict[str, _Server] = Field(alias="mcpServers")


@dataclass(frozen=True, slots=True)
class Tool:
    label: str  # `balances.get_balance`, for people
    spec: Json
    name: str  # on its server
    link: "_Link"

    async def call(self, arguments: Json) -> str:
        """The result as text. It is untrusted, and of any length."""
        return await self.link.call(self.name, arguments)


class _Link:
    """One server's connection, held by a task of its own: the SDK must leave where it entered."""

    def __init__(self, name: str, server: _Server, folder: Path) -> None:
        self.name = name
        self._server = server
        self._folder = folder
        self._holder: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._client: Client | None = None
        self._tools: list[Tool] = []
        self._retry_at = 0.0

    async def tools(self) -> list[Tool] | None:
        """`None` if the server cannot be reached."""
        if (not self._holder or self._holder.done()) and time.monotonic() >= self._retry_at:
            self._settled.clear()
            self._holder = asyncio.create_task(self._hold())
        await self._settled.wait()
        return self._tools if self._client else None

    async def call(self, name: str, arguments: Json) -> str:
        if not (client := self._client):
            raise ToolFailed(f"The tool server {self.name} cannot be reached.")
        try:
            async with asyncio.timeout(CALL_SECONDS):
                result = await client.call_tool(name, arguments)
        except _FAULTS as fault:
            was_refused = isinstance(fault, MCPError) and fault.code != CONNECTION_CLOSED
            if client is self._client and not was_refused:
                await self.close()  # the next turn connects afresh
            raise ToolFailed(f"The tool server {self.name} did not answer.") from None
        text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
        return text or json.dumps(result.structured_content, ensure_ascii=False)

    async def close(self) -> None:
        self._client = None
        if self._holder:
            self._holder.cancel()
            await asyncio.wait([self._holder])

    async def _hold(self) -> None:
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as connecting, AsyncExitStack() as stack:
                client = await self._connect(stack)
                self._tools = await self._allowed_tools(client)
                connecting.reschedule(None)
                self._client = client
                self._settled.set()
                await asyncio.Future()
        except _FAULTS as error:
            telemetry.record("tool_server_failed", server=self.name, cause=type(error).__name__)
            self._retry_at = time.monotonic() + RETRY_SECONDS
        finally:
            self._client = None
            self._settled.set()

    async def _connect(self, stack: AsyncExitStack) -> Client:
        server = self._server
        if server.url:
            http = httpx2.AsyncClient(headers=server.headers, timeout=None)
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url, http_client=http)
        else:
            program = StdioServerParameters(
                command=server.command or "", args=server.args, env=server.env, cwd=self._folder
            )
            # A server's own log may repeat its arguments, and ours must hold no values.
            quiet = stack.enter_context(Path(os.devnull).open("w"))  # noqa: ASYNC230, SIM115
            transport = stdio_client(program, errlog=quiet)
        return await stack.enter_async_context(Client(transport))

    async def _allowed_tools(self, client: Client) -> list[Tool]:
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        tools = []
        for tool in listed:
            if tool.name in self._server.allow:
                label = f"{self.name}.{tool.name}"
                spec = {
                    "name": re.sub(r"[^A-Za-z0-9_-]", "_", label)[-64:],
                    "description": tool.description or "",
                    "parameters": tool.input_schema,
                }
                tools.append(Tool(label, spec, tool.name, self))
        return tools

    @property
    def missing(self) -> list[str]:
        offered = {tool.name for tool in self._tools} if self._client else set()
        return [f"{self.name}.{name}" for name in sorted(self._server.allow - offered)]


class Toolbox:
    def __init__(self, path: Path) -> None:
        try:
            listed = _ToolsFile.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError):
            raise Misconfigured(f"ORGMEM_TOOLS_FILE: cannot read {path} as UTF-8 text.") from None
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or path.name
            raise Misconfigured(f"ORGMEM_TOOLS_FILE: {where}: {first['msg']}.") from None
        self._links = [_Link(name, each, path.parent) for name, each in listed.servers.items()]

    async def tools(self) -> list[Tool]:
        """The allowed tools that can be called now."""
        found = await asyncio.gather(*(link.tools() for link in self._links))
        return [tool for tools in found for tool in tools or ()]

    @property
    def missing(self) -> list[str]:
        """The allowed tools that `tools` left out, as down or not on their server."""
        return [label for link in self._links for label in link.missing]

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links))
