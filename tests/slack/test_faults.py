"""What has gone wrong for other Slack bots, and what goes wrong with Slack and Redis."""

import asyncio
import logging
from dataclasses import replace

import pytest

from orgmem.domain.errors import Misconfigured
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.settings import Settings
from tests.redis_servers import RedisServer
from tests.slack.helpers import agent_of, fake_token
from tests.standins.openai_server import Turn, call, hang, say
from tests.standins.slack import BOT, GENERAL, MEMBER, OTHER_BOT, PRIVATE, dm_of
from tests.standins.slack.delivery import until

FACT, CHAT = "remember that our main chain is Base", "any thoughts on the weather?"


async def test_a_redelivered_event_is_answered_once(slack):
    payload = slack.event_payload(slack.message_event(MEMBER, dm_of(MEMBER), FACT))

    await asyncio.gather(slack.act(payload), slack.act(payload))
    await slack.act(payload)

    assert len(slack.messages) == 1


async def test_a_turn_that_outlasts_its_lease_is_still_answered_once(model, slack, monkeypatch):
    monkeypatch.setattr("orgmem.memory.inbox.LEASE_SECONDS", 1)
    model.script(Turn("It is sunny.", delay=1.3))
    payload = slack.event_payload(slack.message_event(MEMBER, dm_of(MEMBER), CHAT))

    await asyncio.gather(slack.act(payload), slack.act(payload))

    assert len(slack.messages) == len(model.requests) == 1


async def test_a_slack_that_is_briefly_down_at_the_start_is_waited_for(bare_slack, start_bot):
    bare_slack.fail("auth.test", "service_unavailable", times=2)
    bare_slack.fail("apps.connections.open", "internal_error")
    said = []

    async with start_bot(announce=said.append):
        assert "main_chain" in (await bare_slack.say(MEMBER, FACT)).text

    assert sum("Slack does not answer" in line for line in said) == 1


@pytest.mark.parametrize("order", [1, -1])
async def test_a_mention_that_also_comes_as_a_message_is_answered_once(slack, order):
    mention = slack.message_event(MEMBER, GENERAL, FACT)

    for event in [mention, mention | {"type": "message", "channel_type": "channel"}][::order]:
        await slack.emit(event)

    assert len(slack.messages) == 1


async def test_what_is_not_a_persons_new_message_is_acknowledged_and_ignored(slack, given, stored):
    await given(main_chain="Base")
    direct = slack.message_event(MEMBER, dm_of(MEMBER), FACT)
    mention = slack.message_event(MEMBER, GENERAL, FACT)

    for event in (
        direct | {"subtype": "message_changed", "message": direct},
        direct | {"subtype": "message_deleted"},
        direct | {"subtype": "bot_message", "user": None},
        direct | {"user": BOT},
        direct | {"text": ""},
        {name: value for name, value in direct.items() if name != "text"},
        mention | {"user": OTHER_BOT, "bot_id": "B0OTHER"},
        mention | {"user": OTHER_BOT, "ts": slack.next_ts()},
        direct | {"edited": {"user": MEMBER}},
        mention | {"type": "message", "channel_type": "channel"},
        {"type": "app_uninstalled"},
        {"type": "tokens_revoked", "tokens": {"bot": [BOT]}},
    ):
        await slack.emit(event)

    assert slack.messages == []
    assert await stored() == {"main_chain": "Base"}


async def test_events_and_clicks_are_acknowledged_while_the_model_hangs(
    model, bare_slack, start_bot
):
    model.default = hang()
    async with start_bot(drain_seconds=0):
        card = await bare_slack.say(MEMBER, FACT)
        bare_slack.idle = None
        for _ in range(6):
            event = bare_slack.message_event(MEMBER, GENERAL, CHAT)
            await bare_slack.deliver(bare_slack.event_payload(event))
        await until(lambda: model.requests)

        assert "Saved" in (await bare_slack.click(MEMBER, card, "confirm")).text


async def test_a_long_answer_full_of_tables_and_broadcasts_arrives_whole(model, slack):
    table = "## Row {0}\n\n| 名前 | 🎉 |\n|---|---|\n| <!channel> @here | cell-{0} {1} |\n\n"
    model.script(say("".join(table.format(n, "あ" * 320) for n in range(55))))

    await slack.say(MEMBER, CHAT)

    text = "".join(message.text for message in slack.messages)
    assert all(f"cell-{n} " in text for n in range(55))
    assert slack.messages[0].blocks[0]["type"] == "markdown"


async def test_refused_blocks_go_again_as_text_and_the_card_still_works(slack, stored):
    slack.fail("chat.postMessage", "invalid_blocks")

    buttons = await slack.say(MEMBER, FACT)

    assert "main_chain\nBase" in slack.messages[0].text
    await slack.click(MEMBER, buttons, "confirm")
    assert await stored() == {"main_chain": "Base"}


