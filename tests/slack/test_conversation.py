"""What people say to the bot, and what they get back."""

import json
import re
from datetime import date

import pytest

from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Scope
from orgmem.slack.conversation import QUIET_SECONDS
from tests.slack.helpers import agent_of, full_size
from tests.standins.openai_server import call, say
from tests.standins.slack import ADMIN, BOT, COLLEAGUE, GENERAL, MEMBER, OWNER, PRIVATE, dm_of
from tests.workspace import save

WALLET = "0x742d35Cc6634C0532925a3b844Bc9e7595f2bD28"
NEW_WALLET = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
POOLS = "the Uniswap v3 pools where our treasury is an LP"


async def test_a_team_remembers_recalls_updates_deletes_and_audits(slack, stored):
    card = await slack.mention(MEMBER, GENERAL, f"Remember that our treasury wallet is {WALLET}")
    assert card.thread_ts
    assert await stored() == {}
    await slack.click(MEMBER, card, "confirm")
    assert await stored() == {"treasury_wallet": WALLET}

    answer = await slack.say(COLLEAGUE, "What's our treasury wallet?")
    assert WALLET in answer.text
    assert "Saved by Member" in answer.text
    listing = await slack.say(COLLEAGUE, "Show me everything in org memory")
    assert "treasury_wallet" in listing.text
    assert "1 of 50" in listing.text

    card = await slack.say(ADMIN, f"Update our treasury wallet to {NEW_WALLET}")
    assert f"Old value\n{WALLET}\nNew value\n{NEW_WALLET}" in card.text
    await slack.click(ADMIN, card, "confirm")
    history = await slack.say(OWNER, "Who changed the treasury wallet?")
    assert "by Admin" in history.text

    card = await slack.say(ADMIN, 'Delete the "treasury_wallet" entry from memory')
    await slack.click(ADMIN, card, "confirm")
    assert await stored() == {}
    audit = await slack.say(OWNER, "show the audit log")
    assert re.search(r"Deleted treasury_wallet.*by Admin.*by Member", audit.text, re.DOTALL)


async def test_the_model_suggests_facts_and_answers_from_them(model, slack, given, stored):
    await given(treasury_wallet=WALLET)
    model.script(
        say("Good to know.") + call("propose", key="our_pools_definition", value=POOLS),
        say(f"By our_pools_definition those are {POOLS}, held by {WALLET}. I have no figures."),
    )

    card = await slack.say(MEMBER, f"By the way, we only ever look at {POOLS}")
    await slack.click(MEMBER, card, "confirm")
    answer = await slack.mention(COLLEAGUE, GENERAL, "How are our pools performing?")

    assert (await stored())["our_pools_definition"] == POOLS
    assert slack.seen_by(MEMBER)[0].text.startswith("Good to know.")
    assert "AI-generated · From memory: " in answer.text
    assert "treasury_wallet (org memory" in answer.text


@pytest.mark.parametrize(
    "value",
    [
        "billing@example.com",
        "https://dune.com/queries?a=1&copy=2",
        "select t.id from t where a < 3 && b <> '&amp;'",
    ],
)
async def test_a_value_is_stored_as_it_was_typed(slack, stored, value):
    await slack.click(MEMBER, await slack.say(MEMBER, f"Remember billing is {value}"), "confirm")

    assert await stored() == {"billing": value}


async def test_a_linked_private_channel_gets_what_is_meant_for_it(slack, bot):
    await save(await bot.org.member(MEMBER), "desk", "OTC", scope=Scope.project(PRIVATE))
    event = slack.message_event(MEMBER, dm_of(MEMBER), "")
    card = await slack.emit(event | {"text": f"remember for <#{PRIVATE}|>: the escrow fee is 2%"})

    assert card.text.startswith("Save this to #treasury?")


