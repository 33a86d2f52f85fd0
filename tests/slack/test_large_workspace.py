"""What a turn and App Home cost when there are many people and projects, and Enterprise Grid."""

import pytest

from orgmem.domain.scopes import Scope
from tests.standins.slack import ADMIN, COLLEAGUE, GENERAL, MEMBER, PRIVATE
from tests.standins.slack.delivery import until

QUESTION = "what's our main chain?"


@pytest.fixture
def stuck_roster(bare_slack):
    """Ask for this before `slack`."""
    bare_slack.delays["users.list"] = 60
    bare_slack.has_rate_limits = True


async def test_no_turn_waits_for_the_roster(stuck_roster, slack, given):
    await given(main_chain="Base")
    crowd = [f"U{number}" for number in range(200)]
    for user in crowd:
        slack.add_user(user, user)
    slack.add_channel("C0ALL", "all", [MEMBER, *crowd])

    small, large = [await slack.mention(MEMBER, each, QUESTION) for each in (GENERAL, "C0ALL")]
    calls = len(slack.calls)
    await slack.mention(MEMBER, GENERAL, QUESTION)

    assert (small.only_for, large.only_for) == (None, MEMBER)
    assert "Base" in large.text
    assert len(slack.calls) - calls <= 4


async def test_app_home_costs_few_calls_and_lists_only_the_viewers_projects(slack, given):
    for number in range(40):
        members = [MEMBER] if number % 2 else [COLLEAGUE]
        slack.add_channel(f"C{number}", f"team-{number:02}", members, is_private=True)
        await given(Scope.project(f"C{number}"), lead="Someone")
    calls = len(slack.calls)

    home = await slack.open_home(MEMBER)

    assert len(slack.calls) - calls <= 10
    assert "#team-01" in str(home.blocks)
    assert not any(f"team-{number:02}" in str(home.blocks) for number in range(0, 40, 2))


async def test_a_project_follows_its_channel_to_a_new_id(bare_slack, start_bot):
    slack = bare_slack
    async with start_bot():
        card = await slack.mention(MEMBER, PRIVATE, "remember that our main chain is Base")
        await slack.click(MEMBER, card, "confirm")
        await slack.emit(slack.change_channel_id(PRIVATE, "C0NEW"))
        assert "Base" in (await slack.mention(MEMBER, "C0NEW", QUESTION)).text
        await slack.emit(slack.change_channel_id("C0NEW", "C0NEWER"))
    await until(lambda: not slack.sockets)

    async with start_bot():
        answer = await slack.mention(ADMIN, "C0NEWER", QUESTION)

    assert "Base" in answer.text
    assert answer.only_for is None


async def test_a_channel_of_several_workspaces_is_not_said_to_be_another_companys(slack):
    slack.channels[GENERAL] |= {"is_shared": True, "is_org_shared": True}

    answer = await slack.mention(MEMBER, GENERAL, QUESTION)

    assert answer.only_for == MEMBER
    assert "other workspaces" in answer.text
