import asyncio
import copy
import time
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from orgmem.domain.errors import LookupFailed
from orgmem.domain.people import Role
from orgmem.memory.org import Org
from orgmem.settings import Settings
from orgmem.slack.client import open_client
from orgmem.slack.directory import SlackDirectory
from tests.slack.helpers import fake_token
from tests.standins.slack import (
    ADMIN,
    COLLEAGUE,
    DEACTIVATED,
    GENERAL,
    GUEST,
    MEMBER,
    OTHER_BOT,
    OUTSIDER,
    OWNER,
    PRIVATE,
    SHARED,
    TEAM,
)
from tests.standins.slack.delivery import until

CROWDED = "C0ALL"


@pytest.fixture
def slack(bare_slack):
    return bare_slack


@pytest.fixture
async def open_directory(slack):
    """Each one is another process's. With `listed`, it has read the roster and keeps it up."""
    async with AsyncExitStack() as stack:

        async def open_one(*, listed=False, **options):
            settings = Settings(**slack.env())
            client = await stack.enter_async_context(open_client(settings))
            org = await stack.enter_async_context(Org(settings))
            directory = SlackDirectory(client, await client.workspace(), org, **options)
            if listed:
                stack.callback(asyncio.create_task(directory.keep_current()).cancel)
                await eventually(lambda: is_listed(directory))
            return directory

        yield open_one


@pytest.fixture
async def directory(open_directory):
    return await open_directory()


@pytest.fixture
def hurry(monkeypatch):
    monkeypatch.setattr("orgmem.slack.directory.POLL_SECONDS", 0.01)
    monkeypatch.setattr("orgmem.slack.roster.REST_SECONDS", 0)
    monkeypatch.setattr("orgmem.slack.roster._PAGE_SECONDS", 0)


async def is_listed(directory):
    return (await directory.roster()).is_complete


async def eventually(condition):
    async with asyncio.timeout(20):
        while not await condition():  # noqa: ASYNC110
            await asyncio.sleep(0.003)


def add_crowd(slack, size):
    crowd = [f"U{number}" for number in range(size)]
    for user in crowd:
        slack.add_user(user, f"User{user}")
    slack.add_channel(CROWDED, "all", crowd)
    return crowd


def changed(slack, user, **fields):
    slack.users[user] |= fields
    return {"type": "user_change", "user": dict(slack.users[user])}


@pytest.fixture
def pass_time(monkeypatch):
    """Ages the look-ups, and leaves the event loop's clock alone."""
    jumps = []
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(jumps))
    monkeypatch.setattr("orgmem.slack.lookups.time", clock)
    return jumps.append


async def test_each_kind_of_person_has_their_role(slack, directory):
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
    directory = await open_directory(trusted_seconds=0)
    await directory.person(MEMBER)
    slack.users[MEMBER]["deleted"] = True

    assert (await directory.person(MEMBER)).role is Role.DEACTIVATED


async def test_an_answer_in_use_is_renewed_while_nobody_waits(slack, directory, pass_time):
    await directory.member_ids(GENERAL)
    slack.members[GENERAL].add(GUEST)
    pass_time(50)

    assert GUEST not in await directory.member_ids(GENERAL)
    await until(lambda: slack.count("conversations.members") == 2)
    pass_time(20)

    assert GUEST in await directory.member_ids(GENERAL)
    assert slack.count("conversations.members") == 2


async def test_an_answer_is_not_used_after_its_renewal_failed(slack, directory, pass_time):
    await directory.person(ADMIN)
    slack.fail("users.info", "internal_error", times=2)
    pass_time(50)

    with pytest.raises(LookupFailed):  # noqa: PT012
        async with asyncio.timeout(5):
            while await directory.person(ADMIN):  # noqa: ASYNC110
                await asyncio.sleep(0.003)


async def test_an_old_answer_is_not_used_after_a_failed_refresh(slack, directory):
    await directory.person(ADMIN)
    slack.fail("users.info", "internal_error", times=2)

    with pytest.raises(LookupFailed, match="internal_error"):
        await directory.person(ADMIN, fresh=True)
    with pytest.raises(LookupFailed):
        await directory.person(ADMIN)
    assert (await directory.person(ADMIN)).name == "Admin"


async def test_with_no_workspace_named_only_the_listed_are_ours(slack, open_directory):
    slack.omitted = {"user.team_id", "members.team_id"}
    directory = await open_directory(listed=True)

    roles = [(await directory.person(user)).role for user in (ADMIN, GUEST, OUTSIDER)]

    assert roles == [Role.ADMIN, Role.GUEST, Role.OUTSIDER]


@pytest.mark.parametrize(
    ("flags", "grid", "role"),
    [
        ({"is_admin": True}, {"teams": [TEAM]}, Role.ADMIN),
        ({"is_admin": True}, {"teams": ["T0SIBLING"]}, Role.MEMBER),
        ({}, {"is_admin": True}, Role.ADMIN),
        ({"is_restricted": True}, {"teams": [TEAM]}, Role.GUEST),
        ({"is_admin": True}, {"teams": [TEAM], "enterprise_id": "E0ELSE"}, Role.OUTSIDER),
    ],
)
async def test_roles_on_grid(slack, open_directory, flags, grid, role):
    slack.enterprise_id = "E0ACME"
    grid = {"enterprise_id": "E0ACME", **grid}
    slack.add_user("W0GRID", "Grid", team_id="E0ACME", enterprise_user=grid, **flags)

    assert (await (await open_directory()).person("W0GRID")).role is role


