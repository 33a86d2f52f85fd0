"""The official MCP client, as a coding agent holds it."""

import json
import os
import sys
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

ORGMEM = (sys.executable, "-c", "from orgmem.cli import main; main()")


@asynccontextmanager
async def over_http(url, token, mode="auto"):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(*flags, **environment):
    command, *arguments = ORGMEM
    return Client(
        StdioServerParameters(
            command=command, args=[*arguments, "mcp", *flags], env=os.environ | environment
        )
    )


async def use(client, tool, /, **arguments):
    """What the model reads. A refusal comes back under `error`."""
    result = await client.call_tool(tool, arguments)
    answer = json.loads(result.content[0].text)
    assert result.is_error == ("error" in answer)
    assert result.structured_content == answer
    return answer


def values(answer):
    """Keys and values by scope, for the scopes that were read."""
    return {
        scope["scope"]: {entry["key"]: entry["value"] for entry in scope["entries"]}
        for scope in answer["scopes"]
        if scope["status"] == "included"
    }


def statuses(answer):
    return {scope["scope"]: scope["status"] for scope in answer["scopes"]}