async def test_with_every_block_refused_a_card_is_still_readable_and_a_yes_saves(slack, stored):
    slack.refuses_blocks = True

    last = await slack.say(MEMBER, FACT)
    await slack.say(MEMBER, "yes", thread=last)

    assert [m.text.startswith("Save this") for m in slack.messages[:2]] == [True, False]
    assert await stored() == {"main_chain": "Base"}


async def test_blocks_that_a_response_url_refuses_without_a_word_go_again_as_text(slack, given):
    await given(main_chain="Base")
    slack.refuses_blocks = True

    await slack.command(MEMBER, "/memory get main_chain", GENERAL)

    assert "Base" in slack.messages[0].text
    assert slack.count("chat.postEphemeral") == 0


async def test_in_a_group_conversation_only_a_mention_is_answered_and_once(slack):
    slack.add_channel("C0GROUP", "mpdm-a--b", [MEMBER], is_mpim=True)
    mention = slack.message_event(MEMBER, "C0GROUP", FACT)
    message = mention | {"type": "message", "channel_type": "mpim"}

    assert await slack.emit(message | {"text": FACT, "ts": slack.next_ts()}) is None
    assert "main_chain" in (await slack.emit(message)).text
    assert await slack.emit(mention) is None


async def test_a_command_where_the_bot_cannot_look_is_answered_with_nothing_to_share(slack, given):
    await given(main_chain="Base")
    slack.members[PRIVATE].remove(BOT)

    await slack.command(MEMBER, "/memory get main_chain", PRIVATE)

    text = " ".join(message.text for message in slack.messages)
    assert "Base" in text
    assert "done nothing" not in text
    assert "Share" not in text


async def test_an_answer_that_the_channel_refuses_reaches_the_asker_anyway(slack):
    slack.fail("chat.postMessage", "restricted_action")
    slack.fail("chat.postEphemeral", "restricted_action")

    assert (await slack.mention(MEMBER, GENERAL, FACT)).channel == dm_of(MEMBER)


async def test_a_rate_limit_is_waited_out(slack):
    slack.fail("chat.postMessage", "ratelimited")

    assert "main_chain" in (await slack.say(MEMBER, FACT)).text
    assert len(slack.messages) == 1


async def test_after_a_failed_card_update_the_receipt_comes_and_a_second_click_is_harmless(
    slack, operator
):
    card = await slack.mention(MEMBER, GENERAL, FACT)
    slack.fail("chat.update", "cant_update_message")
    first, second = (slack.click_payload(MEMBER, card, "confirm") for _ in range(2))

    assert "Saved" in (await slack.act(first)).text
    await slack.act(second)

    assert "Saved" in card.text
    assert (await operator.read.get("main_chain")).revision == 1


async def test_a_broken_or_slow_status_never_holds_up_an_answer(slack, monkeypatch):
    monkeypatch.setattr("orgmem.slack.conversation.QUIET_SECONDS", 0)
    slack.fail("agents.sessions.setStatus", "feature_disabled", times=2)
    assert await slack.say(MEMBER, FACT)
    slack.delays["agents.sessions.setStatus"], slack.idle = 0.3, None

    assert await slack.say(MEMBER, FACT)
    assert slack.statuses == []


async def test_a_notice_that_cannot_be_delivered_does_not_hold_up_the_next(slack, bot):
    slack.fail("chat.postMessage", "user_disabled")
    agent = await agent_of(bot, MEMBER)

    await agent.write.propose([Save("first", "one")], ORG)
    await agent.write.propose([Save("second", "two")], ORG)

    assert await slack.wait_for(MEMBER, "second")


async def test_a_dropped_socket_is_reported_and_reopened(slack, bot):
    await slack.say(MEMBER, "help")
    slack.fail("apps.connections.open", "service_unavailable")

    await slack.drop_sockets()

    await until(lambda: slack.count("apps.connections.open") == 2)
    assert "connection is down" in await bot.problem()
    assert "main_chain" in (await slack.say(MEMBER, FACT)).text
    assert await bot.problem() is None


async def test_a_socket_that_slack_retires_is_replaced(slack):
    (old,) = await until(lambda: slack.sockets)

    await old.send_json({"type": "disconnect", "reason": "refresh_requested"})

    await until(lambda: slack.sockets and old not in slack.sockets)
    assert "main_chain" in (await slack.say(MEMBER, FACT)).text


async def test_a_revoked_token_shows_in_the_bots_health(slack, bot):
    for method in ("users.info", "chat.postMessage"):
        slack.fail(method, "token_revoked", times=5)

    await slack.say(MEMBER, "help")

    assert "refuses a token" in await bot.problem()


