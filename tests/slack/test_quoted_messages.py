"""Words that a request points at: a thread, a forward, a pasted table or a Drive link."""

import pytest

from tests.redis_data import all_keys_and_values
from tests.slack.helpers import fake_token
from tests.standins.slack import (
    COLLEAGUE,
    GENERAL,
    GUEST,
    MEMBER,
    OTHER_BOT,
    PRIVATE,
    WITH_GUEST,
    dm_of,
)

FACT = "our custodian is Acme Trust"
ROWS = [["key", "value"], ["bridge_fee", "5 bps"], ["swap_fee", "a | b & c"]]
TABLE = {
    "type": "table",
    "rows": [[{"type": "raw_text", "text": cell} for cell in row] for row in ROWS],
}


def forward_of(author, text):
    link = "https://acme.slack.com/archives/C0GENERAL/p1700000000000001"
    return {
        "is_share": True,
        "is_msg_unfurl": True,
        "author_id": author,
        "from_url": link,
        "text": text,
    }


def dm(slack, text, **fields):
    return slack.emit(slack.message_event(MEMBER, dm_of(MEMBER), text) | fields)


async def test_remember_this_offers_the_message_above_and_names_its_author(slack, operator):
    parent = slack.post(COLLEAGUE, GENERAL, FACT)

    card = await slack.mention(MEMBER, GENERAL, "remember this", thread=parent)
    await slack.click(MEMBER, card, "confirm")

    (entry,) = (await operator.read.view()).entries
    (source,) = [source for source in entry.sources if source.author]
    assert (entry.value, source.author.name) == ("Acme Trust", "Colleague")
    assert source.reference.endswith(parent.ts.replace(".", ""))


@pytest.mark.parametrize(("author", "fields"), [(GUEST, {}), (OTHER_BOT, {"bot_id": "B0OTHER"})])
async def test_the_card_warns_of_an_author_who_is_no_member(slack, author, fields):
    parent = slack.post(author, WITH_GUEST, FACT, **fields)

    in_thread = await slack.mention(MEMBER, WITH_GUEST, "remember this", thread=parent)
    by_shortcut = await slack.shortcut(MEMBER, WITH_GUEST, FACT, user=author, **fields)

    assert "⚠" in in_thread.text
    assert "⚠" in by_shortcut.text


async def test_a_thread_is_read_only_when_pointed_at_and_none_of_it_is_kept(own_home, slack):
    secret = fake_token()
    parent = slack.post(COLLEAGUE, GENERAL, f"the zebra deal needs {secret}")
    slack.post(COLLEAGUE, GENERAL, FACT, thread=parent)
    slack.page_size = 1

    await slack.mention(MEMBER, GENERAL, "what's our main chain?", thread=parent)
    assert slack.count("conversations.replies") == 0
    card = await slack.mention(MEMBER, GENERAL, "remember this", thread=parent)

    kept = str(all_keys_and_values(own_home))
    assert "Acme Trust" in card.text
    assert "zebra" not in kept
    assert secret not in kept + str(slack.calls)


async def test_without_the_history_scope_the_answer_points_to_the_shortcut(slack):
    slack.scopes.remove("channels:history")
    parent = slack.post(COLLEAGUE, GENERAL, FACT)

    answer = await slack.mention(MEMBER, GENERAL, "remember this", thread=parent)

    assert "Save to memory" in answer.text


@pytest.mark.parametrize("text", ["", "remember this"])
async def test_a_forward_is_offered(slack, text):
    card = await dm(slack, text, attachments=[forward_of(COLLEAGUE, FACT)])

    assert "Acme Trust" in card.text
    assert "Colleague" in card.text


async def test_a_links_preview_is_not_read(slack):
    preview = {"from_url": "https://example.com", "text": FACT, "blocks": [TABLE]}

    assert await dm(slack, "", attachments=[preview]) is None


@pytest.mark.parametrize("text", ["", "Remember these fees:"])
@pytest.mark.parametrize("fields", [{"attachments": [{"blocks": [TABLE]}]}, {"blocks": [TABLE]}])
async def test_a_pasted_table_is_imported(slack, stored, text, fields):
    await slack.click(MEMBER, await dm(slack, text, **fields), "confirm")

    assert await stored() == dict(ROWS[1:])


async def test_the_shortcut_keeps_a_table_with_its_message(slack):
    card = await slack.shortcut(MEMBER, GENERAL, "Our fees are:", attachments=[{"blocks": [TABLE]}])

    assert "| bridge_fee | 5 bps |" in card.text


async def test_a_sentence_with_a_drive_link_is_kept(slack):
    link = "https://docs.google.com/document/d/1abc/edit"
    file = {"id": "F1", "mode": "external", "is_external": True, "url_private": link}

    card = await slack.say(MEMBER, f"remember that our roadmap is at {link}", files=[file])

    assert link in card.text
    assert "confirm" in card.action_ids


async def test_a_download_that_slack_redirects_to_itself_is_followed(slack):
    slack.redirects_downloads = True

    card = await slack.say(MEMBER, "", files=[slack.file("fees.csv", b"key,value\nfee,5 bps\n")])

    assert "5 bps" in card.text


async def test_a_private_channel_is_named_only_to_its_own_people(slack):
    async def card_for(user, channel):
        event = slack.message_event(user, channel, "remember that payments go through")
        return (await slack.emit(event | {"text": f"{event['text']} <#{PRIVATE}|treasury>"})).text

    assert "#treasury" in await card_for(MEMBER, dm_of(MEMBER))
    assert "#treasury" not in await card_for(MEMBER, GENERAL)
    assert "#treasury" not in await card_for(COLLEAGUE, dm_of(COLLEAGUE))


async def test_a_group_is_named_by_its_handle(slack):
    slack.groups["S012AB"] = "finance"

    card = await slack.emit(
        slack.message_event(MEMBER, dm_of(MEMBER), "")
        | {"text": "remember that our approver is <!subteam^S012AB>"}
    )

    assert "@finance" in card.text


async def test_an_app_that_posts_as_a_person_is_answered_and_cannot_say_yes(slack, given, stored):
    await given(main_chain="Base")
    card = await slack.say(MEMBER, f"remember that {FACT}")

    answer = await dm(slack, "what's our main chain?", bot_id="B0APP")
    await dm(slack, "yes", bot_id="B0APP", thread_ts=card.thread_ts)

    assert "Base" in answer.text
    assert await stored() == {"main_chain": "Base"}


async def test_a_yes_answers_only_the_card_before_it(slack, stored):
    elsewhere = slack.post(COLLEAGUE, GENERAL, "lunch?")
    await slack.mention(MEMBER, GENERAL, f"remember that {FACT}")
    await slack.mention(MEMBER, GENERAL, "yes", thread=elsewhere)
    assert await stored() == {}

    await slack.say(MEMBER, "remember that our main chain is Base")
    await slack.say(MEMBER, "yes")
    assert await stored() == {"main_chain": "Base"}
