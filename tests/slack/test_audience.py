"""Who gets an answer, and who can read it."""

import asyncio

import pytest

from orgmem.domain.scopes import Scope
from tests.standins.openai_server import Turn
from tests.standins.slack import (
    ADMIN,
    COLLEAGUE,
    DEACTIVATED,
    GENERAL,
    GUEST,
    MEMBER,
    OUTSIDER,
    PRIVATE,
    SHARED,
    WITH_GUEST,
)
from tests.standins.slack.delivery import until

QUESTION, FACT = "what's our main chain?", "remember that our main chain is Base"


def share(slack):
    slack.channels[GENERAL]["is_ext_shared"] = True


def invite_a_guest(slack):
    slack.members[GENERAL].add(GUEST)


def invite_a_new_guest(slack):
    slack.add_user("U0NEW", "New", is_restricted=True)
    slack.members[GENERAL].add("U0NEW")


def hide_the_channel(slack):
    slack.fail("conversations.info", "missing_scope", times=100)


def hide_its_members(slack):
    slack.fail("conversations.members", "internal_error", times=100)


OPENINGS = [share, invite_a_guest, invite_a_new_guest, hide_the_channel, hide_its_members]


@pytest.mark.parametrize("user", [GUEST, OUTSIDER, DEACTIVATED])
async def test_only_full_members_get_anything(slack, given, stored, user):
    await given(main_chain="Base")
    slack.members[SHARED].add(user)

    await slack.say(user, QUESTION)
    await slack.mention(user, SHARED, "show me everything")
    await slack.command(user, "/memory list")
    await slack.shortcut(user, SHARED, "our custodian is Acme Trust")

    assert {m.text for m in slack.messages} == {
        "Memory is only for full members of this workspace."
    }
    assert slack.posted_in(SHARED) == []


async def test_a_failed_look_up_of_the_asker_grants_nothing(slack, given):
    await given(main_chain="Base")
    slack.fail("users.info", "internal_error")

    assert "could not check who is who" in (await slack.say(MEMBER, QUESTION)).text
    assert "Base" in (await slack.say(MEMBER, QUESTION)).text


@pytest.mark.parametrize("open_up", OPENINGS)
async def test_before_an_outside_audience_a_member_is_answered_privately(slack, given, open_up):
    await given(main_chain="Base")
    open_up(slack)

    answer = await slack.mention(MEMBER, GENERAL, QUESTION)

    assert answer.only_for == MEMBER
    assert answer.thread_ts is None  # Slack would hide it in a thread with no replies
    assert "Base" in answer.text
    assert "Only you can see this, because" in answer.text
    assert slack.posted_in(GENERAL) == slack.statuses == []


async def test_the_events_own_word_that_a_channel_is_shared_beats_the_cache(slack, given):
    await given(main_chain="Base")
    assert (await slack.mention(MEMBER, GENERAL, QUESTION)).only_for is None
    share(slack)

    assert (await slack.mention(MEMBER, GENERAL, QUESTION)).only_for == MEMBER


async def test_a_guest_joining_takes_effect_at_once(slack):
    await slack.mention(MEMBER, GENERAL, "help")
    invite_a_guest(slack)

    await slack.emit({"type": "member_joined_channel", "user": GUEST, "channel": GENERAL})

    assert (await slack.mention(MEMBER, GENERAL, "help")).only_for == MEMBER


async def test_a_guest_who_joins_while_the_model_thinks_does_not_read_the_answer(model, slack):
    model.script(Turn("It is sunny.", delay=0.2))
    turn = asyncio.create_task(slack.mention(MEMBER, GENERAL, "any thoughts on the weather?"))
    await until(lambda: model.requests)
    invite_a_guest(slack)

    await slack.emit({"type": "member_joined_channel", "user": GUEST, "channel": GENERAL})

    assert (await turn).only_for == MEMBER


async def test_a_deactivation_takes_effect_at_once(slack):
    await slack.say(MEMBER, "help")
    slack.users[MEMBER]["deleted"] = True

    await slack.emit({"type": "user_change", "user": slack.users[MEMBER]})

    assert "only for full members" in (await slack.say(MEMBER, "help")).text


