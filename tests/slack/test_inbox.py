"""A message that was acknowledged is answered once, even if its process is killed."""

import asyncio

import pytest

from orgmem import guard
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.memory.inbox import Inbox, Queued
from orgmem.slack.text import decode, decode_but_mentions, encode
from tests.doors.processes import orgmem_serve
from tests.guard.cases import SETS, load
from tests.slack.helpers import fake_token
from tests.standins.slack import BOT, COLLEAGUE, GENERAL, MEMBER, as_sent, dm_of
from tests.standins.slack.delivery import until

QUESTION = "what's our main chain?"


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr("orgmem.slack.inbox.POLL_SECONDS", 0.01)


@pytest.fixture
def rows(org):
    return org.resources.store.table("inbox", Queued, quotes=True, backed_up=False)


@pytest.fixture
def abandon(org):
    """Leaves a message as a process that was killed would, once its claim has run out."""

    async def leave(text, channel=GENERAL, ts="1700000000.000001", **fields):
        queued = Queued(user_id=MEMBER, channel_id=channel, ts=ts, text=text, **fields)
        await Inbox(org).add(queued)
        await org.scratch.release(queued.name)

    return leave


async def test_a_message_outlives_a_kill_and_is_answered_once(
    tmp_path, org, rows, bare_slack, start_bot
):
    slack, secret = bare_slack, fake_token()
    await org.operator(Door.CLI).write.apply([Save("main_chain", "Base")], ORG)
    events = [
        slack.message_event(MEMBER, GENERAL, QUESTION),
        slack.message_event(MEMBER, dm_of(MEMBER), f"is {secret} safe to keep?"),
    ]
    slack.delays["users.info"] = 60
    async with orgmem_serve(tmp_path / "serve.log", slack.env()) as server:
        for event in events:
            await slack.deliver(slack.event_payload(event))
        server.process.kill()
        await until(lambda: not slack.sockets)
    queued = await rows.all()
    for name in queued:
        await org.scratch.release(name)  # as ten seconds would
    slack.delays.clear()

    async with start_bot(), start_bot():
        await slack.wait_for(MEMBER, "Base")
        await slack.wait_for(MEMBER, "blanked out")

    assert len(queued) == 2
    assert secret not in str(queued)
    assert [message.thread_ts for message in slack.posted_in(GENERAL)] == [events[0]["ts"]]
    assert await rows.all() == {}


async def test_without_the_history_scope_it_is_answered_from_the_queue(slack, abandon):
    slack.scopes.remove("channels:history")

    await abandon(f"<@{BOT}> remember that our on-call is <@{COLLEAGUE}> & <the team>")

    assert await slack.wait_for(MEMBER, "@Colleague & <the team>")


async def test_one_that_was_not_kept_and_cannot_be_read_again_is_asked_for(slack, abandon):
    await abandon("", is_whole=False)

    assert await slack.wait_for(MEMBER, "send it again")


async def test_one_that_was_answered_just_before_the_kill_is_left_alone(slack, bot, abandon):
    answer = await slack.mention(MEMBER, GENERAL, QUESTION)

    await abandon(QUESTION, ts=answer.thread_ts)
    await until(lambda: slack.count("conversations.replies"))
    await bot.idle()

    assert slack.messages == [answer]


async def test_a_purge_reaches_the_queue(org, rows, abandon):
    operator = org.operator(Door.CLI)
    await operator.write.apply([Save("runbook", "https://x.io/?a=1&b=2")], ORG)
    await abandon(decode_but_mentions(as_sent("is https://x.io/?a=1&b=2 right?")))
    await abandon("hello", ts="1700000000.000002")

    await operator.purge("runbook")

    assert [row.text for row in (await rows.all()).values()] == ["hello"]


@pytest.mark.parametrize("form", ["<@U0BOT> remember that {} is {}", "/memory set {} {}"])
async def test_nothing_that_an_entry_would_be_refused_for_is_queued(rows, abandon, form):
    cases = [case for name in SETS[:4] for case in load(name) if case.refuse]
    texts = [form.format(c.key, c.value) for c in cases if guard.reasons(c.key, c.value)]

    await asyncio.gather(*(abandon(text, ts=str(number)) for number, text in enumerate(texts[::3])))

    kept = [row.text for row in (await rows.all()).values()]
    assert len(kept) == len(texts[::3])
    assert not set(kept) & set(texts)


def test_what_is_queued_reads_as_what_was_sent():
    sent = f"<@{MEMBER}> in <#{GENERAL}|general>: a &lt; b &amp; <https://x.io/?a=1&amp;b=2|here>"

    assert decode(encode(decode_but_mentions(sent))) == decode(sent)


async def test_a_mention_added_by_an_edit_is_answered_and_further_edits_are_not(slack, bot):
    event = slack.message_event(MEMBER, GENERAL, QUESTION) | {"edited": {"user": MEMBER}}

    await slack.emit(event)
    await slack.emit(event)
    await bot.org.scratch.release(f"message:{GENERAL}:{event['ts']}")  # as a day would
    await slack.emit(event)

    assert len(slack.messages) == 1
