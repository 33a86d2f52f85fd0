"""The Settings tab of App Home."""

import pytest

from orgmem.domain.scopes import ORG, Policy, Scope
from orgmem.slack.home.page import Tab
from tests.slack.at_home import AtHome
from tests.standins.slack import ADMIN, COLLEAGUE, GENERAL, GUEST, MEMBER, PRIVATE

PROJECT, TREASURY = Scope.project(GENERAL), Scope.project(PRIVATE)


@pytest.fixture
def member(slack):
    return AtHome(slack, MEMBER)


@pytest.fixture
def admin(slack):
    return AtHome(slack, ADMIN)


@pytest.fixture
def settings_of(operator):
    async def read(scope=ORG):
        return (await operator.admin.permissions(scope)).settings

    return read


async def test_an_admin_sets_the_orgs_settings_and_each_is_audited(admin, member, settings_of):
    await admin.arrive(tab=Tab.SETTINGS)

    await admin.click("home_setting:policy", "Review")
    await admin.click("home_setting:personal_memory")
    await admin.click("home_setting:memory_admins:on", COLLEAGUE)
    home = await admin.click("home_setting:trusted_guests:on", GUEST)

    now = await settings_of()
    assert (now.policy, now.personal_memory) == (Policy.REVIEW, False)
    assert (now.memory_admins, now.trusted_guests) == ({COLLEAGUE}, {GUEST})
    assert "Personal memory: off" in home.text
    assert "Personal memory" not in (await member.arrive()).text
    await admin.click("home_setting:memory_admins:off", "Colleague")
    await admin.click("home_setting:trusted_guests:off", "Guest")
    now = await settings_of()
    assert now.memory_admins == now.trusted_guests == set()
    assert "Set policy: review \nby Admin" in (await admin.click("home_go:audit")).text


async def test_only_what_a_role_allows_is_offered(member, operator):
    assert "home_go:settings" not in (await member.arrive()).action_ids
    as_creator = (await member.arrive(TREASURY, Tab.SETTINGS)).action_ids
    await operator.admin.set_memory_admin(MEMBER, True)
    as_memory_admin = (await member.arrive(tab=Tab.SETTINGS)).action_ids

    assert [each for each in as_creator if "home_setting" in each] == ["home_setting:isolated"]
    assert "home_setting:policy" in as_memory_admin
    assert "home_setting:memory_admins:on" not in as_memory_admin


async def test_a_click_after_a_demotion_is_refused_and_the_page_follows(slack, admin, settings_of):
    await admin.arrive(tab=Tab.SETTINGS)
    slack.users[ADMIN]["is_admin"] = False

    home = await admin.click("home_setting:policy", "Admins")

    assert "Only an admin" in admin.modal.text
    assert (await settings_of()).policy is Policy.OPEN
    assert "home_setting:policy" not in home.action_ids


async def test_an_old_page_switches_only_the_one_thing(admin, operator, settings_of):
    await admin.arrive(PROJECT, Tab.SETTINGS)
    await admin.click("home_setting:isolated")
    await operator.admin.set_isolation(PROJECT, True, model_allowed=False)

    home = await admin.click("home_setting:tools")

    now = await settings_of(PROJECT)
    assert (now.isolated, now.model_allowed, now.tools_allowed) == (True, False, True)
    assert "Model: off" in home.text


async def test_standing_approvals_are_shown_to_everyone_they_apply_to(admin, member, given):
    await given(PROJECT, lunch="noon")
    await admin.arrive(PROJECT, Tab.SETTINGS)
    await admin.click("home_setting:auto_save")
    await admin.arrive(tab=Tab.SETTINGS)
    await admin.click("home_setting:write_mode", "For 30 minutes")

    assert "Admin's agent writes without cards" in (await member.arrive()).text
    assert "auto-save is on, by Admin" in (await member.open("lunch", PROJECT)).text
    assert "auto-save is on, by Admin" in member.home.text
    await admin.click("End now")
    assert "Standing approval" not in (await member.arrive()).text


async def test_a_formerly_private_channel_opens_when_one_of_its_people_says_so(
    slack, member, given
):
    await given(TREASURY, signer="the ledger")
    await member.arrive(TREASURY)
    slack.channels[PRIVATE]["is_private"] = False
    await slack.emit({"type": "channel_rename", "channel": {"id": PRIVATE}})
    colleague = AtHome(slack, COLLEAGUE)
    assert "ledger" not in (await colleague.arrive(TREASURY)).text

    await member.arrive(TREASURY, Tab.SETTINGS)
    await member.click("Open entries")

    assert "ledger" in (await colleague.arrive(TREASURY)).text


async def test_an_admin_says_what_may_be_cited_and_forms_then_ask_for_evidence(admin, settings_of):
    await admin.arrive(tab=Tab.SETTINGS)

    await admin.click("home_setting:citable:on", "github:Acme/ops")
    assert (await settings_of()).citable == {"github:acme/ops"}
    await admin.click("Entries")
    await admin.click("Add an entry")
    assert "evidence" in admin.modal.action_ids
    await admin.click("Settings")
    await admin.click("home_setting:citable:off", "github:acme/ops")

    assert (await settings_of()).citable == set()
