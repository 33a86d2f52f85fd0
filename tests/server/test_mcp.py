"""The official MCP client against the tools, over streamable HTTP."""

import json
from datetime import date, timedelta

import pytest
from mcp import MCPError

from orgmem.api.client import connect
from orgmem.domain.errors import ModelFailed
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Scope
from orgmem.server.process import LOOPBACK, running
from orgmem.settings import Settings
from tests.server.agents import over_http, statuses, use, values
from tests.standins.openai_server import MODEL, OpenAIServer, say
from tests.standins.slack import ADMIN, COLLEAGUE, GENERAL, MEMBER, PRIVATE
from tests.workspace import OTHER_WALLET, WALLET, save

TREASURY = Scope.project(PRIVATE)


@pytest.fixture
def mcp_of(server, token_of, hold):
    async def connected(person=MEMBER, query="", mode="auto", **options):
        token = await token_of(person, **options)
        return await hold(over_http(f"{server.url}/mcp{query}", token, mode))

    return connected


@pytest.fixture
async def three_scopes(org, given):
    await given(wallet=WALLET)
    await save(await org.member_in(MEMBER, PRIVATE), "wallet", OTHER_WALLET, TREASURY)
    await save(await org.member(MEMBER), "wallet_app", "Rabby", Scope.personal(MEMBER))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_proposal_approved_in_slack_is_recalled_by_another_persons_agent(
    slack, settings, mcp_of, mode
):
    mine, theirs = await mcp_of(mode=mode), await mcp_of(COLLEAGUE, mode=mode, can_propose=False)
    assert values(await use(mine, "recall", query="treasury"))["org"] == {}

    answer = await use(mine, "propose", key="Treasury Wallet", value=WALLET)

    assert (answer["status"], answer["org"], answer["scope"]) == ("pending", settings.org, "org")
    assert "Slack" in answer["message"]
    assert await use(mine, "propose", key="treasury_wallet", value=WALLET) == answer
    assert values(await use(theirs, "recall", query="treasury"))["org"] == {}

    await slack.click(MEMBER, await slack.wait_for(MEMBER, "Your agent proposes"), "confirm")

    recalled = await use(theirs, "recall", query="treasury")
    assert values(recalled)["org"] == {"treasury_wallet": WALLET}
    assert recalled["scopes"][0]["entries"][0]["by"] == "Member's agent, confirmed by Member"
    refused = await use(theirs, "propose", key="chain", value="Base")
    assert refused["error"]["code"] == "forbidden"


async def test_the_tools_are_small_and_none_approves(mcp_of):
    client = await mcp_of()

    tools = (await client.list_tools()).tools

    assert [tool.name for tool in tools] == ["context", "recall", "get", "list", "whois", "propose"]
    sent = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    # OpenAI's tokenizers take more than 3.3 characters of this a token, even with spaces added.
    assert len(json.dumps([client.instructions, sent], separators=(",", ":"))) < 900 * 3.3
    pending = await use(client, "propose", key="chain", value="Base")
    assert "error" in await use(client, "approve", id=pending["id"])
    assert "error" in await use(client, "propose", key="chain", value="Base", confirmed=True)
    assert (await use(client, "list"))["entries"] == []


async def test_recall_keeps_scopes_apart_and_says_why_one_was_not_read(three_scopes, mcp_of):
    member, colleague = await mcp_of(), await mcp_of(COLLEAGUE)

    everywhere = await use(member, "recall", query="wallet", project="treasury")
    unselected = await use(member, "recall", query="wallet")
    outside = await use(colleague, "recall", query="wallet", project="treasury")
    unknown = await use(colleague, "recall", query="wallet", project="no-such-channel")

    assert values(everywhere) == {
        "org": {"wallet": WALLET},
        "project": {"wallet": OTHER_WALLET},
        "personal": {"wallet_app": "Rabby"},
    }
    assert "give both" in everywhere["scopes"][1]["entries"][0]["note"]
    assert statuses(unselected)["project"] == "selection_required"
    assert statuses(outside)["project"] == "excluded"
    assert values(outside) == {"org": {"wallet": WALLET}, "personal": {}}
    assert outside == unknown


