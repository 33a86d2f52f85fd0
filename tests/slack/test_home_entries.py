"""Changing entries from App Home."""

from datetime import date

import pytest

from orgmem.domain.entries import Kind, Source, SourceKind
from orgmem.domain.errors import NotStored
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Policy, Scope
from orgmem.slack.home.page import Tab
from tests.slack.at_home import AtHome
from tests.slack.helpers import fake_token, full_size
from tests.standins.slack import ADMIN, GENERAL, GUEST, MEMBER, PRIVATE

PROJECT, TREASURY = Scope.project(GENERAL), Scope.project(PRIVATE)


@pytest.fixture
def member(slack):
    return AtHome(slack, MEMBER)


@pytest.fixture
def admin(slack):
    return AtHome(slack, ADMIN)


async def test_an_added_entry_is_stored_once_its_card_is_confirmed(member, operator, stored):
    await member.arrive()
    await member.click("Add an entry")

    card = await member.submit(
        key="Main Chain", value="Base & <b>", kind="decision", review_on="2999-01-31"
    )
    assert "Visible to everyone in the org" in card.text
    assert await stored() == {}
    await member.press("confirm")

    entry = await operator.read.get("main_chain")
    assert (entry.value, entry.kind) == ("Base & <b>", Kind.DECISION)
    assert entry.review_on == date(2999, 1, 31)
    assert "main_chain" in member.home.text


async def test_a_refusal_lands_on_its_field_and_keeps_what_was_typed(slack, member):
    await member.arrive()
    await member.click("Add an entry")

    assert list((await member.submit(key="?!", value="x")).errors) == ["key"]
    assert "can't be saved" in (await member.submit(key="ci", value=fake_token())).errors["value"]
    assert fake_token() not in str(slack.calls)


@pytest.mark.parametrize("unit", ["😀", " 日本語 &amp;\r\n\t"])
async def test_editing_only_the_kind_leaves_all_of_a_full_value_unharmed(
    member, given, operator, unit
):
    await given(handbook=full_size(unit))
    await member.open("handbook")
    await member.press("Edit")

    await member.submit(kind="decision")
    await member.press("confirm")

    entry = await operator.read.get("handbook")
    assert (entry.value, entry.kind) == (full_size(unit), Kind.DECISION)


async def test_editing_one_box_changes_only_that_part(member, given, stored):
    value = "".join(f"Step {n} of the handbook & more\n" for n in range(300))
    await given(handbook=value)
    await member.open("handbook")
    _, box = (await member.press("Edit")).element("value.2")

    await member.submit(**{"value.2": box["initial_value"].replace("Step 200 ", "Stage 200 ")})
    await member.press("confirm")

    assert await stored() == {"handbook": value.replace("Step 200 ", "Stage 200 ")}


async def test_an_edit_never_overwrites_a_later_change(member, given, stored):
    await given(standup="10:00 UTC")
    await member.open("standup")
    await member.press("Edit")
    await given(standup="11:00 UTC")

    form = await member.submit(value="10:30 UTC")

    assert "changed while you were editing" in form.text
    assert "New value\n11:00 UTC" in form.text
    assert await stored() == {"standup": "11:00 UTC"}
    assert "Old value\n11:00 UTC\nNew value\n10:30 UTC" in (await member.submit()).text


@pytest.mark.parametrize("button", ["Delete", "Pin", "Purge"])
async def test_a_button_never_acts_on_a_later_revision(admin, given, operator, button):
    await given(standup="10:00 UTC")
    await admin.open("standup")
    await given(standup="11:00 UTC")

    await admin.press(*([button, "Purge for good"] if button == "Purge" else [button]))

    assert "Look" in admin.modal.text
    assert (await operator.read.get("standup")).revision == 2


async def test_rename_pin_and_protect(member, given, operator):
    await given(standup="10:00 UTC")
    await member.open("standup")
    await member.press("Rename")
    await member.submit(key="Daily sync")
    await member.press("confirm")
    await member.open("daily_sync")
    await member.press("Pin")
    await member.open("daily_sync")
    await member.press("Protect", "confirm")
    await member.open("daily_sync")

    assert "Waiting for approval" in (await member.press("Unprotect", "confirm")).text
    entry = await operator.read.get("daily_sync")
    assert (entry.pinned, entry.protected, entry.revision) == (True, True, 4)


async def test_links_are_made_shown_both_ways_and_removed_even_from_a_deleted_entry(
    member, given, operator
):
    await given(router="version three", legacy="the first one")
    await member.open("router")
    await member.press("Link")
    await member.submit(relation="supersedes", key="legacy")
    await member.press("confirm")

    assert "Linked from: router" in (await member.open("legacy")).text
    await member.press("Delete", "confirm")
    assert "Supersedes: legacy (deleted)" in (await member.open("router")).text
    await member.press("Unlink", "confirm")
    assert (await operator.read.get("router")).links == ()


async def test_sources_are_shown(member, operator):
    sources = (
        Source(kind=SourceKind.URL, reference="https://example.com/fees"),
        Source(kind=SourceKind.FILE, reference="<!here>.pdf"),
    )
    await operator.write.apply([Save("fee", "0.3%", sources=sources)], ORG)

    shown = (await member.open("fee")).text

    assert "Source: https://example.com/fees" in shown
    assert "Source: <!here>.pdf" in shown


