"""The JSON API, through the client that the CLI uses and as bare HTTP."""

import json
import logging
import secrets

import httpx2
import pytest

import orgmem
from orgmem.domain.errors import Unauthorized
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG, Scope, ScopeKind
from orgmem.domain.tokens import TOKEN_PREFIX
from orgmem.server.admission import FAILED_SIGN_INS_PER_MINUTE, MAX_BODY_BYTES, MAX_BODY_ITEMS
from orgmem.server.logs import structured_logs
from tests.standins.slack import ADMIN, COLLEAGUE, MEMBER, PRIVATE
from tests.workspace import WALLET, save


def code_of(response):
    return response.status_code, response.json()["error"]["code"]


@pytest.fixture
def slow_rate(monkeypatch):
    monkeypatch.setenv("ORGMEM_REQUESTS_PER_MINUTE", "3")


async def test_a_proposal_is_pending_until_its_person_decides(slack, settings, agent_of):
    agent, value = await agent_of(), "  line one\r\n\t“two” <b> \u2028 日本語 "

    pending = await agent.propose([Save("Motto", value)], ScopeKind.PERSONAL)
    assert (await agent.proposal(pending.id)).status == "pending"
    with pytest.raises(orgmem.NotStored, match=settings.org):
        await agent.get("motto")
    await slack.click(MEMBER, await slack.wait_for(MEMBER, "motto"), "confirm")

    assert (await agent.proposal(pending.id)).status == "saved"
    [(where, match)] = (await agent.get("motto")).best_first
    assert (where.name, match.entry.value) == ("personal memory", value)
    assert (await agent.propose([Save("motto", value)], ScopeKind.PERSONAL)).status == "unchanged"
    with pytest.raises(orgmem.Forbidden):
        await (await agent_of(ADMIN)).proposal(pending.id)

    declined = await agent.propose([Save("chain", "Base")])
    await slack.click(MEMBER, await slack.wait_for(MEMBER, "chain"), "cancel")
    assert (await agent.proposal(declined.id)).status == "cancelled"


async def test_cursors_skip_and_repeat_nothing_while_entries_come_and_go(given, operator, agent_of):
    await given(a="1", b="2", é="3", 財布="4")
    for value in "xyz":
        await given(b=value)
    agent = await agent_of()

    first = await agent.list(limit=2)
    await operator.write.apply([Delete("a"), Delete("b")], ORG)
    second = await agent.list(limit=2, cursor=first.next_cursor)
    newer = await agent.history("b", limit=3)
    older = await agent.history("b", limit=3, cursor=newer.next_cursor)

    assert [entry.key for entry in first.entries + second.entries] == ["a", "b", "é", "財布"]
    assert [entry.revision for entry in newer.entries + older.entries] == [5, 4, 3, 2, 1]
    assert (await agent.at("b", newer.entries[1].stamp.at)).entry.value == "y"
    with pytest.raises(orgmem.NotStored, match="org memory or personal memory at that time"):
        await agent.at("b", older.entries[-1].stamp.at)
    assert second.next_cursor is older.next_cursor is None
    assert (await agent.get("財布")).best_first[0][1].entry.value == "4"
    for call in (agent.list(cursor="nonsense!"), agent.history("b", cursor=first.next_cursor)):
        with pytest.raises(orgmem.InvalidInput, match="cursor"):
            await call


async def test_refusals_have_stable_codes_and_become_the_same_errors(given, http, agent_of):
    await given(**{f"key_{n}": "value" for n in range(50)})
    agent = await agent_of()
    cases = [
        (Save("key_1", "new", expect_revision=7), 409, orgmem.RevisionConflict),
        (Save("one_more", "value"), 409, orgmem.MemoryFull),
        (Save("key_1", "x " * 6_000), 422, orgmem.ValueTooLarge),
        (Save("key_1", TOKEN_PREFIX + secrets.token_hex(24)), 422, orgmem.GuardRefusal),
        (Save("key_1"), 422, orgmem.InvalidInput),
    ]
    for request, status, error in cases:
        change = {name: getattr(request, name) for name in ("key", "value", "expect_revision")}
        response = await http.post("/v1/proposals", json={"changes": [change]})
        assert code_of(response) == (status, error.code)
        with pytest.raises(error):
            await agent.propose([request])
    assert code_of(await http.get("/v1/entries/unknown")) == (404, "not_found")
    assert code_of(await http.get("/v1/entry/key_1")) == (404, "no_such_path")
    assert code_of(await http.delete("/v1/entries/key_1")) == (405, "method_not_allowed")
    assert "Content-Type" in (await http.post("/v1/recall", data={"query": "a"})).text
    # Ignored, these would change another scope, or delete what was meant to be saved.
    save_one, both = (
        {"key": "key_1", "value": "new"},
        {"key": "key_1", "value": "a", "delete": True},
    )
    for path, change in (("/v1/proposals?scope=personal", save_one), ("/v1/proposals", both)):
        assert code_of(await http.post(path, json={"changes": [change]})) == (422, "invalid_input")


