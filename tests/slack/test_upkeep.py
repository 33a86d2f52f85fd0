"""What comes to people unasked: reminders, answers to their questions, and followed changes."""

from datetime import date
from functools import partial

from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.memory.reminders import send_reminders
from orgmem.slack.home.page import Tab
from orgmem.slack.notices import send_notice
from tests.slack.at_home import AtHome
from tests.slack.helpers import OTHER_WALLET, WALLET
from tests.standins.slack import ADMIN, COLLEAGUE, GENERAL, MEMBER


async def test_an_owner_is_asked_once_and_can_vouch_update_or_delete(slack, bot, operator, stored):
    owner = (await bot.org.member(MEMBER)).actor
    saves = [Save(key, key.upper(), review_on=date(2020, 1, 1), owner=owner) for key in "ab"]
    await operator.write.apply(saves, ORG)

    await send_reminders(bot.org.resources, partial(send_notice, bot.services))
    reminder = await slack.wait_for(MEMBER, "2 entries that you own")

    assert "Saved" in (await slack.click(MEMBER, reminder, "Still true")).text
    assert reminder.action_ids == ["still_true", "edit_entry", "delete_entry"] * 2
    await slack.click(MEMBER, reminder, "Update")
    await slack.click(MEMBER, await slack.submit(MEMBER, value="newer"), "confirm")
    assert await stored() == {"a": "newer", "b": "B"}


async def test_an_open_question_is_answered_in_home_and_its_asker_is_told(slack, bot):
    await (await bot.org.member(COLLEAGUE)).questions.ask("Who holds the ledger?")
    member = AtHome(slack, MEMBER)

    home = await member.arrive(tab=Tab.QUESTIONS)
    assert "Who holds the ledger?\nAsked by Colleague" in home.text
    assert "Dismiss" not in home.text
    await member.click("Answer")
    await member.submit(key="ledger holder", value="the CFO")
    await member.press("confirm")

    assert "No open questions" in home.text
    assert "the CFO" in (await slack.wait_for(COLLEAGUE, "Your question has an answer")).text


async def test_a_channel_that_follows_sees_an_address_change(slack, bot, given):
    await given(treasury=WALLET)
    await (await bot.org.member_in(ADMIN, GENERAL)).admin.set_following(True)

    await given(treasury=OTHER_WALLET)

    assert (await slack.wait_for(MEMBER, "Admin turned alerts on")).channel == GENERAL
    news = await slack.wait_for(MEMBER, f"New value\n{OTHER_WALLET}")
    assert news.channel == GENERAL
    assert f"Old value\n{WALLET}\nNew value\n{OTHER_WALLET}" in news.text


async def test_review_lists_what_someone_who_left_owns_and_their_tokens(slack, bot, operator):
    leaver = await bot.org.member(COLLEAGUE)
    await leaver.tokens.issue("Their laptop")
    await operator.write.apply([Save("lunch", "noon", owner=leaver.actor)], ORG)
    slack.users[COLLEAGUE]["deleted"] = True
    await slack.emit({"type": "user_change", "user": slack.users[COLLEAGUE]})
    admin = AtHome(slack, ADMIN)

    home = await admin.arrive(tab=Tab.REVIEW)
    assert "lunch is owned by Colleague, who has left" in home.text
    assert "Their laptop" in home.text
    await admin.click("Take it over")
    await admin.click("Revoke")

    assert "Nothing stands out" in home.text
    assert "Their laptop" not in home.text
