"""Slack over signed HTTP."""

import json
import time

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer
from slack_sdk.signature import SignatureVerifier

from tests.standins.slack import MEMBER, dm_of
from tests.standins.slack.delivery import SIGNING_SECRET, signed


@pytest.fixture
async def bot(start_bot, bare_slack):
    async def receive(request):
        answer = await bot.endpoint.handle(request.headers, await request.read())
        return web.Response(text=answer.body, status=answer.status, headers=answer.first_headers())

    app = web.Application()
    app.router.add_post("/slack/events", receive)
    async with start_bot(socket_mode=False) as bot, LoopbackServer(app) as server:
        bare_slack.events_url = str(server.make_url("/slack/events"))
        yield bot


async def post(slack, body, headers):
    async with aiohttp.request("POST", slack.events_url, data=body, headers=headers) as response:
        return response.status, await response.text()


async def test_messages_commands_clicks_and_forms_all_work(slack, stored):
    card = await slack.say(MEMBER, "remember that our main chain is Base")
    await slack.click(MEMBER, card, "Edit")
    assert (await slack.submit(MEMBER, key0="?!")).errors
    await slack.submit(MEMBER, key0="main chain", value0="Base & 日本")
    await slack.click(MEMBER, card, "confirm")

    assert "Base & 日本" in (await slack.command(MEMBER, "/memory get main_chain")).text


async def test_slacks_challenge_is_answered(slack):
    body = json.dumps({"type": "url_verification", "challenge": "say this back"})

    status, answer = await post(slack, body, {"Content-Type": "application/json", **signed(body)})

    assert (status, json.loads(answer)) == (200, {"challenge": "say this back"})


async def test_what_slack_did_not_just_sign_is_refused(slack):
    body = json.dumps(slack.event_payload(slack.message_event(MEMBER, dm_of(MEMBER), "help")))
    long_ago = str(int(time.time()) - 600)
    replayed = {
        "X-Slack-Request-Timestamp": long_ago,
        "X-Slack-Signature": SignatureVerifier(SIGNING_SECRET).generate_signature(
            timestamp=long_ago, body=body
        ),
    }
    garbled = [{"X-Slack-Request-Timestamp": "soon"}, {"X-Slack-Signature": "é"}]

    attempts = [{}, signed(body + " "), replayed, *(signed(body) | each for each in garbled)]
    assert [(await post(slack, body, headers))[0] for headers in attempts] == [401] * 5
    assert (await post(slack, b"\xff", signed(body)))[0] == 401
    assert slack.messages == []


async def test_a_body_that_is_malformed_is_refused(slack):
    assert (await post(slack, "{", {"Content-Type": "application/json", **signed("{")}))[0] == 400


async def test_without_a_signing_secret_there_is_no_endpoint(start_bot):
    async with start_bot() as bot:
        assert bot.endpoint is None