async def test_a_secret_in_any_part_of_a_request_is_in_no_answer_log_or_metric(http, given, capsys):
    secret = "ghp_" + secrets.token_hex(18)
    await given(private_key_name="stored value")
    as_json = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

    def tool(name, **arguments):
        params = {"name": name, "arguments": arguments}
        return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}

    changes = [
        {"key": "a", "value": f"password: {secret}"},
        {"key": "a", "value": [secret]},
        {"key": "a", "kind": secret},
        {"key": "a", "review_on": secret},
        {"key": "a", secret: 1},
        {"key": secret, "delete": True},
        {"key": "a", "value": "b", "link": [{"key": secret}]},
        {"value": secret},
    ]
    with structured_logs():
        responses = [
            *[await http.post("/v1/proposals", json={"changes": [c]}) for c in changes],
            *[await http.post("/mcp", json=tool("propose", **c), headers=as_json) for c in changes],
            await http.post("/mcp", json=tool(secret), headers=as_json),
            await http.post("/mcp", json={"params": secret}, headers=as_json),
            await http.post("/v1/recall", json={"query": secret}),
            await http.post("/v1/recall", content=f'{{"query": {secret}', headers=as_json),
            await http.get(f"/v1/entries/{secret}"),
            await http.get("/v1/entries", params={"project": secret}),
            await http.get("/v1/entries", params={secret: 1, "cursor": secret, "scope": secret}),
            await http.get(f"/v1/proposals/{secret}"),
            await http.get(f"/{secret}"),
            await http.get("/v1/me", headers={"Authorization": f"Bearer {secret}"}),
        ]
        await http.get("/v1/entries/private_key_name")
        logging.getLogger("some.library").error(secret, exc_info=ValueError(secret))
        metrics = (await http.get("/metrics")).text

    log = capsys.readouterr().err
    assert max(response.status_code for response in responses) < 500
    assert secret[4:] not in "".join(response.text for response in responses) + log + metrics
    assert "private_key_name" not in log + metrics
    lines = [json.loads(line) for line in log.splitlines()]
    assert {"route": "/v1/entries/{key}", "status": 200}.items() <= lines[-2].items()
    assert {"level": "error", "kind": "ValueError"}.items() <= lines[-1].items()


async def test_a_token_follows_its_person_out_of_a_channel_and_out_of_the_org(org, slack, agent_of):
    await save(await org.member_in(MEMBER, PRIVATE), "wallet", WALLET, Scope.project(PRIVATE))
    agent, colleague = await agent_of(), await agent_of(COLLEAGUE, can_propose=False)
    assert [project.name for project in (await agent.whoami()).projects] == ["#treasury"]
    assert (await agent.in_project("#treasury").list()).entries[0].value == WALLET
    theirs = await colleague.whoami()
    assert (theirs.actor, theirs.can_propose, theirs.projects) == ("Colleague's agent", False, ())

    slack.members[PRIVATE].discard(MEMBER)
    await slack.emit({"type": "member_left_channel", "user": MEMBER, "channel": PRIVATE})
    with pytest.raises(orgmem.NotStored, match="no such project"):
        await agent.in_project("treasury").list()

    slack.users[MEMBER]["deleted"] = True
    await slack.emit({"type": "user_change", "user": slack.users[MEMBER]})
    with pytest.raises(Unauthorized):
        await agent.list()


