"""What App Home shows, to whom, and that Slack would accept it at any size."""

import json
from datetime import date

import pytest

from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG, Policy, Scope
from orgmem.memory.console import announce_address
from orgmem.slack.home.page import Tab
from tests.slack.at_home import AtHome
from tests.slack.helpers import WALLET, agent_of, fake_token, full_size
from tests.standins.openai_server import say
from tests.standins.slack import (
    ADMIN,
    BOT,
    COLLEAGUE,
    GENERAL,
    GUEST,
    MEMBER,
    OUTSIDER,
    OWNER,
    PRIVATE,
)

TREASURY = Scope.project(PRIVATE)


@pytest.fixture
def member(slack):
    return AtHome(slack, MEMBER)


@pytest.fixture
def admin(slack):
    return AtHome(slack, ADMIN)


@pytest.fixture
def roomy(monkeypatch):
    monkeypatch.setenv("ORGMEM_MAX_ENTRIES", "5000")


async def test_an_empty_memory_welcomes_and_every_tab_is_valid(admin):
    home = await admin.arrive()

    assert "Welcome" in home.text
    assert "0 of 50" in home.text
    for scope in (ORG, TREASURY, Scope.personal(ADMIN)):
        await admin.arrive(scope)
        for tab in Tab:
            if f"home_go:{tab}" in home.action_ids:
                await admin.click(f"home_go:{tab}")
                assert f"tab={tab}" in home.payload["private_metadata"]
                assert "cannot be shown" not in home.text


async def test_opening_the_conversation_publishes_nothing(slack):
    assert await slack.open_home(MEMBER, tab="messages") is None


@pytest.mark.parametrize("user", [GUEST, OUTSIDER])
async def test_guests_and_outsiders_get_a_plain_page(slack, given, user):
    await given(standup="10:00 UTC")

    home = await slack.open_home(user)

    assert "only for full members" in home.text
    assert "standup" not in str(home.payload)
    assert home.action_ids == []


async def test_every_view_is_valid_at_fifty_full_entries(admin, bot, operator):
    keys = [f"{n:02}" + "𠮷" * 62 for n in range(50)]
    units = ["😀", "&", "日本語", "<!channel> 😀 & 日本語\n"]
    for turn in (0, 1):
        saves = [Save(key, full_size(units[(n + turn) % 4])) for n, key in enumerate(keys)]
        await operator.write.apply(saves, ORG)
    agent = await agent_of(bot, ADMIN)
    for unit in units:
        await agent.write.propose([Save(key, "+" + full_size(unit)[1:]) for key in keys[:12]], ORG)

    listed = (await admin.arrive()).text
    while "home_go:Next" in admin.home.action_ids:
        listed += (await admin.click("Next")).text
    assert "50 of 50" in listed
    assert all(key in listed for key in keys)
    for tab in Tab:
        assert "cannot be shown" not in (await admin.click(f"home_go:{tab}")).text
    for n, key in [(0, keys[0]), (2, keys[2])]:  # between their two revisions, every kind of text
        assert full_size(units[(n + 1) % 4]) in (await admin.open(key)).text
        for way in ("Edit", "Rename", "Link", "Delete", "Purge", "History"):
            await admin.click(f"open_entry:{key}")
            assert key in (await admin.press(way)).text
        assert full_size(units[n]) in (await admin.press("Show in full")).text


async def test_five_thousand_entries_are_paged_and_searched(roomy, member, operator):
    await operator.write.apply([Save(f"pool_{n:04}", f"fee tier {n}") for n in range(5000)], ORG)

    home = await member.arrive()
    assert "5,000 of 5,000" in home.text
    assert "Page 1 of 500" in home.text
    await member.click("home_search", "pool_4321")
    await member.click("open_entry:pool_4321")
    await member.press("Link")
    assert "related to pool_0007" in (await member.submit(key="Pool 0007")).text


async def test_two_hundred_projects_cost_few_look_ups_and_each_can_be_reached(slack, member, given):
    for n in range(200):
        slack.add_channel(f"C9{n:03}", f"{n:03}" + "日" * 77, [MEMBER])
        await given(Scope.project(f"C9{n:03}"), topic=f"number {n}")

    await member.arrive()

    assert slack.count("conversations.info") < 50  # what Slack allows in a minute
    assert "number 199" in (await member.click("home_channel", "C9199")).text


async def test_search_survives_a_change_and_can_be_cleared(member, given):
    await given(standup="10:00 UTC", main_chain="Arbitrum")
    await member.arrive()

    home = await member.click("home_search", "arbitrun")
    await member.click("open_entry:main_chain")
    await member.press("Pin")

    assert "pinned" in home.text
    assert "standup" not in home.text
    assert "Nothing in org memory matches" in (await member.click("home_search", "a :: b&c")).text
    assert "standup" in (await member.click("Clear search")).text