async def test_a_deleted_entry_is_found_and_restored(member, given, stored):
    await given(standup="10:00 UTC")
    await member.open("standup")
    await member.press("Delete", "confirm")
    assert await stored() == {}

    assert (
        "Deleted standup\nOpen\n10:00 UTC\nby Member" in (await member.arrive(tab=Tab.DELETED)).text
    )
    await member.click("Open")
    await member.press("Restore", "confirm")

    assert await stored() == {"standup": "10:00 UTC"}
    assert "No deleted entries" in member.home.text


async def test_history_finds_a_difference_deep_in_a_value_and_pages_back(member, given, stored):
    def handbook(quorum):
        return "Read this first. " * 300 + f"The quorum is {quorum} signers. " + "終わり。" * 300

    for quorum in range(1, 8):
        await given(handbook=handbook(quorum))
    await member.open("handbook")

    lines = (await member.press("History")).text.splitlines()
    assert any(each.startswith("- …") and "quorum is 6" in each for each in lines)
    assert any(each.startswith("+ …") and "quorum is 7" in each for each in lines)
    await member.press("Older", "Restore", "confirm")
    assert await stored() == {"handbook": handbook(2)}


async def test_a_personal_entry_is_promoted_after_a_preview(member, given, stored):
    await given(Scope.personal(MEMBER), fee="0.3%")
    await member.open("fee", Scope.personal(MEMBER))

    card = await member.press("Promote to org memory")
    assert "0.3%" in card.text
    assert await stored() == {}
    await member.press("confirm")

    assert await stored() == await stored(Scope.personal(MEMBER)) == {"fee": "0.3%"}


async def test_promote_is_offered_by_the_orgs_policy_and_not_the_projects(member, given, operator):
    await given(PROJECT, fee="0.3%")
    await operator.admin.set_policy(Policy.ADMINS, PROJECT)
    await member.open("fee", PROJECT)
    assert member.labels == ["Promote to org memory", "History"]
    assert "to org memory?" in (await member.press("Promote to org memory")).text

    await operator.admin.set_policy(Policy.OPEN, PROJECT)
    await operator.admin.set_policy(Policy.ADMINS)
    await member.open("fee", PROJECT)
    assert "Edit" in member.labels
    assert "Promote to org memory" not in member.labels


async def test_a_project_overrides_the_orgs_value_by_a_confirmed_change(member, given):
    await given(chain="Ethereum")
    await given(PROJECT, chain="Base")

    assert "Answers show both.\nEthereum" in (await member.open("chain", PROJECT)).text
    await member.press("Override the org's value", "confirm")

    assert "This one wins here" in (await member.open("chain", PROJECT)).text


async def test_an_isolated_project_offers_no_way_out(member, given, operator):
    await given(TREASURY, signer="the ledger")
    await operator.admin.set_isolation(TREASURY, True)

    await member.open("signer", TREASURY)
    assert "Promote to org memory" not in member.labels
    await member.click("Add an entry")
    await member.submit(key="deal", value="closes in March")
    assert member.labels == ["Save for this channel", "Edit", "Cancel"]


async def test_a_member_who_may_only_read_is_offered_no_change(member, given, operator):
    await given(standup="10:00 UTC")
    await operator.admin.set_policy(Policy.ADMINS)

    await member.open("standup")

    assert member.labels == ["History"]
    assert "home_add" not in member.home.action_ids


async def test_purge_asks_first_and_says_what_may_remain(own_home, admin, member, given, operator):
    await given(leak="first draft")
    await given(leak="second draft")
    await member.open("leak")
    assert "Purge" not in member.labels
    await admin.open("leak")

    assert "cannot be undone" in (await admin.press("Purge")).text
    assert len(await operator.history.of("leak")) == 2
    receipt = await admin.press("Purge for good")

    assert "Purged 2 revisions" in receipt.text
    assert "Slack messages" in receipt.text
    assert "leak" not in str([receipt.payload, admin.home.payload])
    assert "Purged an entry \nby Admin" in (await admin.click("home_go:audit")).text
    with pytest.raises(NotStored):
        await operator.history.of("leak")


async def test_an_edit_keeps_the_indent_the_last_newline_and_the_line_ends(member, given, operator):
    await given(query="  SELECT 1\r\n  FROM a\r\n")
    await member.open("query")
    await member.press("Edit")

    await member.submit(value="SELECT 2\n  FROM a\nLIMIT 1", note="for Dune", reason="faster")
    await member.press("confirm")

    entry = await operator.read.get("query")
    assert entry.value == "  SELECT 2\r\n  FROM a\r\nLIMIT 1\r\n"
    assert (entry.note, entry.reason) == ("for Dune", "faster")
    assert "Note: for Dune" in member.home.text


async def test_editing_a_card_in_a_modal_leaves_no_old_card_under_it(slack, member):
    await member.arrive()
    await member.click("Add an entry")
    await member.submit(key="standup", value="10:00")
    await member.press("Edit")

    card = await member.submit(value0="11:00")

    assert slack.modals[MEMBER] == [card]
    assert "11:00" in card.text


async def test_an_entry_is_handed_over_to_someone_who_can_see_it(member, given, operator):
    await given(standup="10:00 UTC")
    await member.open("standup")
    await member.press("Hand over")

    assert "cannot see" in (await member.submit(owner=GUEST)).errors["owner"]
    assert "to Admin" in (await member.submit(owner=ADMIN)).text
    await member.press("confirm")

    assert (await operator.read.get("standup")).owned_by.id == ADMIN