async def test_one_persons_flood_is_limited_and_starves_nobody(slow_rate, http, agent_of):
    answers = [await http.get("/v1/me") for _ in range(4)]

    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert answers[-1].headers["Retry-After"] == "60"
    with pytest.raises(orgmem.Error, match="3 requests a minute"):
        await (await agent_of(MEMBER)).list()
    assert (await (await agent_of(COLLEAGUE)).list()).usage == "0 of 50"


async def test_failed_sign_ins_are_limited_and_lock_no_valid_token_out(http):
    wrong = [{"Authorization": value} for value in ("", "Basic abc", "Bearer", "Bearer wrong")]
    for attempt in range(FAILED_SIGN_INS_PER_MINUTE):
        response = await http.post("/v1/recall", content="{", headers=wrong[attempt % len(wrong)])
        assert code_of(response) == (401, "unauthorized")
        assert response.headers["WWW-Authenticate"] == "Bearer"

    assert code_of(await http.get("/v1/me", headers=wrong[-1])) == (429, "rate_limited")
    assert (await http.get("/v1/me")).status_code == 200


async def test_a_body_that_is_too_large_or_too_deep_is_refused(http):
    async def endless():
        for _ in range(MAX_BODY_BYTES // 65_536 + 1):
            yield b" " * 65_536

    as_json = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    for content in (b" " * (MAX_BODY_BYTES + 1), endless(), str([1] * (MAX_BODY_ITEMS + 2))):
        assert code_of(await http.post("/v1/recall", content=content)) == (413, "body_too_large")
    assert (await http.post("/mcp", content=endless())).status_code == 413
    commas = await http.post("/v1/context", json={"question": '",' * (MAX_BODY_ITEMS + 2)})
    assert commas.status_code == 200
    surrogate = '{"changes": [{"key": "a", "value": "b", "sources": [{"kind": "url", "reference": "\\ud800"}]}]}'  # noqa: E501
    for content in ("[" * 100_000, b"\xff\xfe{", '{"changes": ' + "9" * 9_000 + "}", surrogate):
        response = await http.post("/v1/proposals", content=content, headers=as_json)
        assert code_of(response) == (422, "invalid_input")
        assert (await http.post("/mcp", content=content, headers=as_json)).status_code == 400


async def test_the_openapi_page_needs_no_token(server):
    async with httpx2.AsyncClient(base_url=server.url, trust_env=False) as stranger:
        page, schema = await stranger.get("/docs"), (await stranger.get("/openapi.json")).json()

    assert "/openapi.json" in page.text
    assert schema["paths"]["/v1/proposals"]["post"]["security"] == [{"token": []}]


async def test_an_agent_can_forge_neither_an_owner_nor_an_author(http, org):
    someone = {"id": "U0ADMIN", "name": "Admin", "kind": "member", "door": "slack"}
    source = {"kind": "file", "reference": "a.md", "author": {"name": "Admin", "role": "admin"}}

    owned, sourced = [
        await http.post("/v1/proposals", json={"changes": [{"key": "fee", "value": "5", **more}]})
        for more in ({"owner": someone}, {"sources": [source]})
    ]

    assert owned.status_code == 422
    card = await (await org.member(MEMBER)).proposals.get(sourced.json()["id"])
    assert card.proposal.changes[0].after.sources[0].author is None


async def test_a_refused_body_is_told_what_would_do_without_being_echoed(http):
    async def refusal(**more):
        changes = [{"key": "fee", "value": "5 bps"}, {"key": "old_bridge", **more}]
        response = await http.post("/v1/proposals", json={"changes": changes})
        return response.json()["error"]["message"]

    misspelt = await refusal(expect_revison=1)

    assert misspelt.startswith("body.changes.1: ")
    assert ("expect_revision" in misspelt, "expect_revison" in misspelt) == (True, False)
    assert "1.cite: Input should be a list." in await refusal(cite="https://example.com")
    assert (await refusal(delete=True)).startswith("Change 2 of 2: That key is not stored")


async def test_an_agent_learns_why_its_own_person_declined(org, agent_of):
    agent = await agent_of()
    sent = await agent.propose([Save("fee", "5 bps")])

    await (await org.member(MEMBER)).proposals.cancel(sent.id, "not agreed")

    ended = await agent.proposal(sent.id)
    assert (ended.status, ended.id) == ("cancelled", sent.id)
    assert "not agreed" in ended.message
