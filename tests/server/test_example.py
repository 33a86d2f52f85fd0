import runpy
from pathlib import Path

import orgmem
from tests.standins.openai_server import OpenAIServer, say
from tests.workspace import WALLET

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "openai_assistant.py"


async def test_the_example_gives_its_own_assistant_the_memory(monkeypatch):
    async with orgmem.connect() as memory:
        await memory.set("treasury_wallet", WALLET)
    async with OpenAIServer(default=say("Here it is.")) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)

        reply = await runpy.run_path(str(EXAMPLE))["answer"]("What's our treasury wallet?")

    assert reply == "Here it is."
    assert WALLET in model.requests[0]["instructions"]


def test_the_manual_shows_the_example_as_it_is():
    function = EXAMPLE.read_text().split("\n\n\n")[1]

    assert function in (ROOT / "docs" / "python-api.md").read_text()
