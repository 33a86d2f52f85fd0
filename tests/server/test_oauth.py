"""Sign-in for MCP clients: the official client end to end, and then each rule by hand."""

import asyncio
import json
import ssl
import subprocess
from base64 import urlsafe_b64encode
from contextlib import asynccontextmanager
from functools import partial
from hashlib import sha256
from ipaddress import ip_address

import httpx2
import pytest
from aiohttp import web
from aiohttp.connector import _SSL_CONTEXT_VERIFIED
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from yarl import URL

from orgmem.domain.errors import InvalidInput
from orgmem.domain.scopes import Scope
from orgmem.memory import grants
from orgmem.server.admission import OAUTH_STEPS_PER_MINUTE
from orgmem.server.client_documents import fetch_document, is_public
from tests.redis_data import all_keys_and_values
from tests.server.agents import use, values
from tests.server.browsers import Browser
from tests.server.test_console import move_clock
from tests.standins.slack import GENERAL, MEMBER, PRIVATE

CALLBACK = "http://127.0.0.1:1/callback"  # only ever read from a redirect, never opened
VERIFIER = "v" * 50
CHALLENGE = urlsafe_b64encode(sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


class Keychain:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


def answer_in(page):
    return URL(page.response.headers["location"]).query


async def test_the_official_client_signs_in_refreshes_and_is_revoked(
    own_home, server, org, given, hold
):
    await given(chain="Base")
    browser, keychain, answers = await hold(Browser(server.url)), Keychain(), []

    async def open_in_browser(url):
        assert "/memory console" in (await browser.open(url)).text
        consent = await browser.sign_in(await org.member(MEMBER))
        assert "Let Ledger bot use" in consent.text
        assert CALLBACK in consent.text
        answers.append(answer_in(await consent.click("Allow", access="propose")))

    async def callback():
        return AuthorizationCodeResult(**answers[-1])

    described = OAuthClientMetadata(client_name="Ledger bot", redirect_uris=[CALLBACK])
    auth = OAuthClientProvider(f"{server.url}/mcp", described, keychain, open_in_browser, callback)
    async with (
        httpx2.AsyncClient(auth=auth, trust_env=False) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
    ):
        assert values(await use(client, "get", key="chain"))["org"] == {"chain": "Base"}
        first = keychain.tokens
        move_clock(org, hours=2)
        auth.context.token_expiry_time = 1
        assert (await use(client, "propose", key="fee", value="5 bps"))["status"] == "pending"

    assert len(answers) == 1
    assert keychain.tokens.refresh_token != first.refresh_token
    stored = all_keys_and_values(own_home)
    secrets = (keychain.tokens.access_token, *keychain.tokens.refresh_token.split("."))
    assert not any(secret in stored for secret in (*secrets, answers[0]["code"]))

    agent = Agent(browser, keychain.client.client_id)
    assert await agent.status_with(first.access_token) == 401
    assert await agent.status_with(keychain.tokens.access_token) == 200
    agents = await browser.open("/console/agents")
    assert "Ledger bot" in agents.text
    await agents.click("Revoke")
    assert await agent.status_with(keychain.tokens.access_token) == 401
    assert (await agent.refresh(keychain.tokens.refresh_token))["error"] == "invalid_grant"


class Agent:
    def __init__(self, browser, client_id):
        self.browser, self.client_id = browser, client_id

    async def ask(self, **changes):
        query = {"client_id": self.client_id, "response_type": "code", "redirect_uri": CALLBACK}
        query |= {"code_challenge": CHALLENGE, "state": "a b&c"}
        return await self.browser.open(str(URL("/authorize").with_query(query | changes)))

    async def code(self, **choices):
        return answer_in(await (await self.ask()).click("Allow", **choices))["code"]

    async def exchange(self, code, verifier=VERIFIER):
        proof = {"code": code, "code_verifier": verifier, "redirect_uri": CALLBACK}
        return await self._token(grant_type="authorization_code", **proof)

    async def refresh(self, token):
        return await self._token(grant_type="refresh_token", refresh_token=token)

    async def call(self, token, tool="list", path="/mcp", **arguments):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        message["params"] = {"name": tool, "arguments": arguments}
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        return await self.browser.request("POST", path, json=message, headers=headers)

    async def status_with(self, token):
        return (await self.call(token)).status_code

    async def _token(self, **fields):
        page = await self.browser.post("/token", {"client_id": self.client_id, **fields})
        return page.response.json()


async def register(browser, *uris):
    return await browser.request("POST", "/register", json={"redirect_uris": uris})


@pytest.fixture
async def agent(console_of):
    browser = (await console_of()).browser
    registered = (await register(browser, "cursor://callback", CALLBACK)).json()
    assert registered["redirect_uris"] == [CALLBACK]
    assert not registered.get("client_secret")
    return Agent(browser, registered["client_id"])


async def test_a_code_needs_its_verifier_and_works_once(agent):
    code = await agent.code()

    assert (await agent.exchange(code, "w" * 50))["error"] == "invalid_grant"
    answers = await asyncio.gather(agent.exchange(code), agent.exchange(code))

    assert sorted(each.get("scope") or each["error"] for each in answers) == [
        "invalid_grant",
        "read",
    ]


async def test_a_grant_keeps_to_mcp_and_to_what_the_person_chose(agent, org):
    for channel in (GENERAL, PRIVATE):
        await (await org.member_in(MEMBER, channel)).read.views()
    tokens = await agent.exchange(await agent.code(project=Scope.project(PRIVATE)))
    token, lasting_half = tokens["access_token"], tokens["refresh_token"].partition(".")[0]

    assert "#treasury" in (await agent.call(token)).text
    assert "read-only" in (await agent.call(token, "propose", key="fee", value="5 bps")).text
    assert "forbidden" in (await agent.call(token, project="general")).text
    assert "forbidden" in (await agent.call(token, path="/mcp?project=general")).text
    assert (await agent.call(token, path="/v1/context")).status_code == 401
    assert await agent.status_with(tokens["refresh_token"]) == 401
    assert await agent.status_with(lasting_half) == 401


async def test_a_refresh_token_that_comes_back_later_ends_its_grant(agent, org):
    old = (await agent.exchange(await agent.code()))["refresh_token"]
    new = await agent.refresh(old)

    assert (await agent.refresh(old))["error"] == "invalid_grant"
    assert await agent.status_with(new["access_token"]) == 200, "a race is forgiven"
    await org.scratch.release(grants._name("spent", old))  # as half a minute would
    assert (await agent.refresh(old))["error"] == "invalid_grant"
    assert await agent.status_with(new["access_token"]) == 401


async def test_a_client_can_revoke_its_own_grant(agent, org):
    tokens = await agent.exchange(await agent.code())

    await agent.browser.post(
        "/revoke", {"client_id": agent.client_id, "token": tokens["access_token"]}
    )

    assert (await agent.refresh(tokens["refresh_token"]))["error"] == "invalid_grant"
    assert await (await org.member(MEMBER)).tokens.list() == []


async def test_answers_go_only_to_a_registered_address_and_name_their_issuer(agent, server):
    denied = answer_in(await (await agent.ask()).click("Deny"))
    elsewhere = answer_in(await agent.ask(resource="https://example.com/mcp"))
    consent = await agent.ask(redirect_uri=CALLBACK.replace(":1/", ":2/"))
    altered = URL(consent.url).update_query(redirect_uri="https://example.com/")

    assert dict(denied) == {"error": "access_denied", "state": "a b&c", "iss": server.url}
    assert (elsewhere["error"], elsewhere["iss"]) == ("invalid_target", server.url)
    assert consent.offers("Allow")
    assert (await agent.ask(redirect_uri="https://example.com/")).status == 400
    assert (await agent.browser.post(str(altered), {"answer": "allow"})).status == 422


async def test_registration_is_bounded(server, hold, monkeypatch):
    browser = await hold(Browser(server.url))
    monkeypatch.setattr(grants, "REGISTRATIONS_A_DAY", 1)

    for uris in (["http://example.com/"], ["javascript:void(0)"], [CALLBACK] * 11):
        assert (await register(browser, *uris)).status_code == 400
    assert [(await register(browser, CALLBACK)).status_code for _ in "12"] == [201, 429]
    statuses = [(await register(browser)).status_code for _ in range(OAUTH_STEPS_PER_MINUTE)]
    assert (statuses[0], statuses[-1]) == (400, 429)


def test_only_public_addresses_count_as_public():
    """A judgement of numbers: nothing is connected to."""
    private = "127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1"
    private += " ::1 :: fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::1"

    assert not [each for each in private.split() if is_public(ip_address(each))]
    assert all(is_public(ip_address(each)) for each in ("93.184.215.14", "2606:2800::1"))


async def test_a_client_document_on_this_machine_is_never_connected_to(agent):
    callers = []
    async with await asyncio.start_server(lambda *ends: callers.append(ends), "127.0.0.1") as own:
        port = own.sockets[0].getsockname()[1]
        for host in ("127.0.0.1", "localhost"):
            assert (await agent.ask(client_id=f"https://{host}:{port}/client.json")).status == 400

    assert not callers


@asynccontextmanager
async def publisher(folder, answer):
    """An https server on loopback, whose certificate this process then trusts."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
    named = ("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
    await asyncio.to_thread(subprocess.run, [*command.split(), *named], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    _SSL_CONTEXT_VERIFIED.load_verify_locations(certificate)
    await (runner := web.ServerRunner(web.Server(answer))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    try:
        yield f"https://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def test_a_client_document_must_be_small_direct_and_its_own(tmp_path):
    async def answer(request):
        document = {"client_id": f"{site}{request.path}", "redirect_uris": [CALLBACK]}
        if request.path == "/moved":
            raise web.HTTPFound("/good")
        flaw = {"/huge": {"logo": "x" * 20_000}, "/other": {"client_id": f"{site}/good"}}
        return web.Response(text=json.dumps(document | flaw.get(request.path, {})))

    def is_own_server(address):
        return address.is_loopback

    async with publisher(tmp_path, answer) as site:
        assert (await fetch_document(f"{site}/good", is_own_server)).redirect_uris == (CALLBACK,)
        for path in ("/moved", "/huge", "/other", "/"):
            with pytest.raises(InvalidInput):
                await fetch_document(site + path, is_own_server)


async def test_the_official_client_signs_in_by_its_document(
    server, org, given, hold, tmp_path, monkeypatch
):
    """A test has no public address, so the fetch is told that its own publisher's will do."""
    await given(chain="Base")
    browser, keychain, answers, fetches = await hold(Browser(server.url)), Keychain(), [], []

    async def publish(request):
        fetches.append(request.path)
        document = {"client_id": client_id, "client_name": "Ledger bot"}
        is_up = len(fetches) == 1
        return web.json_response(
            document | {"redirect_uris": [CALLBACK]}, status=200 if is_up else 503
        )

    async def open_in_browser(url):
        await browser.open(url)
        consent = await browser.sign_in(await org.member(MEMBER))
        assert "Ledger bot, as published by 127.0.0.1" in consent.text
        answers.append(answer_in(await consent.click("Allow")))

    async def callback():
        return AuthorizationCodeResult(**answers[-1])

    client_id = f"{await hold(publisher(tmp_path, publish))}/client.json"
    assert (await Agent(browser, client_id).ask()).status == 400
    assert not fetches
    own = partial(fetch_document, may_reach=lambda address: str(address) == "127.0.0.1")
    monkeypatch.setattr("orgmem.server.oauth.fetch_document", own)
    described = OAuthClientMetadata(redirect_uris=[CALLBACK])
    auth = OAuthClientProvider(
        *(f"{server.url}/mcp", described, keychain, open_in_browser, callback),
        client_metadata_url=client_id,
    )
    async with (
        httpx2.AsyncClient(auth=auth, trust_env=False) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
    ):
        assert values(await use(client, "get", key="chain"))["org"] == {"chain": "Base"}
        move_clock(org, hours=2)  # the document is due again, and its publisher is down
        auth.context.token_expiry_time = 1
        assert values(await use(client, "get", key="chain"))["org"] == {"chain": "Base"}

    assert (keychain.client.client_id, len(answers), len(fetches)) == (client_id, 1, 2)
    elsewhere = await Agent(browser, client_id).ask(redirect_uri="https://other.example/callback")
    assert elsewhere.status == 400
