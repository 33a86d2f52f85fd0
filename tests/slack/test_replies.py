"""Replies that lead somewhere: to a choice, the editor, a file, the console or another try."""

from orgmem.domain.requests import Delete
from orgmem.domain.scopes import ORG
from orgmem.memory.console import announce_address
from orgmem.slack.home.page import Tab
from tests.slack.at_home import AtHome
from tests.slack.helpers import WALLET
from tests.standins.slack import COLLEAGUE, GENERAL, MEMBER


async def test_only_the_click_on_ask_the_team_records_a_question(slack):
    reply = await slack.say(MEMBER, "What is our insurance broker?")
    colleague = AtHome(slack, COLLEAGUE)
    assert "No open questions" in (await colleague.arrive(tab=Tab.QUESTIONS)).text

    await slack.click(MEMBER, reply, "Ask the team")

    assert "insurance broker" in (await colleague.arrive(tab=Tab.QUESTIONS)).text


async def test_a_bare_address_gets_a_verdict(slack, given):
    await given(treasury=WALLET)

    assert "This address is in memory: treasury" in (await slack.say(MEMBER, WALLET.lower())).text


async def test_a_reply_can_open_the_editor(slack, given, stored):
    await given(handbook="Read this first.")

    await slack.click(MEMBER, await slack.command(MEMBER, "/memory edit handbook"), "Edit")
    await slack.click(MEMBER, await slack.submit(MEMBER, value="Read this last."), "confirm")

    assert await stored() == {"handbook": "Read this last."}


async def test_a_save_that_found_no_room_is_tried_again(slack, given, operator, stored):
    await given(**{f"fact_{n}": f"number {n}" for n in range(50)})
    refusal = await slack.say(MEMBER, "Remember that our main chain is Base")
    await operator.write.apply([Delete("fact_0")], ORG)

    await slack.click(MEMBER, refusal, "Try again")

    assert (await stored())["main_chain"] == "Base"


async def test_the_audit_log_is_exported_by_dm(slack, given):
    await given(standup="10:00 UTC")

    await slack.mention(MEMBER, GENERAL, "export the audit log as CSV")

    (sent,) = [message for message in slack.messages if message.file]
    assert sent.channel.startswith("D")
    assert "saved standup" in sent.file["content"].decode()


async def test_a_console_link_is_never_shown_to_a_channel(slack, bot):
    await announce_address(bot.org.resources, "https://memory.example.com")

    reply = await slack.mention(MEMBER, GENERAL, "/memory console")

    assert "/console/sign-in?code=" in reply.text
    assert reply.only_for == MEMBER
