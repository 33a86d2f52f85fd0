"""Tokens for agents, by command and in App Home."""

import re
from datetime import timedelta

import pytest

from orgmem.domain.errors import Unauthorized
from orgmem.domain.people import Door
from orgmem.slack.home.page import Tab
from tests.slack.at_home import AtHome
from tests.standins.slack import ADMIN, COLLEAGUE, GENERAL, GUEST, MEMBER, SHARED


@pytest.fixture
def public_url(monkeypatch):
    monkeypatch.setenv("ORGMEM_PUBLIC_URL", "https://memory.example.com/")


def secret_in(shown):
    (secret,) = set(re.findall(r"orgmem_[0-9a-f]{48}", shown.text))
    return secret


@pytest.fixture
def token_in(bot):
    async def look_up(shown):
        return (await bot.org.agent(secret_in(shown), Door.MCP)).token

    return look_up


@pytest.mark.parametrize("channel", [None, GENERAL, SHARED])
async def test_connect_gives_a_working_read_only_token_to_its_owner_alone(
    public_url, slack, token_in, channel
):
    reply = await slack.command(MEMBER, "/memory connect", channel)

    token = await token_in(reply)
    assert (token.owner.id, token.can_propose) == (MEMBER, False)
    assert slack.messages == [reply]
    assert reply.only_for == MEMBER
    header = f'--header "Authorization: Bearer {secret_in(reply)}"'
    assert f"orgmem https://memory.example.com/mcp {header}" in reply.text
    assert "orgmem login https://memory.example.com\n" in reply.text
    assert secret_in(reply) not in reply.fallback


async def test_a_missing_address_is_named(slack, token_in):
    reply = await slack.command(MEMBER, "/memory connect")

    assert "ORGMEM_PUBLIC_URL is not set" in reply.text
    assert await token_in(reply)


async def test_a_token_may_propose_only_by_choice(slack, token_in):
    read_only = await slack.command(MEMBER, "/memory connect typewriter")
    await slack.click(MEMBER, read_only, "issue_token:propose")
    by_button = await slack.submit(MEMBER, name="Cursor")
    by_command = await token_in(await slack.command(MEMBER, "/memory Connect write Laptop 7 days"))

    assert not (await token_in(slack.messages[0])).can_propose
    assert (await token_in(by_button)).can_propose
    assert (by_command.can_propose, by_command.label) == (True, "Laptop")
    assert by_command.expires_at - by_command.created_at == timedelta(days=7)


@pytest.mark.parametrize(
    ("user", "text", "cause"),
    [
        (GUEST, "connect", "only for full members"),
        (MEMBER, "connect 999 days", "1 to 365 days"),
        (MEMBER, "connect help", "/memory revoke ID"),
        (MEMBER, "revoke", "/memory revoke ID"),
    ],
)
async def test_a_refused_command_makes_no_token(slack, operator, user, text, cause):
    assert cause in (await slack.command(user, f"/memory {text}")).text
    assert await operator.tokens.list() == []


async def test_tokens_are_listed_without_their_secret_and_revoked_by_their_owner(slack, token_in):
    reply = await slack.command(MEMBER, "/memory connect")
    token = await token_in(reply)

    listing = await slack.command(MEMBER, "/memory tokens")
    assert token.id in listing.text
    assert secret_in(reply) not in listing.text
    assert token.id not in (await slack.command(COLLEAGUE, "/memory tokens")).text
    assert "no such token" in (await slack.command(COLLEAGUE, f"/memory revoke {token.id}")).text
    assert "is revoked" in (await slack.command(MEMBER, f"/memory revoke {token.id}")).text
    with pytest.raises(Unauthorized):
        await token_in(reply)


async def test_home_makes_a_token_and_an_admin_can_revoke_it(slack, token_in):
    member, admin = AtHome(slack, MEMBER), AtHome(slack, ADMIN)
    await member.arrive(tab=Tab.AGENTS)

    home = await member.click("Read-only token")
    token = await token_in(await member.submit(name="Cursor on my laptop"))

    assert "Cursor on my laptop · Member · read-only · never used" in home.text
    assert secret_in(member.modal) not in home.text
    assert "Member · read-only · last used" in (await admin.arrive(tab=Tab.AGENTS)).text
    assert token.id not in (await admin.click("Revoke")).text
    with pytest.raises(Unauthorized):
        await token_in(member.modal)


async def test_only_an_admin_is_offered_a_service_token(slack, token_in):
    member, admin = AtHome(slack, MEMBER), AtHome(slack, ADMIN)
    assert "Service token" not in (await member.arrive(tab=Tab.AGENTS)).text
    await admin.arrive(tab=Tab.AGENTS)

    await admin.click("Service token")
    shown = await admin.submit(name="CI")

    assert "ORGMEM_TOKEN=" in shown.text
    assert (await token_in(shown)).is_service
