"""Two `orgmem serve` processes on a Redis Cluster. Slack hands payloads to them in turn."""

import asyncio
import re
from contextlib import AsyncExitStack

import orgmem
from orgmem.assistant.model.allowance import TURNS_PER_MINUTE
from tests.doors.processes import orgmem_serve
from tests.redis_servers import redis_cluster
from tests.standins.openai_server import OpenAIServer, say
from tests.standins.slack import ADMIN, COLLEAGUE, GENERAL, MEMBER, OWNER, FakeSlack, dm_of
from tests.standins.slack.delivery import until

EVENTS, FLOOD = 20, 2 * TURNS_PER_MINUTE
QUESTION = "how do you think things are going lately?"


async def test_two_processes_on_a_cluster_act_as_one_bot(tmp_path, monkeypatch):
    with redis_cluster(tmp_path) as nodes:
        monkeypatch.setenv("ORGMEM_REDIS_URL", nodes[0].url)
        async with FakeSlack() as slack, OpenAIServer(default=say("Steady.")) as model:
            async with AsyncExitStack() as stack:
                starts = [
                    orgmem_serve(
                        tmp_path / f"{node.port}.log",
                        slack.env() | model.env | {"ORGMEM_REDIS_URL": node.url},
                    )
                    for node in nodes[1:]
                ]
                bots = await asyncio.gather(*map(stack.enter_async_context, starts))
                await until(lambda: len(slack.sockets) == 2)

                await each_event_goes_to_both(slack)
                await one_person_floods_both(slack)
                await each_sees_what_the_other_saved(slack)
                await both_get_the_same_click(slack)
                await an_agent_uses_both(slack, bots)
                await one_is_killed(slack, bots[0])

            # Both have stopped, so no second answer is still on its way.
            threads = [message.thread_ts for message in slack.posted_in(GENERAL)]
            assert len(threads) == len(set(threads)) == EVENTS
            assert len(model.requests) == EVENTS + TURNS_PER_MINUTE + 1
            assert sum("Your agent proposes" in m.text for m in slack.seen_by(ADMIN)) == 1

        async with orgmem.connect() as memory:
            values = [entry.value for entry in await memory.history("main_chain")]
            assert values == ["Polygon", "Optimism", "Arbitrum", "Base"]
            assert len(await memory.audit(key="main_chain")) == len(values)


async def each_event_goes_to_both(slack):
    events = [slack.message_event(MEMBER, GENERAL, QUESTION) for _ in range(EVENTS)]
    payloads = map(slack.event_payload, events)
    await asyncio.gather(*(slack.deliver(payload) for payload in payloads for _ in range(2)))
    await until(lambda: len(slack.posted_in(GENERAL)) >= EVENTS)


async def one_person_floods_both(slack):
    """They have one allowance of model calls, not one for each process, and starve nobody."""
    flood = [slack.message_event(OWNER, dm_of(OWNER), QUESTION) for _ in range(FLOOD)]
    answer, *_ = await asyncio.gather(
        slack.say(ADMIN, QUESTION), *(slack.deliver(slack.event_payload(each)) for each in flood)
    )
    assert "Steady." in answer.text
    await until(lambda: len(slack.posted_in(dm_of(OWNER))) == FLOOD)


async def each_sees_what_the_other_saved(slack):
    for chain in ("Base", "Arbitrum"):
        card = await slack.say(MEMBER, f"remember that our main chain is {chain}")
        assert "Saved" in (await slack.click(MEMBER, card, "confirm")).text
        for _ in range(2):
            await slack.command(COLLEAGUE, "/memory get main_chain")
        await _until_told_twice(slack, chain)


async def _until_told_twice(slack, text):
    await until(lambda: sum(text in message.text for message in slack.seen_by(COLLEAGUE)) == 2)


async def both_get_the_same_click(slack):
    card = await slack.say(MEMBER, "remember that our main chain is Optimism")
    clicks = [slack.click_payload(MEMBER, card, "confirm") for _ in range(2)]
    before = slack.shown.count(card)
    await asyncio.gather(*map(slack.deliver, clicks))
    await until(lambda: slack.shown.count(card) == before + 2)
    assert "Saved" in card.text


async def an_agent_uses_both(slack, bots):
    offer = await slack.command(ADMIN, "/memory connect write")
    token = re.search(r"Bearer (\w+)", offer.text)[1]
    proposal = {"changes": [{"key": "standup", "value": "10:00 UTC"}]}
    for bot in bots:
        assert "Optimism" in await bot.request(token, "GET", "/v1/entries/main_chain")
        assert "pending" in await bot.request(token, "POST", "/v1/proposals", json=proposal)
    assert (await slack.wait_for(ADMIN, "Your agent proposes")).channel == dm_of(ADMIN)

    await slack.click(ADMIN, offer, "Revoke")
    for bot in bots:
        assert "unauthorized" in await bot.request(token, "GET", "/v1/entries/main_chain")


async def one_is_killed(slack, bot):
    card = await slack.say(MEMBER, "remember that our main chain is Polygon")
    bot.process.kill()
    await until(lambda: len(slack.sockets) == 1)
    assert "Saved" in (await slack.click(MEMBER, card, "confirm")).text