async def test_people_and_channels_are_stored_by_name(slack, stored):
    event = slack.message_event(MEMBER, dm_of(MEMBER), "")
    card = await slack.emit(event | {"text": f"remember oncall is <@{ADMIN}> in <#{GENERAL}|>"})
    await slack.click(MEMBER, card, "confirm")

    assert await stored() == {"oncall": "@Admin in #general"}


@pytest.mark.parametrize("in_thread", [True, False])
async def test_a_typed_yes_saves_and_its_card_says_so(slack, stored, in_thread):
    card = await slack.say(MEMBER, "remember that our main chain is Base")

    await slack.say(MEMBER, "yes", thread=card if in_thread else None)

    assert await stored() == {"main_chain": "Base"}
    assert card.action_ids == []
    assert "Saved to org memory" in card.text
    assert slack.messages[-1].action_ids == ["undo"]


async def test_a_full_memory_is_paged_shown_whole_and_exported(slack, given):
    values = {f"entry_{n:02}": full_size(f"{n} 🎉 & 日本語 ") for n in range(50)}
    await given(**values)

    page = await slack.say(MEMBER, "What do you know about our organization?")
    while "run_command:Next page" in page.action_ids:
        page = await slack.click(MEMBER, page, "Next page")
    listed = "\n".join(message.text for message in slack.seen_by(MEMBER))
    whole = await slack.say(MEMBER, "entry_07")
    await slack.click(
        MEMBER, await slack.mention(MEMBER, GENERAL, "list everything"), "Download all"
    )

    assert "50 of 50" in listed
    assert all(key in listed for key in values)
    assert values["entry_07"] in whole.text
    (upload,) = (message for message in slack.messages if message.file)
    assert upload.channel == dm_of(MEMBER)
    assert json.dumps(values["entry_49"], ensure_ascii=False) in upload.file["content"].decode()


async def test_a_file_that_is_asked_for_in_a_dm_arrives_in_that_thread(slack, given):
    await given(main_chain="Base")

    answer = await slack.say(MEMBER, "export memory as CSV")

    (upload,) = (message for message in slack.messages if message.file)
    assert (upload.channel, upload.thread_ts) == (answer.channel, answer.thread_ts)


