import asyncio
import time
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from orgmem.domain.errors import LookupFailed
from orgmem.domain.people import Role
from orgmem.settings import Settings
from orgmem.slack.client import open_client
from orgmem.slack.directory import SlackDirectory
from tests.standins.slack import (
    ADMIN,
    DEACTIVATED,
    GENERAL,
    GUEST,
    MEMBER,
    OTHER_BOT,
    OUTSIDER,
    OWNER,
    PRIVATE,
    SHARED,
)
from tests.standins.slack.delivery import until


@pytest.fixture
def slack(bare_slack):
    return bare_slack


@pytest.fixture
async def open_directory(slack):
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(open_client(Settings(**slack.env())))
        workspace = await client.workspace()
        yield lambda **options: SlackDirectory(client, workspace, **options)


@pytest.fixture
def directory(open_directory):
    return open_directory()


@pytest.fixture
def pass_time(monkeypatch):
    """Ages the look-ups, and leaves the event loop's clock alone."""
    jumps = []
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(jumps))
    monkeypatch.setattr("orgmem.slack.lookups.time", clock)
    return jumps.append


async def test_each_kind_of_person_has_their_standing(slack, directory):
    slack.add_user("U0SINGLE", "Single", is_ultra_restricted=True)
    slack.add_user("USLACKBOT", "Slackbot")
    slack.add_user("W0GRID", "Grid", team_id="T0ELSE", enterprise_user={"enterprise_id": "E0ELSE"})
    expected = {
        OWNER: Role.ADMIN,
        ADMIN: Role.ADMIN,
        MEMBER: Role.MEMBER,
        GUEST: Role.GUEST,
        "U0SINGLE": Role.GUEST,
        OUTSIDER: Role.OUTSIDER,
        "W0GRID": Role.OUTSIDER,
        OTHER_BOT: Role.BOT,
        "USLACKBOT": Role.BOT,
        DEACTIVATED: Role.DEACTIVATED,
    }

    assert {user: (await directory.person(user)).role for user in expected} == expected


async def test_channels_are_private_or_shared_as_slack_says(slack, directory):
    slack.add_channel("C0INVITED", "invited", [ADMIN], is_pending_ext_shared=True)
    channels = [await directory.channel(id_) for id_ in (GENERAL, PRIVATE, SHARED, "C0INVITED")]

    assert [channel.is_private for channel in channels] == [False, True, False, False]
    assert [channel.is_shared_outside for channel in channels] == [False, False, True, True]


async def test_many_askers_share_one_look_up(slack, directory):
    await asyncio.gather(*(directory.person(MEMBER) for _ in range(20)))
    await directory.person(MEMBER)

    assert slack.count("users.info") == 1


async def test_a_fresh_look_up_sees_a_demotion_and_later_reads_keep_it(slack, directory):
    await directory.person(ADMIN)
    slack.users[ADMIN]["is_admin"] = False

    assert (await directory.person(ADMIN, fresh=True)).role is Role.MEMBER
    assert (await directory.person(ADMIN)).role is Role.MEMBER


async def test_an_answer_expires(slack, open_directory):
    directory = open_directory(trusted_seconds=0)
    await directory.person(MEMBER)
    slack.users[MEMBER]["deleted"] = True

    assert (await directory.person(MEMBER)).role is Role.DEACTIVATED


async def test_an_answer_in_use_is_renewed_while_nobody_waits(slack, directory, pass_time):
    await directory.guest_ids()
    slack.users[MEMBER]["is_restricted"] = True
    pass_time(50)

    assert MEMBER not in await directory.guest_ids()
    await until(lambda: slack.count("users.list") == 2)
    pass_time(20)

    assert MEMBER in await directory.guest_ids()
    assert slack.count("users.list") == 2


async def test_an_answer_is_not_used_after_its_renewal_failed(slack, directory, pass_time):
    await directory.person(ADMIN)
    slack.fail("users.info", "internal_error", times=2)
    pass_time(50)

    with pytest.raises(LookupFailed):  # noqa: PT012
        async with asyncio.timeout(5):
            while await directory.person(ADMIN):  # noqa: ASYNC110
                await asyncio.sleep(0.003)


async def test_someone_in_a_channel_whom_the_list_lacks_must_prove_to_be_ours(slack, directory):
    slack.add_user("U0APP", "App", team_id="E0GRID", is_bot=True)
    slack.members[GENERAL] |= {OUTSIDER, "U0APP", "U0UNKNOWN"}

    present = await directory.member_ids(GENERAL) & await directory.guest_ids()

    assert present == {OUTSIDER, "U0UNKNOWN"}


async def test_with_no_workspace_named_only_the_listed_are_ours(slack, directory):
    slack.omitted = {"team_id"}

    standings = [(await directory.person(user)).role for user in (ADMIN, GUEST, OUTSIDER)]

    assert standings == [Role.ADMIN, Role.GUEST, Role.OUTSIDER]


async def test_an_old_answer_is_not_used_after_a_failed_refresh(slack, directory):
    await directory.person(ADMIN)
    slack.fail("users.info", "internal_error", times=2)

    with pytest.raises(LookupFailed, match="internal_error"):
        await directory.person(ADMIN, fresh=True)
    with pytest.raises(LookupFailed):
        await directory.person(ADMIN)
    assert (await directory.person(ADMIN)).name == "Admin"


async def test_a_guest_among_5000_members_is_found_without_asking_about_each(slack, directory):
    for number in range(5_000):
        slack.add_user(f"U{number}", f"User{number}", is_restricted=number == 4_999)
    slack.add_channel("C0ALL", "all", [f"U{number}" for number in range(5_000)])

    assert await directory.member_ids("C0ALL") & await directory.guest_ids() == {"U4999"}
    assert slack.count("users.info") == 0


async def test_a_guest_who_is_newer_than_the_cached_list_is_still_found(slack, directory):
    await directory.guest_ids()
    slack.add_user("U0NEW", "New", is_restricted=True)
    slack.members[GENERAL].add("U0NEW")

    assert await directory.member_ids(GENERAL) & await directory.guest_ids() == {"U0NEW"}


async def test_only_a_change_that_matters_costs_a_new_list(slack, directory):
    await directory.guest_ids()

    directory.person_changed(slack.users[MEMBER] | {"tz": "Asia/Tokyo"})
    await directory.guest_ids()
    assert slack.count("users.list") == 1

    slack.users[MEMBER]["is_restricted"] = True
    directory.person_changed(slack.users[MEMBER])
    assert MEMBER in await directory.guest_ids()
