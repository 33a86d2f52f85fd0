import pytest

from orgmem.assistant.service import Assistant
from orgmem.settings import Settings
from tests.assistant.chat import Chat
from tests.standins.openai_server import OpenAIServer
from tests.workspace import COLLEAGUE, MEMBER


@pytest.fixture
async def model(monkeypatch, environment):
    """Ask for it before `chat`, and the assistant has this model."""
    async with OpenAIServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
async def start(org):
    """Opens a chat, with an assistant that has the settings of that moment."""
    assistants = []

    async def start(person=MEMBER, channel=None, thread="thread"):
        if not assistants:
            assistants.append(Assistant(Settings()))
        session = await (org.member_in(person, channel) if channel else org.member(person))
        return Chat(assistants[0], session, f"{channel or person}:{thread}")

    yield start
    for assistant in assistants:
        await assistant.close()


@pytest.fixture
async def chat(start):
    return await start()


@pytest.fixture
async def colleague(start):
    return await start(COLLEAGUE)