async def test_names_pass_the_guard(slack, open_directory):
    secret = fake_token()
    slack.channels[GENERAL]["name"] = f"leak-{secret}"
    slack.add_user("U0LEAK", secret)
    directory = await open_directory(listed=True)

    assert secret not in str(await directory.roster())
    assert secret not in (await directory.channel(GENERAL)).name
    assert secret not in (await directory.person("U0LEAK")).name


async def test_a_small_channel_needs_no_roster(slack, directory):
    slack.add_user("U0APP", "App", team_id="E0GRID", is_bot=True)
    slack.members[GENERAL] |= {GUEST, OUTSIDER, "U0APP", "U0UNKNOWN"}

    assert await directory.guests_in(GENERAL) == {GUEST, OUTSIDER, "U0UNKNOWN"}
    assert slack.count("users.list") == 0


async def test_a_large_channel_is_unknown_until_the_roster_is_read(slack, directory):
    add_crowd(slack, 100)

    with pytest.raises(LookupFailed):
        await directory.guests_in(CROWDED)
    assert slack.count("users.info") == 0


async def test_in_a_large_channel_only_those_whom_the_roster_lacks_are_asked_about(
    slack, open_directory
):
    slack.users[add_crowd(slack, 2_100)[-1]]["is_restricted"] = True
    directory = await open_directory(listed=True)
    slack.add_user("U0NEW", "New", is_restricted=True)
    slack.members[CROWDED].add("U0NEW")

    assert await directory.guests_in(CROWDED) == {"U2099", "U0NEW"}
    assert (slack.count("users.info"), slack.count("users.list")) == (1, 3)


async def test_a_huge_channel_is_listed_again_seldom_or_when_someone_joins(
    slack, open_directory, pass_time
):
    slack.add_channel(CROWDED, "all", [f"U{number}" for number in range(10_000)])
    directory = await open_directory()
    await directory.member_ids(CROWDED)
    calls = slack.count("conversations.members")
    pass_time(70)

    await directory.member_ids(CROWDED)
    assert slack.count("conversations.members") == calls

    slack.members[CROWDED].add(GUEST)
    await directory.hear({"type": "member_joined_channel", "user": GUEST, "channel": CROWDED})
    assert GUEST in await directory.member_ids(CROWDED)


async def test_processes_share_one_roster_and_what_either_hears(slack, open_directory):
    add_crowd(slack, 1_100)
    first, second = await open_directory(listed=True), await open_directory(listed=True)
    assert not await second.guests_in(CROWDED) | await second.guests_in(GENERAL)

    await first.hear(changed(slack, "U7", is_restricted=True))
    await first.hear(changed(slack, COLLEAGUE, is_restricted=True))
    slack.members[CROWDED].add(GUEST)
    await first.hear({"type": "member_joined_channel", "user": GUEST, "channel": CROWDED})

    assert await second.guests_in(CROWDED) == {"U7", GUEST}
    assert await second.guests_in(GENERAL) == {COLLEAGUE}
    assert slack.count("users.list") == 2


async def test_an_event_that_comes_late_does_not_undo_a_newer_one(slack, open_directory):
    add_crowd(slack, 100)
    directory = await open_directory(listed=True)
    older = changed(slack, "U7", updated=1)

    await directory.hear(changed(slack, "U7", is_restricted=True, updated=2))
    await directory.hear(older)

    assert await directory.guests_in(CROWDED) == {"U7"}


async def test_a_page_that_was_on_its_way_does_not_undo_an_event(slack, open_directory):
    add_crowd(slack, 100)
    listener, page = await open_directory(), copy.deepcopy(slack.api_users_list(limit=999))
    slack.api_users_list, slack.delays["users.list"] = lambda **_: page, 0.2
    opening = asyncio.create_task(open_directory(listed=True))
    await until(lambda: slack.count("users.list"))

    await listener.hear(changed(slack, "U7", is_restricted=True))

    assert await (await opening).guests_in(CROWDED) == {"U7"}


async def test_the_next_reading_finds_what_no_event_told(slack, open_directory, hurry):
    directory = await open_directory(listed=True)
    slack.users[MEMBER]["is_admin"] = True
    del slack.users[OWNER]

    async def is_noticed():
        return {admin.id for admin in (await directory.roster()).admins} == {ADMIN, MEMBER}

    await eventually(is_noticed)


async def test_the_roster_is_not_trusted_after_a_failed_reading(slack, open_directory, hurry):
    add_crowd(slack, 100)
    directory = await open_directory(listed=True)
    slack.fail("users.list", "internal_error", times=10_000)
    calls = slack.count("users.list")
    await until(lambda: slack.count("users.list") > calls + 1)

    with pytest.raises(LookupFailed):
        await directory.guests_in(CROWDED)


async def test_many_channels_stay_within_the_rate_limit(slack, directory):
    slack.has_rate_limits = True
    for number in range(120):
        slack.add_channel(f"C{number}", f"team-{number}", [MEMBER])

    names = [(await directory.channel(f"C{number}")).name for number in range(120)]

    assert names == [f"team-{number}" for number in range(120)]
    assert slack.rate_limited == []