async def test_a_secret_typed_into_search_is_not_repeated(slack, member, given):
    await given(standup="10:00 UTC")
    await member.arrive()

    home = await member.click("home_search", fake_token())

    assert "blanked out" in home.text
    assert fake_token() not in str(slack.calls)


async def test_the_scope_switch_keeps_memories_apart(member, given):
    await given(standup="10:00 UTC")
    await given(Scope.personal(MEMBER), editor="vim")
    await given(TREASURY, signer="the ledger")

    personal = (await member.arrive(Scope.personal(MEMBER))).text
    project = (await member.click("home_scope", TREASURY)).text

    assert ("editor" in personal, "standup" in personal, "signer" in personal) == (1, 0, 0)
    assert ("editor" in project, "standup" in project, "signer" in project) == (0, 0, 1)
    assert "only to the people in #treasury" in project


async def test_a_private_channel_is_closed_to_an_admin_outside_it(slack, given):
    await given(TREASURY, signer="the ledger")

    home = await AtHome(slack, OWNER).arrive(TREASURY)

    assert "no such project" in home.text
    assert "Org memory" in home.text
    assert not any(word in str(home.payload) for word in ("signer", "ledger", "treasury"))


async def test_a_private_channel_without_the_bot_says_what_to_do(slack, member):
    slack.members[PRIVATE].remove(BOT)

    assert "Invite me to it first" in (await member.arrive(TREASURY)).text


async def test_an_old_page_is_useless_after_leaving_the_channel(slack, member, given):
    await given(TREASURY, signer="the ledger")
    await member.arrive(TREASURY)
    slack.members[PRIVATE].remove(MEMBER)
    await slack.emit({"type": "member_left_channel", "user": MEMBER, "channel": PRIVATE})

    await member.click("open_entry:signer")

    assert "no such project" in member.modal.text
    assert "ledger" not in (await member.click("home_go:audit")).text


async def test_an_agents_card_waits_on_the_front_page_and_works(bot, member, stored):
    await (await agent_of(bot, MEMBER)).write.propose([Save("standup", "10:00 UTC")], ORG)

    home = await member.arrive()
    assert "Proposed by Member's agent" in home.text
    assert "Pending (1)" in home.text
    await member.click("confirm")

    assert await stored() == {"standup": "10:00 UTC"}
    assert "Saved to org memory" in member.modal.text
    assert "confirm" not in home.action_ids
    assert "1 of 50" in home.text


async def test_an_approver_settles_in_home_and_the_proposer_can_only_withdraw(
    slack, member, admin, operator, stored
):
    await operator.admin.set_policy(Policy.REVIEW)
    await member.arrive()
    await member.click("Add an entry")
    await member.submit(key="standup", value="10:00 UTC")
    await member.press("confirm")

    waiting = await member.arrive(tab=Tab.PENDING)
    assert "Withdraw" in waiting.text
    assert "confirm" not in waiting.action_ids
    assert "standup" not in (await AtHome(slack, COLLEAGUE).arrive(tab=Tab.PENDING)).text
    assert "Member asks for approval" in (await admin.arrive()).text
    await admin.click("Approve")
    assert await stored() == {"standup": "10:00 UTC"}


async def test_the_audit_log_pages_and_filters_by_person(member, given):
    await given(**{f"fact_{n:02}": f"number {n}" for n in range(25)})
    await member.open("fact_00")
    await member.press("Pin")

    assert "fact_01" not in (await member.arrive(tab=Tab.AUDIT)).text
    assert "fact_01" in (await member.click("Older")).text
    filtered = (await member.click("home_audit:person", MEMBER)).text
    assert "Pinned fact_00" in filtered
    assert "Saved" not in filtered


async def test_the_review_leads_to_still_true(member, operator):
    await operator.write.apply([Save("standup", "10:00 UTC", review_on=date(2020, 1, 1))], ORG)

    home = await member.arrive(tab=Tab.REVIEW)
    assert "standup was due for review" in home.text
    assert "Not checked" not in home.text
    await member.click("Still true")

    assert "Nothing stands out" in home.text


async def test_export_sends_the_scope_on_screen_by_dm(slack, member, given):
    await given(standup="10:00 UTC")
    await given(Scope.project(GENERAL), lunch="noon")
    await member.arrive(Scope.project(GENERAL))

    await member.click("home_export", "JSON")

    (sent,) = [message.file for message in slack.seen_by(MEMBER) if message.file]
    exported = str(json.loads(sent["content"]))
    assert ("noon" in exported, "standup" in exported) == (True, False)