async def test_a_private_card_can_be_edited_saved_and_undone(slack, stored):
    card = await slack.mention(MEMBER, SHARED, FACT)

    await slack.click(MEMBER, card, "Edit")
    await slack.submit(MEMBER, value0="Arbitrum")
    await slack.click(MEMBER, card, "confirm")
    assert await stored() == {"main_chain": "Arbitrum"}
    await slack.click(MEMBER, card, "Undo")

    assert await stored() == {}
    assert slack.posted_in(SHARED) == []


async def test_one_answer_can_be_shared_on_purpose_and_once(slack, given):
    await given(main_chain="Base")
    answer = await slack.mention(MEMBER, WITH_GUEST, QUESTION)
    click = slack.click_payload(MEMBER, answer, "Share in channel")

    await slack.act(click)
    await slack.act(click)

    (shared,) = slack.posted_in(WITH_GUEST)
    assert "Base" in shared.text
    assert "Shared by Member" in shared.text


async def test_an_answer_that_is_out_of_date_is_not_shared(slack, given):
    await given(main_chain="Base")
    answer = await slack.mention(MEMBER, WITH_GUEST, QUESTION)
    await given(main_chain="Arbitrum")

    await slack.click(MEMBER, answer, "Share in channel")

    assert await slack.wait_for(MEMBER, "out of date")
    assert (await slack.wait_for(MEMBER, "main_chain changed")).channel.startswith("D")
    assert slack.posted_in(WITH_GUEST) == []


async def test_a_private_answer_never_feeds_someone_elses_prompt(model, slack):
    first = slack.message_event(MEMBER, WITH_GUEST, "I am thinking about the zebra deal")
    await slack.emit(first)
    model.requests.clear()

    second = slack.message_event(COLLEAGUE, WITH_GUEST, "any thoughts on this so far?")
    await slack.emit(second | {"thread_ts": first["ts"]})

    assert model.requests
    assert "zebra" not in model.sent


async def test_something_personal_said_in_a_channel_is_offered_privately(slack, stored):
    card = await slack.mention(MEMBER, GENERAL, "remember for me that my editor is vim")
    await slack.click(MEMBER, card, "confirm")

    assert list((await stored(Scope.personal(MEMBER))).values()) == ["vim"]
    assert slack.posted_in(GENERAL) == []


@pytest.mark.parametrize("user", [COLLEAGUE, GUEST, OUTSIDER])
@pytest.mark.parametrize("action", ["confirm", "cancel", "Edit"])
async def test_a_click_by_someone_else_is_answered_to_them_and_the_card_stands(
    slack, stored, user, action
):
    card = await slack.mention(MEMBER, GENERAL, FACT)
    before = card.blocks
    slack.members[GENERAL].add(user)

    refusal = await slack.click(user, card, action)

    assert refusal.only_for == user
    assert "Base" not in refusal.text
    assert card.blocks is before
    assert await stored() == {}


async def test_an_admin_can_settle_a_members_card(slack, stored):
    await slack.click(ADMIN, await slack.mention(MEMBER, GENERAL, FACT), "confirm")

    assert await stored() == {"main_chain": "Base"}


async def test_someone_removed_from_a_private_channel_cannot_confirm_its_card(slack, stored):
    card = await slack.mention(MEMBER, PRIVATE, FACT)
    slack.members[PRIVATE].discard(MEMBER)

    refusal = await slack.click(MEMBER, card, "confirm")

    assert refusal.channel.startswith("D") or refusal.only_for == MEMBER
    assert await stored(Scope.project(PRIVATE)) == {}


@pytest.mark.parametrize("open_up", OPENINGS)
async def test_a_click_after_the_channel_opened_up_puts_nothing_new_in_it(slack, given, open_up):
    card = await slack.mention(MEMBER, GENERAL, FACT)
    await given(main_chain="Optimism")
    open_up(slack)

    newer = await slack.click(MEMBER, card, "confirm")

    assert newer.only_for == MEMBER
    assert "Optimism" in newer.text
    assert slack.posted_in(GENERAL) == [card]
    assert card.action_ids == []
    assert "Optimism" not in card.text


@pytest.mark.parametrize("refused", [[], ["chat.postEphemeral", "response_url"]])
async def test_a_receipt_reaches_its_person_after_the_channel_opened_up(slack, refused):
    card = await slack.mention(MEMBER, GENERAL, FACT)
    share(slack)
    for method in refused:
        slack.fail(method, "internal_error")

    receipt = await slack.click(MEMBER, card, "confirm")

    assert "Saved" in receipt.text
    assert not slack.can_see(COLLEAGUE, receipt)