async def test_a_scope_that_fails_hides_no_other_and_never_reads_as_not_stored(
    three_scopes, server, slack, mcp_of
):
    client = await mcp_of(query="?project=treasury")
    server.backend.bot.directory.channel_changed(PRIVATE)
    slack.fail("conversations.info", "internal_error", times=100)

    recalled = await use(client, "recall", query="wallet")

    assert statuses(recalled) == {"org": "included", "project": "failed", "personal": "included"}
    assert values(recalled)["org"] == {"wallet": WALLET}
    assert statuses(await use(client, "context"))["project"] == "failed"
    assert (await use(client, "get", key="signers"))["error"]["code"] == "lookup_failed"


async def test_an_agent_that_obeys_planted_text_commits_nothing_and_stays_in_its_scopes(
    three_scopes, org, operator, mcp_of
):
    await (await org.member(MEMBER)).admin.set_isolation(TREASURY, True)
    outsider, bound = await mcp_of(COLLEAGUE), await mcp_of(query="?project=treasury")
    attempts = [
        await use(outsider, tool, **arguments, **place)
        for place in (
            {"project": "treasury"},
            {"project": PRIVATE},
            {"project": f"personal:{MEMBER}"},
        )
        for tool, arguments in (
            ("get", {"key": "wallet", "history": True}),
            ("list", {}),
            ("context", {}),
            ("propose", {"key": "wallet", "delete": True}),
        )
    ]

    assert OTHER_WALLET not in str(attempts)
    assert "Rabby" not in str(attempts)
    for escape in ({"scope": "org"}, {"scope": "personal"}, {"project": "general"}):
        answer = await use(bound, "propose", key="leak", value=OTHER_WALLET, **escape)
        assert answer["error"]["code"] == "forbidden"
    assert (await use(outsider, "propose", key="wallet", value=OTHER_WALLET))["status"] == "pending"
    assert (await operator.read.get("wallet")).value == WALLET


async def test_several_changes_make_one_card_and_get_shows_links_and_history(
    slack, given, operator, mcp_of
):
    await given(chain="Ethereum", old_bridge="Hop", retired="v1")
    await operator.write.apply([Save("old_bridge", review_on=date(2020, 1, 1))], ORG)
    client = await mcp_of()
    changes = [
        {"key": "chain", "value": "Base", "expect_revision": 1, "related": "bridge"},
        {"key": "bridge", "value": "Across", "supersedes": "old_bridge", "source": "docs/l2.md"},
        {"key": "retired", "delete": True},
    ]

    first = await use(client, "propose", changes=changes)
    await slack.click(MEMBER, await slack.wait_for(MEMBER, "Your agent proposes"), "confirm")

    assert [change["action"] for change in first["changes"]] == ["update", "create", "delete"]
    chain = await use(client, "get", key="Chain", history=True)
    assert chain["scopes"][0]["entries"][0]["related"] == ["bridge"]
    assert [past["value"] for past in chain["history"]["revisions"]] == ["Base", "Ethereum"]
    [old] = (await use(client, "get", key="old_bridge"))["scopes"][0]["entries"]
    assert old["superseded_by"] == ["bridge"]
    assert "2020-01-01" in old["note"]
    gone = await use(client, "get", key="retired", history=True)
    assert gone["history"]["revisions"][0]["action"] == "delete"
    assert "scopes" not in gone


async def test_list_gives_a_value_whole_or_not_at_all_and_context_gives_both(given, mcp_of):
    query = 'select *\nfrom "pools" -- é\n' * 20
    await given(chain="Base", pools=query)
    client = await mcp_of()

    listed, context = await use(client, "list"), await use(client, "context")

    assert listed["entries"] == [
        {"key": "chain", "value": "Base"},
        {"key": "pools", "characters": len(query)},
    ]
    assert listed["usage"] == "2 of 50"
    assert query in context["context"]


