import asyncio
from dataclasses import replace

import pytest

from orgmem.domain.cards import AskedAgain, Cancelled, Receipt, Unchanged, WarningKind
from orgmem.domain.entries import Relation
from orgmem.domain.errors import (
    BriefFull,
    Forbidden,
    InvalidInput,
    MemoryFull,
    NotStored,
    ProposalGone,
    RevisionConflict,
)
from orgmem.domain.planning import request_behind
from orgmem.domain.requests import Delete, LinkTo, Save
from orgmem.domain.scopes import ORG, Scope
from tests.workspace import ADMIN, COLLEAGUE, MEMBER, OTHER_WALLET, PRIVATE, WALLET, offer, save


@pytest.fixture
async def member(org):
    return await org.member(MEMBER)


@pytest.fixture
async def colleague(org):
    return await org.member(COLLEAGUE)


async def values(session, scope=ORG):
    return {entry.key: entry.value for entry in (await session.read.view(scope)).entries}


async def test_nothing_is_stored_until_a_person_confirms(member):
    proposal_id = await offer(member, "treasury wallet", WALLET)
    assert await values(member) == {}

    receipt = await member.proposals.confirm(proposal_id)

    assert await values(member) == {"treasury_wallet": WALLET}
    assert (receipt.stamp.who, receipt.where.readers) == ("Member", "everyone in the org")
    assert await member.proposals.pending() == []


async def test_many_clicks_at_once_apply_once_and_get_one_receipt(member):
    proposal_id = await offer(member, "chain", "Base")

    receipts = await asyncio.gather(*(member.proposals.confirm(proposal_id) for _ in range(8)))

    assert all(receipt == receipts[0] for receipt in receipts)
    assert len((await member.history.audit()).lines) == 1


async def test_confirm_and_cancel_at_once_agree_on_one_ending(member):
    proposal_id = await offer(member, "chain", "Base")

    first, second = await asyncio.gather(
        member.proposals.cancel(proposal_id), member.proposals.confirm(proposal_id)
    )

    assert type(first) is type(second)
    assert sorted([first.too_late, second.too_late]) == [False, True]
    assert bool(await values(member)) == isinstance(first, Receipt)


async def test_a_cancelled_proposal_stays_cancelled(member):
    proposal_id = await offer(member, "chain", "Base")
    await member.proposals.cancel(proposal_id)

    assert isinstance(await member.proposals.confirm(proposal_id), Cancelled)


async def test_an_unknown_proposal_is_said_to_be_gone(member):
    with pytest.raises(ProposalGone):
        await member.proposals.confirm("0123456789abcdef")


async def test_only_the_proposer_or_an_admin_settles_a_card(org, member, colleague):
    proposal_id = await offer(member, "chain", "Base")

    for settle in (
        colleague.proposals.confirm,
        colleague.proposals.cancel,
        colleague.proposals.get,
    ):
        with pytest.raises(Forbidden, match="Only Member or an admin"):
            await settle(proposal_id)
    receipt = await (await org.member(ADMIN)).proposals.confirm(proposal_id)

    assert receipt.stamp.who == "Member, confirmed by Admin"


async def test_a_stale_card_shows_the_newer_value_and_asks_again(member, colleague):
    proposal_id = await offer(member, "treasury_wallet", WALLET)
    await save(colleague, "treasury_wallet", OTHER_WALLET, pinned=True)

    outcome = await member.proposals.confirm(proposal_id)

    [change] = outcome.card.proposal.changes
    assert (change.current.value, change.after.value) == (OTHER_WALLET, WALLET)
    assert change.after.pinned
    assert await member.proposals.confirm(proposal_id) == outcome  # a double click is no new yes
    assert await values(member) == {"treasury_wallet": OTHER_WALLET}
    await member.proposals.confirm(outcome.card.proposal.id)
    assert await values(member) == {"treasury_wallet": WALLET}


async def test_a_stale_pin_does_not_bring_the_old_value_back(member, colleague):
    await save(member, "chain", "Base")
    proposal_id = await offer(member, "chain", pinned=True)
    await save(colleague, "chain", "Optimism")

    [change] = (await member.proposals.confirm(proposal_id)).card.proposal.changes

    assert (change.after.value, change.after.pinned) == ("Optimism", True)


async def test_a_card_that_someone_else_made_true_changes_nothing(member, colleague):
    proposal_id = await offer(member, "chain", "Base")
    await save(colleague, "chain", "Base")

    assert isinstance(await member.proposals.confirm(proposal_id), Unchanged)


async def test_an_unrelated_change_does_not_ask_again(member, colleague):
    proposal_id = await offer(member, "chain", "Base")
    await save(colleague, "currency", "EUR")

    assert isinstance(await member.proposals.confirm(proposal_id), Receipt)