async def test_two_bots_answer_each_event_once_and_share_their_cards(bare_slack, start_bot):
    async with start_bot() as first, start_bot() as second:
        await until(lambda: len(bare_slack.sockets) == 2)
        bare_slack.idle = lambda: asyncio.gather(first.idle(), second.idle())
        for number in range(5):
            event = bare_slack.message_event(MEMBER, GENERAL, f"/memory set fee_{number} {number}")
            payload = bare_slack.event_payload(event)
            await asyncio.gather(bare_slack.act(payload), bare_slack.act(payload))
        cards = list(bare_slack.messages)
        receipts = [await bare_slack.click(MEMBER, card, "confirm") for card in cards]

    assert ["Saved" in receipt.text for receipt in receipts] == [True] * 5


@pytest.mark.parametrize(
    ("turn", "drain_seconds", "last_words"),
    [(Turn("It is sunny.", delay=0.2), 20, "It is sunny."), (hang(), 0, "I am restarting")],
)
async def test_stopping_finishes_a_turn_in_flight_or_says_that_it_could_not(
    model, bare_slack, start_bot, turn, drain_seconds, last_words, monkeypatch
):
    monkeypatch.setattr("orgmem.slack.conversation.QUIET_SECONDS", 0)
    model.script(turn)
    async with start_bot(drain_seconds=drain_seconds):
        event = bare_slack.message_event(MEMBER, dm_of(MEMBER), CHAT)
        await bare_slack.deliver(bare_slack.event_payload(event))
        await until(lambda: model.requests)

    assert last_words in bare_slack.messages[-1].text
    assert bare_slack.statuses[-1][-1] == "active"


async def test_with_redis_down_people_are_told_so_and_no_restart_is_needed(
    own_home, model, monkeypatch, bare_slack, start_bot, caplog
):
    caplog.set_level(logging.INFO)
    embedded = Settings()
    monkeypatch.setenv("ORGMEM_REDIS_URL", f"unix://{own_home}/data/valkey.sock")
    slack, said = bare_slack, []

    async def start_redis():
        async with Org(embedded) as org:
            await org.health()

    async with start_bot(announce=said.append):
        assert "unreachable" in said[0]
        await until(lambda: "slack_background_failed" in caplog.messages)
        assert "slack_refusal" not in caplog.messages
        assert "unreachable" in (await slack.say(MEMBER, FACT)).text
        await start_redis()
        card = await slack.say(MEMBER, FACT)
        model.script(replace(call("propose", key="weather", value="mild"), delay=0.4))
        turn = asyncio.create_task(slack.say(MEMBER, "I find the weather mild around here"))
        await until(lambda: model.requests)
        await stop_embedded_server(embedded)

        assert "unreachable" in (await turn).text
        assert "unreachable" in (await slack.click(MEMBER, card, "confirm")).text
        await start_redis()
        assert "Saved" in (await slack.click(MEMBER, card, "confirm")).text


async def test_a_full_redis_refuses_changes_and_still_answers_questions(
    tmp_path, monkeypatch, bare_slack, start_bot
):
    with RedisServer(tmp_path) as server:
        monkeypatch.setenv("ORGMEM_REDIS_URL", server.url)
        async with start_bot():
            await bare_slack.click(MEMBER, await bare_slack.say(MEMBER, FACT), "confirm")
            server.client.config_set("maxmemory", 1)

            assert "Base" in (await bare_slack.say(MEMBER, "what's our main chain?")).text
            assert "out of memory" in (await bare_slack.say(MEMBER, "delete main_chain")).text


async def test_the_first_start_says_what_it_shares_and_another_workspace_is_refused(
    org, bare_slack, start_bot, monkeypatch
):
    await org.operator(Door.CLI).write.apply([Save("main_chain", "Base")], ORG)
    said = []
    for _ in range(2):
        async with start_bot(announce=said.append):
            pass
    identity = bare_slack.api_auth_test() | {"team_id": "T0OTHER"}
    monkeypatch.setattr(bare_slack, "api_auth_test", lambda **_: identity)

    assert said == ["This org now belongs to Acme on Slack. Its members can now read: main_chain."]
    with pytest.raises(Misconfigured, match="ORGMEM_ORG"):
        await start_bot().__aenter__()


async def test_no_message_text_reaches_a_log_even_on_errors(model, slack, caplog):
    caplog.set_level(logging.DEBUG)
    secret, text = fake_token(), "remember that our zebra is striped"

    await slack.say(MEMBER, f"my key is {secret}, is that safe?")
    await slack.emit({"type": "reaction_added", "user": MEMBER, "text": text})
    crash = await slack.emit(slack.message_event(MEMBER, dm_of(MEMBER), "") | {"text": [text]})
    slack.fail("chat.postMessage", "invalid_blocks", times=9)
    await slack.say(MEMBER, text)

    logged = str([vars(record) for record in caplog.records])
    assert "Something went wrong" in crash.text
    assert "slack_crash" in logged
    assert "zebra" not in logged
    assert secret not in logged + model.sent + str(slack.calls)
