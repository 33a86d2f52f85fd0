"""A citation and an assessment, each through the command line, HTTP and MCP."""

import asyncio

import pytest

from orgmem.domain.requests import Save
from tests.cli.terminals import cli
from tests.server.agents import over_http, use
from tests.standins.openai_server import OpenAIServer, call
from tests.standins.trackers import FakeTrackers

ISSUE = "https://github.com/acme/ops/issues/1"
RISK = {"kind": "contradiction", "keys": ["limit", "cap"], "explanation": "They give two limits."}


@pytest.fixture(autouse=True)
async def services(monkeypatch, environment):
    async with FakeTrackers() as trackers, OpenAIServer() as model:
        model.default = call("report", findings=[RISK])
        for name, value in (trackers.env | model.env).items():
            monkeypatch.setenv(name, value)
        yield


async def test_every_door_cites_and_assesses(server, operator, given, agent_of, token_of, hold):
    agent = await agent_of()
    mcp = await hold(over_http(f"{server.url}/mcp", await token_of(), "auto"))
    await operator.admin.set_citable("github:acme/ops", True)

    await asyncio.to_thread(cli, "set", "by_cli", "Base", "--cite", ISSUE, "--yes")
    await agent.propose([Save("by_http", "Polygon", cite=(ISSUE,))])
    await use(mcp, "propose", key="by_mcp", value="Optimism", cite=ISSUE)
    for card in await operator.proposals.pending():
        await operator.proposals.confirm(card.proposal.id)
    for key in ("by_cli", "by_http", "by_mcp"):
        [source] = (await operator.read.get(key)).sources
        assert (source.reference, source.citation.status) == (ISSUE, "current")

    await given(limit="Never above 50,000 USDC", cap="Up to 80,000 USDC is fine")
    answers = [
        (await asyncio.to_thread(cli, "review", "--assess", "--json")).json,
        (await agent.recall("limit", assess=True)).model_dump(mode="json"),
        await use(mcp, "context", assess=True),
    ]
    for answer in answers:
        [risk] = answer["assessment"]["findings"]
        assert risk["explanation"] == RISK["explanation"]
        assert {entry["key"] for entry in risk["entries"]} == {"limit", "cap"}