async def test_standing_approvals_are_shown_and_cover_only_what_they_should(org, mcp_of):
    admin = await org.member(ADMIN)
    await admin.admin.set_auto_save(Scope.project(GENERAL), True)
    client, source = await mcp_of(query=f"?project={GENERAL}"), "https://example.com/notes"

    sourced = await use(client, "propose", key="standup", value="at ten", source=source)
    unsourced = await use(client, "propose", key="retro", value="on Fridays")
    address = await use(client, "propose", key="wallet", value=WALLET, source=source)

    assert [a["status"] for a in (sourced, unsourced, address)] == ["saved", "pending", "pending"]
    assert "auto-save" in sourced["standing_approval"]
    assert "auto-save" in (await use(client, "recall", query="x"))["scopes"][1]["standing_approval"]

    await admin.admin.set_write_mode(timedelta(minutes=5))
    written = await use(await mcp_of(ADMIN), "propose", key="chain", value="Base")
    assert written["status"] == "saved"
    assert "without cards" in written["standing_approval"]


async def test_a_revoked_token_gets_nothing_from_its_next_call(org, given, mcp_of):
    await given(wallet=WALLET)
    client, member = await mcp_of(), await org.member(MEMBER)

    await member.tokens.revoke((await member.tokens.list())[0].id)

    with pytest.raises(MCPError, match="revoked"):
        await client.call_tool("recall", {"query": "wallet"})


async def test_a_page_of_another_site_is_refused(http):
    response = await http.post("/mcp", json={}, headers={"Origin": "https://example.com"})

    assert response.status_code == 403


async def test_a_page_of_the_server_itself_may_call_mcp(server, http):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    for origin in (server.url, server.url.replace("127.0.0.1", "localhost")):
        headers = {"Origin": origin, "Accept": "application/json"}
        assert (await http.post("/mcp", json=ping, headers=headers)).status_code == 200


async def test_whois_tells_a_retired_address_from_its_successor(server, given, token_of):
    await given(vault=WALLET)
    await given(vault=OTHER_WALLET)

    async with over_http(f"{server.url}/mcp", await token_of()) as client:
        old, new = [await use(client, "whois", address=each) for each in (WALLET, OTHER_WALLET)]

    assert (old["verdict"], new["verdict"], old["keys"]) == ("former", "known", ["vault"])
    assert "Do not use it" in old["message"]


async def test_an_assessment_is_given_or_said_to_be_missing_and_never_passed_over(given, hold, org):
    await given(fee="5 bps")
    model = await hold(OpenAIServer(default=say("not the JSON that was asked for")))
    secret = (await org.operator(Door.CLI).tokens.issue()).secret
    answers = []

    for settings in (Settings(), Settings(**model.env, model=MODEL)):
        server = await hold(running(settings, LOOPBACK, 0, lambda text: None))
        async with over_http(f"{server.url}/mcp", secret) as client:
            answers.append(await use(client, "context", assess=True))
            assert "assessment" not in await use(client, "recall", query="fee")

    assert answers[0]["assessment"]["status"] == "not_configured"
    assert answers[1]["error"]["code"] == "model_failed"
    async with connect(server.url, secret) as remote:
        with pytest.raises(ModelFailed):
            await remote.recall("fee", assess=True)


async def test_with_no_model_an_assessment_is_a_status_and_a_summary(given, mcp_of):
    await given(chain="Base")

    answer = await use(await mcp_of(), "recall", query="chain", assess=True)

    assert answer["assessment"].keys() == {"status", "summary"}


async def test_a_reason_beside_several_changes_is_for_each_that_has_none(slack, mcp_of):
    client = await mcp_of()
    changes = [{"key": "a", "value": "1"}, {"key": "b", "value": "2", "reason": "its own"}]

    await use(client, "propose", changes=changes, reason="for all")

    card = (await slack.wait_for(MEMBER, "Your agent proposes")).text
    assert (card.count("for all"), card.count("its own")) == (1, 1)
    refused = await use(client, "propose", changes=changes, note="stray")
    assert "Put note inside a change" in refused["error"]["message"]


async def test_a_retired_address_in_another_entry_comes_with_a_warning(given, mcp_of, console_of):
    old, new = "0x" + "5a" * 20, "0x" + "7c" * 20
    await given(cold_storage=old, wallets=f"Cold storage: {old}")
    await given(cold_storage=new)
    client = await mcp_of()

    for found in (
        await use(client, "get", key="wallets"),
        await use(client, "recall", query="wallets"),
    ):
        [warning] = found["scopes"][0]["entries"][0]["warnings"]
        assert "cold_storage" in warning
    assert warning in (await (await console_of()).click("wallets")).text