async def test_an_emoji_is_stored_as_its_characters(slack, stored):
    spans = [
        {"type": "text", "text": "remember greeting is hello "},
        {"type": "emoji", "name": "tada", "unicode": "1f389"},
    ]
    event = slack.message_event(MEMBER, dm_of(MEMBER), "remember greeting is hello :tada:")
    blocks = [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": spans}]}]

    await slack.click(MEMBER, await slack.emit(event | {"blocks": blocks}), "confirm")

    assert await stored() == {"greeting": "hello 🎉"}


async def test_a_command_works_as_a_message_too_but_never_puts_a_token_in_one(slack, bot):
    card = await slack.mention(MEMBER, GENERAL, "/remember our main chain is Base")
    await slack.click(MEMBER, card, "confirm")

    assert "Base" in (await slack.say(MEMBER, "/memory get main_chain")).text
    assert "Home tab" in (await slack.say(MEMBER, "/memory connect")).text
    assert not await (await bot.org.member(MEMBER)).tokens.list()


async def test_a_private_channel_without_the_bot_is_told_to_invite_it(slack):
    slack.members[PRIVATE].discard(BOT)

    await slack.command(MEMBER, "/memory list", PRIVATE)

    assert await slack.wait_for(MEMBER, "Invite me")


async def test_commands_are_private_and_work_where_the_bot_is_not_a_member(slack, stored):
    slack.members[GENERAL].discard(BOT)

    card = await slack.command(MEMBER, "/remember our main chain is Base", GENERAL)
    await slack.click(MEMBER, card, "confirm")
    listing = await slack.command(MEMBER, "/memory", GENERAL)

    assert await stored() == {"main_chain": "Base"}
    assert "Saved" in card.text
    assert "Base" in listing.text
    assert slack.posted_in(GENERAL) == []


async def test_the_shortcut_keeps_the_messages_link_as_the_source(slack, operator):
    card = await slack.shortcut(MEMBER, GENERAL, "We settled on <Base> for everything new")
    await slack.click(MEMBER, card, "confirm")

    (entry,) = (await operator.read.view()).entries
    assert card.only_for == MEMBER
    assert entry.value == "We settled on <Base> for everything new"
    assert entry.sources[0].reference.startswith(f"https://acme.slack.com/archives/{GENERAL}/p")


async def test_a_private_channel_saves_for_itself_first_or_for_everyone(slack, stored):
    first = await slack.mention(MEMBER, PRIVATE, "remember that our custodian is Acme Trust")
    second = await slack.mention(MEMBER, PRIVATE, "remember that our main chain is Base")
    assert first.element("confirm")[1]["text"]["text"] == "Save for this channel"
    assert re.search(r"Visible .*people in #treasury", first.text)

    await slack.click(MEMBER, first, "confirm")
    await slack.click(MEMBER, second, "Save for everyone")

    assert await stored(Scope.project(PRIVATE)) == {"custodian": "Acme Trust"}
    assert await stored() == {"main_chain": "Base"}


async def test_an_entry_past_its_review_date_says_so_until_it_is_still_true(slack, operator):
    await operator.write.apply([Save("main_chain", "Base", review_on=date(2020, 1, 1))], ORG)

    answer = await slack.say(MEMBER, "what's our main chain?")
    assert "was due for review on 2020-01-01" in answer.text
    await slack.click(MEMBER, answer, "Still true")

    assert "due for review" not in (await slack.say(MEMBER, "what's our main chain?")).text


async def test_the_past_and_the_review_can_be_asked_for(slack, given):
    await given(main_chain="Base")

    past = await slack.say(MEMBER, "what was the main chain today?")
    review = await slack.command(MEMBER, "/memory review")

    assert "Base" in past.text
    assert "Confirmed by" in past.text
    assert "1 of 50" in review.text


async def test_a_thread_that_was_given_a_value_is_told_of_its_change(slack, given):
    await given(main_chain="Base")
    answer = await slack.mention(MEMBER, GENERAL, "what's our main chain?")

    await given(main_chain="Arbitrum")

    note = await slack.wait_for(MEMBER, "main_chain changed")
    assert (note.channel, note.thread_ts) == (GENERAL, answer.thread_ts)
    assert "Arbitrum" not in note.text


async def test_an_agents_auto_save_is_announced_with_undo(slack, bot, stored):
    project = Scope.project(PRIVATE)
    await (await bot.org.member(ADMIN)).admin.set_auto_save(project, True)
    source = Source(kind=SourceKind.URL, reference="https://example.com/readme")
    agent = await agent_of(bot, MEMBER)

    await agent.write.propose([Save("test_command", "make test", sources=(source,))], project)

    receipt = await slack.wait_for(MEMBER, "Your agent made this change")
    assert "auto-save is on" in receipt.text
    await slack.click(MEMBER, receipt, "Undo")
    assert await stored(project) == {}


async def test_the_bot_shows_that_it_is_busy_and_then_that_it_is_done(slack):
    await slack.say(MEMBER, "help")  # too quick to be worth showing
    slack.delays["chat.postMessage"] = QUIET_SECONDS + 0.1

    answer = await slack.say(MEMBER, "help")

    thread = (answer.channel, answer.thread_ts)
    assert slack.statuses == [(*thread, "processing"), (*thread, "active")]


async def test_a_yes_never_reaches_past_a_private_card_to_an_older_one(slack, operator):
    card = await slack.mention(MEMBER, GENERAL, "remember that the offsite city is Lisbon")

    await slack.mention(MEMBER, GENERAL, "remember for me that my shoe size is 44", thread=card)
    reply = await slack.mention(MEMBER, GENERAL, "yes", thread=card)
    assert "use the buttons" in reply.text
    assert (await operator.read.view()).entries == ()
