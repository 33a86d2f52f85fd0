import pytest

from orgmem.domain.errors import ModelFailed
from orgmem.intake import Candidate, read_document
from tests.standins.openai_server import Turn, call, say
from tests.workspace import OTHER_WALLET, WALLET

PASSWORD = "Tr0ub4" + "dor&3xq"
HANDBOOK = (
    f"# Funds\n\nTreasury wallet: {WALLET}\n\nThe database password is {PASSWORD}\n\n"
    + "# History\n\n"
    + "We began small. " * 1000
).encode()


async def test_the_model_draws_facts_part_by_part_and_invents_no_address(model, chat):
    def read(request):
        if WALLET not in request["input"][0]["content"]:
            return say("none")
        return call("propose", key="Treasury", value=WALLET) + call(
            "propose", key="x", value=OTHER_WALLET
        )

    async def note(done, parts):
        progress.append((done, parts))

    model.default, progress = read, []
    drawn = await chat.assistant.draw_facts(
        chat.session, await read_document("a.md", HANDBOOK), note
    )
    assert (drawn.candidates, drawn.withheld) == ((Candidate("treasury", WALLET),), 1)
    assert progress == [(0, 2), (1, 2), (2, 2)]
    assert PASSWORD not in model.sent


async def test_a_failed_part_is_not_taken_for_an_empty_one(model, chat):
    model.script(say("none"), Turn())
    with pytest.raises(ModelFailed):
        await chat.assistant.draw_facts(chat.session, await read_document("a.md", HANDBOOK))


async def test_with_no_model_the_documents_own_lines_are_offered(chat):
    drawn = await chat.assistant.draw_facts(chat.session, await read_document("a.md", HANDBOOK))
    assert ("treasury_wallet", WALLET) in [(c.key, c.value) for c in drawn.candidates]