async def test_a_page_that_has_emptied_falls_back_to_the_last(member, given, operator):
    await given(**{f"fact_{n:02}": f"number {n}" for n in range(11)})
    await member.arrive()
    await operator.write.apply([Delete("fact_10")], ORG)

    assert "fact_00" in (await member.click("Next")).text


async def test_an_unreachable_memory_does_not_look_empty(
    bare_slack, start_bot, monkeypatch, tmp_path
):
    monkeypatch.setenv("ORGMEM_REDIS_URL", f"unix://{tmp_path}/gone.sock")
    async with start_bot():
        home = await bare_slack.open_home(MEMBER)

    assert "cannot be shown right now" in home.text
    assert "Welcome" not in home.text
    assert "Try again" in home.text


async def test_a_modal_opens_at_once_while_storage_is_slow(own_home, slack, member, bot, given):
    await given(standup="10:00 UTC")
    await member.arrive()
    await bot.org.resources.store.connection.call("CLIENT", "PAUSE", 1300)

    await member.click("open_entry:standup")

    (opened,) = [arguments["view"] for method, arguments in slack.calls if method == "views.open"]
    assert "Loading" in str(opened)
    assert "10:00 UTC" in member.modal.text


def files_sent(slack):
    return [message.file["content"].decode() for message in slack.seen_by(MEMBER) if message.file]


async def test_the_audit_log_filters_by_a_former_key_and_a_period_and_downloads(
    slack, member, given, operator
):
    await given(vpn="old.example", lunch="noon")
    await operator.write.apply([Save("vpn", "new.example", reason="the lease ended")], ORG)
    await operator.write.apply([Save("vpn", rename_to="vpn_host")], ORG)
    await member.arrive(tab=Tab.AUDIT)

    home = await member.click("home_audit:key", "vpn")
    assert "Old value\nold.example\nNew value\nnew.example\nReason: the lease ended" in home.text
    assert "lunch" not in home.text
    assert "renamed from vpn" in (await slack.click(MEMBER, home, "Open")).text
    await member.click("Download as CSV")
    (sent,) = files_sent(slack)
    assert "old.example" in sent
    assert "lunch" not in sent
    assert "No changes are recorded" in (await member.click("home_audit:period", "Q1 2020")).text
    assert "not a date" in (await member.click("home_audit:period", "some time")).text
    assert "lunch" in (await member.click("Clear filters")).text


async def test_memory_is_exported_as_it_stood_on_a_date(slack, member, given):
    await given(standup="10:00 UTC")
    await member.arrive(tab=Tab.AUDIT)

    await member.click("home_export_as_of", "2020-01-01")
    await member.click("home_export_as_of", "2999-01-01")

    assert ["standup" in sent for sent in files_sent(slack)] == [False, True]


async def test_a_duplicate_shows_both_entries_and_both_can_be_kept(member, given):
    await given(standup="Daily standup is at 10:00 UTC", daily_sync="Daily standup is at 10:00 UTC")

    home = await member.arrive(tab=Tab.REVIEW)
    assert {"open_entry:standup", "open_entry:daily_sync"} <= set(home.action_ids)

    assert "Nothing stands out" in (await member.click("Keep both")).text


async def test_without_a_model_no_assessment_is_offered(member, given):
    await given(standup="10:00 UTC")

    assert "Assess" not in (await member.arrive(tab=Tab.REVIEW)).text


async def test_with_a_model_memory_is_assessed(model, member, given):
    await given(standup="10:00 UTC")
    model.script(say('{"findings": []}'))
    await member.arrive(tab=Tab.REVIEW)

    await member.click("Assess")

    assert "Assessed 20" in member.modal.text


async def test_an_address_pasted_into_search_gets_a_verdict(member, given):
    await given(treasury=WALLET)
    await member.arrive()

    assert "This address is in memory: treasury" in (await member.click("home_search", WALLET)).text
    near_miss = await member.click("home_search", WALLET.lower().replace("6053", "6063"))
    assert "not ours, but looks like one" in near_miss.text


async def test_the_console_button_gives_a_private_link_or_says_why_not(bot, member):
    await member.arrive()
    await member.click("Open the console")
    assert "not running" in member.modal.text
    await announce_address(bot.org.resources, "https://memory.example.com")

    await member.click("Open the console")

    assert "https://memory.example.com/console/sign-in?code=" in str(member.modal.blocks)
    assert "code=" not in str(member.home.blocks)


async def test_the_audit_filter_suggests_a_key_that_holds_what_was_typed(member, given):
    await given(treasury_wallet="the Safe")

    await member.arrive(tab=Tab.AUDIT)
    home = await member.click("home_audit:key", "treasury")

    assert "Did you mean treasury_wallet?" in home.text
