"""The real server on a free port, on a real Redis, connected to a strict Slack on loopback."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import httpx2
import pytest

from orgmem.api.client import connect
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.server.process import LOOPBACK, running
from orgmem.settings import Settings
from tests.server.browsers import Browser
from tests.standins.slack import MEMBER, FakeSlack


@asynccontextmanager
async def in_one_task(manager):
    """The MCP SDK must be left by the task that entered it, and pytest uses one for each."""
    entered, leave = asyncio.Future(), asyncio.Event()

    async def stay():
        async with manager as value:
            entered.set_result(value)
            await leave.wait()

    task = asyncio.create_task(stay())
    try:
        await asyncio.wait([task, entered], return_when=asyncio.FIRST_COMPLETED)
        yield entered.result() if entered.done() else await task
    finally:
        leave.set()
        await task


@pytest.fixture
async def slack():
    async with FakeSlack() as slack:
        yield slack


@pytest.fixture
async def server(slack, hold):
    server = await hold(running(Settings(**slack.env()), LOOPBACK, 0, lambda text: None))
    slack.idle = server.backend.bot.idle
    return server


@pytest.fixture
async def hold(slack):
    """`await hold(manager)` enters it until the test ends."""
    async with AsyncExitStack() as stack:
        yield lambda manager: stack.enter_async_context(in_one_task(manager))


@pytest.fixture
def org(server):
    return server.backend.org


@pytest.fixture
def given(operator):
    """`await given(key=value, ...)` stores entries."""
    return lambda scope=ORG, **values: operator.write.apply(
        [Save(key, value) for key, value in values.items()], scope
    )


@pytest.fixture
def token_of(org):
    async def issue(person=MEMBER, *, can_propose=True):
        session = await org.member(person)
        return (await session.tokens.issue(can_propose=can_propose)).secret

    return issue


@pytest.fixture
def agent_of(server, token_of, hold):
    """A person's agent, through the client that the CLI uses."""

    async def agent(person=MEMBER, project=None, **options):
        return await hold(connect(server.url, await token_of(person, **options), project))

    return agent


@pytest.fixture
async def http(server, token_of):
    """Bare HTTP, with a member's token."""
    headers = {"Authorization": f"Bearer {await token_of()}"}
    async with httpx2.AsyncClient(base_url=server.url, headers=headers, trust_env=False) as http:
        yield http


@pytest.fixture
def console_of(server, org, hold):
    """`await console_of(person)` is the front page in a browser of their own."""

    async def front_page(person=MEMBER):
        session = await org.member(person) if person else org.operator(Door.CLI)
        return await (await hold(Browser(server.url))).sign_in(session)

    return front_page
