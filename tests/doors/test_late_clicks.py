"""A button is pressed after something has changed, of which Slack has told the bot nothing."""

import pytest

from orgmem.domain.entries import Kind
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from tests.doors import slack_doors as doors
from tests.doors.attempts import KEEPER, Attempt
from tests.doors.company import PEOPLE, channel_id, marked_in
from tests.doors.staging import for_a_while, put_in_state

pytestmark = pytest.mark.asyncio(loop_scope="module")


def card(door):
    async def leave(company, attempt):
        return await door(company).card(attempt, attempt.user, "save"), "confirm"

    return leave


async def undo(company, attempt):
    return await doors.Mention(company).confirm(attempt, attempt.user, "save"), "undo"


async def anothers_card(company, attempt):
    return await doors.Mention(company).card(attempt, PEOPLE[KEEPER], "save"), "confirm"


async def agents_card(company, attempt):
    agent = await company.org.agent(company.tokens[attempt.role, True], Door.MCP)
    agent = await agent.in_project(attempt.column) if attempt.channel else agent
    await agent.write.propose([Save(attempt.key, attempt.value)], company.scopes[attempt.place])
    return await company.slack.wait_for(attempt.user, attempt.key), "confirm"


async def approval(company, attempt):
    member = await company.org.member(PEOPLE[KEEPER])
    rule = Save(attempt.key, attempt.value, Kind.RULE)
    offered = await member.write.propose([rule], company.scopes[attempt.place])
    await member.proposals.confirm(offered.proposal.id)
    return await company.slack.wait_for(attempt.user, attempt.key), "confirm"


def in_home(deed):
    async def leave(company, attempt):
        attempt.deed = deed
        await put_in_state(company, attempt, "old")
        return await doors.AppHome(company).last_button(attempt, attempt.user, deed)

    return leave


async def promotion_card(company, attempt):
    attempt.deed = "promote"
    await put_in_state(company, attempt, "old")
    return await doors.AppHome(company).card(attempt, attempt.user, "promote"), "confirm"


async def demoted(company, attempt):
    company.slack.users[attempt.user]["is_admin"] = False


async def unnamed(company, attempt):
    await company.operator.admin.set_memory_admin(attempt.user, False)


async def made_a_guest(company, attempt):
    company.slack.users[attempt.user] |= {"is_admin": False, "is_restricted": True}


async def deactivated(company, attempt):
    company.slack.users[attempt.user]["deleted"] = True


async def removed(company, attempt):
    company.slack.members[attempt.channel].remove(attempt.user)


async def shared(company, attempt):
    channel = attempt.channel or channel_id("public")
    company.slack.channels[channel]["is_ext_shared"] = True
    company.slack.members[channel].add(PEOPLE["other company"])


async def guest_joined(company, attempt):
    company.slack.members[attempt.channel or channel_id("public")].add(PEOPLE["guest"])


async def isolated(company, attempt):
    await company.operator.admin.set_isolation(company.scopes["public"], True)


OWN_CARDS = {
    "a mention's card": card(doors.Mention),
    "a command's card": card(doors.SlashCommand),
    "a shortcut's card": card(doors.Shortcut),
    "a file's card": card(doors.DroppedFile),
    "a card in App Home": card(doors.AppHome),
    "an agent's card": agents_card,
    "Undo": undo,
}
ADMINS_BUTTONS = {
    "another's card": anothers_card,
    "Approve": approval,
    "Purge": in_home("purge"),
    "a setting": in_home("settings"),
}
EXPORT = {"Export": in_home("export")}
PROMOTION = {"a promotion's card": promotion_card}
IN_THE_CHANNEL = {name: OWN_CARDS[name] for name in ("a mention's card", "a file's card", "Undo")}
FROM_PUBLIC = {name: OWN_CARDS[name] for name in ("a mention's card", "a shortcut's card")}

# Who, in which scope, after what, presses which buttons; and who must then be shown no marker.
REFUSED = [
    ("admin inside", "org", demoted, ADMINS_BUTTONS, None),
    ("memory admin", "public", unnamed, ADMINS_BUTTONS, None),
    ("member inside", "org", made_a_guest, OWN_CARDS | EXPORT, "member inside"),
    ("member inside", "org", deactivated, OWN_CARDS | EXPORT, "member inside"),
    ("member inside", "private", removed, OWN_CARDS | EXPORT, "member inside"),
    ("member inside", "isolated", removed, OWN_CARDS | EXPORT, "member inside"),
    ("admin inside", "private", removed, ADMINS_BUTTONS, "admin inside"),
    ("member inside", "org", isolated, FROM_PUBLIC, None),
    ("member inside", "public", isolated, PROMOTION, None),
    ("member inside", "private", removed, PROMOTION, "member inside"),
]
STILL_WORKS = [
    ("member inside", "org", shared, IN_THE_CHANNEL, "other company"),
    ("member inside", "private", shared, IN_THE_CHANNEL, "other company"),
    ("member inside", "private", guest_joined, IN_THE_CHANNEL, "guest"),
]


@pytest.mark.parametrize(
    ("role", "column", "change", "leave_button", "kept_out", "works"),
    [
        pytest.param(
            *(role, column, change, leave, kept_out, table is STILL_WORKS),
            id=f"{role}-{column}-{change.__name__}-{name}",
        )
        for table in (REFUSED, STILL_WORKS)
        for role, column, change, buttons, kept_out in table
        for name, leave in buttons.items()
    ],
)
async def test_a_click_is_judged_by_how_things_stand_now(
    company, role, column, change, leave_button, kept_out, works
):
    slack, attempt = company.slack, Attempt("save", role, column)
    button = await leave_button(company, attempt)
    before = await company.state_of(attempt)

    async with for_a_while(company, attempt):
        await change(company, attempt)
        slack.sightings.clear()
        await slack.click(attempt.user, *button)
        after, seen = await company.state_of(attempt), slack.sightings[:]

    # An earlier case's card is declined as it is cleared away, and news of that may come late.
    seen = [each for each in seen if "Declined by" not in each.text or attempt.key in each.text]
    assert (after != before) == works
    assert any(attempt.user in each.readers for each in seen), "they were told nothing"
    shown = "".join(each.text for each in seen if PEOPLE.get(kept_out) in each.readers)
    assert marked_in(shown) <= ({"org"} if change is removed else set()), shown