async def test_several_changes_apply_whole_or_not_at_all(member, operator):
    card = await member.write.propose([Save("first", "one"), Save("second", "two")], ORG)
    await operator.write.apply([Save(f"fact_{n}", f"number {n}") for n in range(49)], ORG)

    with pytest.raises(MemoryFull):
        await member.proposals.confirm(card.proposal.id)
    assert "first" not in await values(member)
    await operator.write.apply([Delete("fact_0")], ORG)
    assert len((await member.proposals.confirm(card.proposal.id)).entries) == 2


async def test_one_key_with_two_values_is_refused(member):
    with pytest.raises(InvalidInput, match="twice"):
        await member.write.propose([Save("Chain", "Base"), Save("chain", "Optimism")], ORG)


async def test_an_edit_replaces_the_proposal(member):
    card = await member.write.propose([Save("note", "Base")], ORG)
    request = replace(request_behind(card.proposal.changes[0]), key="Preferred chain")

    edited = await member.proposals.edit(card.proposal.id, [request])

    assert await member.proposals.confirm(card.proposal.id) == replace(edited, too_late=True)
    await member.proposals.confirm(edited.card.proposal.id)
    assert await values(member) == {"preferred_chain": "Base"}


async def test_save_for_everyone_asks_again_if_it_would_replace_a_value(org, member):
    channel, project = await org.member_in(MEMBER, PRIVATE), Scope.project(PRIVATE)
    await save(member, "chain", "Base")
    replacing = await offer(channel, "chain", "Optimism", project)
    adding = await offer(channel, "currency", "EUR", project)

    assert isinstance(await channel.proposals.confirm_as(replacing, scope=ORG), AskedAgain)
    receipt = await channel.proposals.confirm_as(adding, scope=ORG)

    assert await channel.proposals.confirm_as(adding, scope=ORG) == receipt
    assert await values(member) == {"chain": "Base", "currency": "EUR"}


async def test_an_address_can_be_saved_with_protection(member):
    card = await member.write.propose([Save("safe", WALLET), Save("chain", "Base")], ORG)
    assert card.offers_protection

    receipt = await member.proposals.confirm_as(card.proposal.id, protect=True)

    assert [entry.protected for entry in receipt.entries] == [True, False]


async def test_undo_takes_back_a_save_an_update_and_a_delete_once(member):
    await save(member, "updated", "before")
    await save(member, "deleted", "kept")
    requests = [Save("created", "new"), Save("updated", "after"), Delete("deleted")]
    receipt = await member.proposals.confirm(
        (await member.write.propose(requests, ORG)).proposal.id
    )

    first, second = await asyncio.gather(*(member.proposals.undo(receipt.id) for _ in range(2)))

    assert (first.id, first.entries) == (second.id, second.entries)
    assert await values(member) == {"updated": "before", "deleted": "kept"}


async def test_undo_never_goes_over_a_later_change(member, colleague):
    receipt = await save(member, "chain", "Base")
    card = await member.proposals.propose_undo(receipt.id)
    await save(colleague, "chain", "Optimism")

    with pytest.raises(RevisionConflict, match="Colleague"):
        await member.proposals.confirm(card.proposal.id)
    await member.proposals.cancel(card.proposal.id)
    with pytest.raises(RevisionConflict, match="Colleague"):
        await member.proposals.undo(receipt.id)


async def test_a_bystander_cannot_undo(member, colleague):
    with pytest.raises(Forbidden):
        await colleague.proposals.undo((await save(member, "chain", "Base")).id)


async def test_a_rename_keeps_history_and_links_and_can_be_undone(member):
    await save(member, "safe", WALLET)
    await save(member, "signers", "3 of 5", link=(LinkTo("safe"),))

    receipt = await save(member, "safe", rename_to="Ops safe")

    assert [entry.key for entry in await member.history.of("ops_safe")] == ["ops_safe", "safe"]
    assert (await member.read.get("signers")).links[0].entry_id == receipt.entries[0].id
    with pytest.raises(NotStored):
        await member.read.get("safe")
    await member.proposals.undo(receipt.id)
    assert set(await values(member)) == {"safe", "signers"}


async def test_a_rename_cannot_take_a_key_that_has_a_history(member, operator):
    await operator.write.apply([Save("old", "one"), Save("new", "two")], ORG)
    await operator.write.apply([Delete("old")], ORG)

    with pytest.raises(InvalidInput, match="deleted entry"):
        await offer(member, "new", rename_to="old")


async def test_a_delete_card_shows_what_links_to_the_entry(member, operator):
    superseding = Save("new_safe", OTHER_WALLET, link=(LinkTo("safe", Relation.SUPERSEDES),))
    await operator.write.apply([Save("safe", WALLET), superseding], ORG)

    [warning] = (await member.write.propose([Delete("safe")], ORG)).warnings

    assert (warning.kind, warning.message) == (WarningKind.LINKED, "Linked from new_safe.")


async def test_a_full_brief_refuses_and_evicts_nothing(member):
    await save(member, "first", "lorem" * 400, pinned=True)

    with pytest.raises(BriefFull, match=r"2,511 characters.*2,200"):
        await offer(member, "second", "ipsum" * 100, pinned=True)
    assert (await member.read.get("first")).pinned
