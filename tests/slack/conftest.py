"""The real bot, on a real Redis, connected by Socket Mode to a strict Slack on loopback."""

from contextlib import asynccontextmanager

import pytest

from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.settings import Settings
from orgmem.slack.bot import Bot
from tests.standins.openai_server import OpenAIServer
from tests.standins.slack import FakeSlack


@pytest.fixture
async def bare_slack():
    """With no bot running."""
    async with FakeSlack() as slack:
        yield slack


@pytest.fixture
async def model(monkeypatch):
    """Ask for this before `slack` or `bot`, and the bot has a model."""
    async with OpenAIServer() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        yield model


@pytest.fixture
def start_bot(bare_slack):
    @asynccontextmanager
    async def start(*, socket_mode=True, announce=lambda text: None, **options):
        settings = Settings(**bare_slack.env(socket_mode=socket_mode))
        async with Bot.start(settings, announce, **options) as bot:
            bare_slack.idle = bot.idle
            yield bot

    return start


@pytest.fixture
async def bot(start_bot):
    async with start_bot() as bot:
        yield bot


@pytest.fixture
def slack(bare_slack, bot):
    return bare_slack


@pytest.fixture
def operator(bot):
    return bot.org.operator(Door.CLI)


@pytest.fixture
def given(operator):
    """`await given(key=value, ...)` stores entries."""
    return lambda scope=ORG, **values: operator.write.apply(
        [Save(key, value) for key, value in values.items()], scope
    )


@pytest.fixture
def stored(operator):
    """`await stored()` is a scope's keys and values."""

    async def read(scope=ORG):
        return {entry.key: entry.value for entry in (await operator.read.view(scope)).entries}

    return read
