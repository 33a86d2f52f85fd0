"""Settings and events that take away what the table of rights would otherwise give."""

import pytest

from tests.doors import program_doors as programs
from tests.doors import slack_doors as slack
from tests.doors.attempts import KEEPER, Attempt
from tests.doors.company import marked_in
from tests.doors.console_door import Console
from tests.doors.staging import for_a_while

pytestmark = pytest.mark.asyncio(loop_scope="module")

AGENTS = (programs.RemoteCli, programs.Http, programs.McpOverHttp)
IN_A_CHANNEL = (slack.Mention, slack.SlashCommand)
READS = ("get", "list", "search", "context", "history", "time travel", "audit", "review", "export")


def through(*doors):
    return pytest.mark.parametrize("door", doors, ids=lambda door: door.__name__)


async def read_everything(company, door, role, column):
    """The markers that this role gets, or that the model gets on its behalf."""
    company.model.requests.clear()
    attempts = [Attempt(deed, role, column, role == KEEPER) for deed in READS if deed in door.deeds]
    answers = [await door(company).read(attempt) for attempt in attempts]
    return marked_in("".join(answers) + company.model.sent)


@pytest.mark.parametrize("kind", ["org", "personal"])
@through(*IN_A_CHANNEL, programs.Http, programs.McpOverHttp)
async def test_nothing_is_saved_out_of_an_isolated_project(company, door, kind):
    attempt = Attempt("save", "admin inside", "isolated", aimed_at=kind)
    async with for_a_while(company, attempt):  # which fails if the entry turns up anywhere else
        await door(company).write(attempt)
        assert await company.state_of(attempt) is None, "a refused write was redirected"


@through(slack.Mention, slack.DroppedFile, *AGENTS)
async def test_a_project_that_forbids_the_model_reaches_no_model_and_no_agent(company, door):
    attempt = Attempt("context", "member inside", "isolated")
    async with for_a_while(company, attempt):
        isolated = company.scopes["isolated"]
        await company.operator.admin.set_isolation(isolated, True, model_allowed=False)
        company.model.requests.clear()
        if door is slack.DroppedFile:
            files = [company.slack.file("handbook.md", b"# Rhythm\n\nWe meet on Fridays.\n")]
            await company.slack.mention(attempt.user, attempt.channel, "", files=files)
        else:
            found = await read_everything(company, door, attempt.role, "isolated")
            assert ("isolated" in found) == (door is slack.Mention)
        assert not company.model.requests


@through(slack.DirectMessage, slack.SlashCommand, slack.AppHome, Console, *AGENTS)
async def test_personal_memory_that_is_switched_off_is_neither_read_nor_written(company, door):
    attempt = Attempt("save", "member inside", "own")
    async with for_a_while(company, attempt):
        assert attempt.role in await read_everything(company, door, attempt.role, "own")
        await company.operator.admin.set_personal_memory(False)

        if door is slack.AppHome:  # a page from before is all that is left to click on
            button = await door(company).last_button(attempt, attempt.user, "get")
            company.slack.sightings.clear()
            await company.slack.click(attempt.user, *button)
            assert marked_in(repr(company.slack.sightings)) <= {"org"}
        else:
            assert await read_everything(company, door, attempt.role, "own") <= {"org"}
        if door in AGENTS:
            assert "pending" not in await door(company).ask(attempt, can_propose=True)
        elif door is not slack.AppHome:
            await door(company).write(attempt)

        await company.operator.admin.set_personal_memory(True)
        assert await company.state_of(attempt) is None


@through(*IN_A_CHANNEL, slack.AppHome, *AGENTS)
async def test_a_private_channel_that_turns_public_stays_closed_to_a_newcomer(company, door):
    attempt = Attempt("get", "admin outside", "private")
    async with for_a_while(company, attempt):
        company.slack.channels[attempt.channel]["is_private"] = False
        company.slack.members[attempt.channel].add(attempt.user)
        await company.announce_change_of(attempt.channel)
        company.slack.sightings.clear()

        assert "private" not in await read_everything(company, door, attempt.role, "private")
        from_before = await read_everything(company, door, "member inside", "private")

        assert door is slack.Mention or "private" in from_before
        seen = (s.text for s in company.slack.sightings if attempt.user in s.readers)
        assert "private" not in marked_in("".join(seen))
