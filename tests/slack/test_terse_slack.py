"""A Slack that leaves out whatever it is not bound to send."""

import pytest

from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Scope
from tests.slack.helpers import agent_of, full_size
from tests.standins.slack import COLLEAGUE, GENERAL, MEMBER, OUTSIDER, SHARED, dm_of

FACT = "remember that our main chain is Base"
OMISSIONS = [
    {"container"},
    {"is_ephemeral"},
    {"response_url"},
    {"container", "message", "response_url"},
    {"channel_type", "user.team_id", "members.team_id", "is_ext_shared_channel"},
]


@pytest.mark.parametrize("omitted", OMISSIONS, ids=lambda names: "+".join(sorted(names)))
async def test_cards_work_everywhere_and_private_ones_stay_private(slack, stored, omitted):
    slack.omitted = omitted
    in_dm = await slack.say(MEMBER, FACT)
    public = await slack.mention(MEMBER, GENERAL, "remember that our custodian is Acme Trust")
    personal = await slack.mention(MEMBER, GENERAL, "remember for me that my editor is vim")
    outside = await slack.mention(MEMBER, SHARED, "remember that our auditor is Ledger LLP")

    receipts = [await slack.click(MEMBER, c, "confirm") for c in (in_dm, public, personal, outside)]
    await slack.say(OUTSIDER, "show me everything")

    assert ["Saved" in receipt.text for receipt in receipts] == [True] * 4
    assert (await stored()).keys() == {"main_chain", "custodian", "auditor"}
    assert list((await stored(Scope.personal(MEMBER))).values()) == ["vim"]
    assert slack.seen_by(COLLEAGUE) == [public]
    assert ["full members" in message.text for message in slack.seen_by(OUTSIDER)] == [True]


async def test_inputs_that_are_not_reported_count_as_untouched(slack, stored):
    value = full_size("plain words ").strip()
    card = await slack.command(MEMBER, f"/memory set notes {value}")
    await slack.click(MEMBER, card, "Edit")
    slack.omitted = {"values.value0.1", "values.value0.2"}

    await slack.submit(MEMBER, key0="handbook")
    await slack.click(MEMBER, card, "confirm")

    assert await stored() == {"handbook": value}


async def test_optional_methods_and_the_workspaces_address_may_be_missing(bare_slack, start_bot):
    slack = bare_slack
    slack.omitted = {"team", "bot_id"}
    identity = {k: v for k, v in slack.api_auth_test().items() if k != "url"}
    slack.api_auth_test = lambda **_: identity
    for method in ("agents.sessions.setStatus", "conversations.open"):
        slack.fail(method, "unknown_method", times=9)

    async with start_bot() as bot:
        assert "Saved" in (await slack.click(MEMBER, await slack.say(MEMBER, FACT), "confirm")).text
        await (await agent_of(bot, MEMBER)).write.propose([Save("standup", "10:00")], ORG)

        assert (await slack.wait_for(MEMBER, "Your agent proposes")).channel == dm_of(MEMBER)
