from datetime import timedelta

import pytest

from orgmem.domain.cards import Approval, AwaitingApproval, Card, Receipt, Unchanged
from orgmem.domain.entries import Basis, Kind, Relation, Source, SourceKind
from orgmem.domain.errors import Forbidden, InvalidInput, NeedsApproval, Unauthorized
from orgmem.domain.people import Door, Role
from orgmem.domain.requests import Delete, LinkTo, Restore, Save
from orgmem.domain.scopes import ORG, Policy, Scope
from tests.workspace import (
    ADMIN,
    BYSTANDER,
    COLLEAGUE,
    MEMBER,
    OTHER_ADMIN,
    OTHER_WALLET,
    PRIVATE,
    PUBLIC,
    WALLET,
    offer,
    save,
)

PROJECT = Scope.project(PUBLIC)
SOURCED = (Source(kind=SourceKind.URL, reference="https://example.com/adr/7"),)


@pytest.fixture
async def member(org):
    return await org.member(MEMBER)


@pytest.fixture
async def admin(org):
    return await org.member(ADMIN)


async def submit(session, request, scope=ORG):
    card = await session.write.propose([request], scope)
    return await session.proposals.confirm(card.proposal.id)


async def agent_of(org, session, can_propose=True):
    issued = await session.tokens.issue(can_propose=can_propose)
    return await org.agent(issued.secret, Door.MCP)


def ids(people):
    return {person.id for person in people}


@pytest.mark.parametrize(("policy", "kind"), [(Policy.OPEN, Kind.RULE), (Policy.REVIEW, Kind.FACT)])
async def test_a_member_waits_for_an_admin_where_the_policy_says_so(
    org, member, admin, policy, kind
):
    await admin.admin.set_policy(policy)

    waiting = await submit(member, Save("limit", "20% in one coin", kind))

    proposal_id = waiting.card.proposal.id
    assert (waiting.card.approval, ids(waiting.approvers)) == (Approval.ADMIN, {ADMIN, OTHER_ADMIN})
    assert isinstance(await member.proposals.confirm(proposal_id), AwaitingApproval)
    with pytest.raises(Forbidden):
        await (await org.member(COLLEAGUE)).proposals.confirm(proposal_id)
    assert [card.proposal.id for card in await admin.proposals.pending()] == [proposal_id]
    assert (await admin.proposals.confirm(proposal_id)).stamp.who == "Member, approved by Admin"


async def test_only_an_admin_changes_the_policy_and_it_binds_older_cards(member, admin):
    proposal_id = await offer(member, "chain", "Base")
    with pytest.raises(Forbidden):
        await member.admin.set_policy(Policy.ADMINS)

    await admin.admin.set_policy(Policy.ADMINS)

    for attempt in (member.proposals.confirm(proposal_id), offer(member, "chain", "Base")):
        with pytest.raises(Forbidden, match=r"(?i)only admins"):
            await attempt
    [line] = (await member.history.audit()).lines
    assert (line.subject, line.record.who) == ("policy: admins", "Admin")


async def test_a_memory_admin_administers_but_cannot_name_others(member, admin):
    await admin.admin.set_memory_admin(MEMBER, True)

    await member.admin.set_policy(Policy.REVIEW)
    with pytest.raises(Forbidden, match="Slack's own admins"):
        await member.admin.set_memory_admin(COLLEAGUE, True)


@pytest.mark.parametrize(
    "request_",
    [
        Save("safe", "none"),
        Save("safe", protected=False),
        Save("safe", rename_to="other"),
        Delete("safe"),
        Restore("safe", 1),
        Save("new_safe", OTHER_WALLET, link=(LinkTo("safe", Relation.SUPERSEDES),)),
    ],
)
async def test_a_protected_entry_needs_a_second_person_even_for_an_admin(org, admin, request_):
    await save(admin, "safe", OTHER_WALLET)
    await save(admin, "safe", WALLET, protected=True)

    waiting = await submit(admin, request_)

    assert ids(waiting.approvers) == {OTHER_ADMIN}
    receipt = await (await org.member(OTHER_ADMIN)).proposals.confirm(waiting.card.proposal.id)
    assert receipt.stamp.basis is Basis.APPROVED


async def test_neither_undo_nor_purge_gets_round_protection(admin):
    receipt = await save(admin, "safe", WALLET, protected=True)

    assert isinstance(await admin.proposals.undo(receipt.id), AwaitingApproval)
    with pytest.raises(NeedsApproval):
        await admin.purge("safe")


async def test_approvers_fall_back_to_members_and_then_to_the_proposer(org, admin, workspace):
    project = Scope.project(PRIVATE)
    await save(admin, "safe", WALLET, project, protected=True)

    waiting = await submit(admin, Save("safe", OTHER_WALLET), project)
    assert ids(waiting.approvers) == {MEMBER, COLLEAGUE}
    with pytest.raises(Forbidden):
        await (await org.member(BYSTANDER)).proposals.confirm(waiting.card.proposal.id)
    await (await org.member(COLLEAGUE)).proposals.confirm(waiting.card.proposal.id)

    workspace.members[PRIVATE] = {ADMIN}
    assert (await submit(admin, Delete("safe"), project)).stamp.who == "Admin, self-approved"


async def test_an_approver_who_edits_becomes_the_proposer_and_needs_a_second_person(member, admin):
    await save(member, "safe", WALLET, protected=True)
    waiting = await submit(member, Save("safe", OTHER_WALLET))

    edited = await admin.proposals.edit(waiting.card.proposal.id, [Save("safe", "closed")])

    assert isinstance(await admin.proposals.confirm(edited.card.proposal.id), AwaitingApproval)
    assert (await member.read.get("safe")).value == WALLET


async def test_a_proposal_of_someone_who_has_left_can_only_be_cancelled(member, admin, workspace):
    waiting = await submit(member, Save("limit", "20% in one coin", Kind.RULE))
    workspace.set_role(MEMBER, Role.DEACTIVATED)

    with pytest.raises(Forbidden, match="no longer has access"):
        await admin.proposals.confirm(waiting.card.proposal.id)
    await admin.proposals.cancel(waiting.card.proposal.id)


async def test_an_agent_can_only_propose(org, admin):
    agent = await agent_of(org, admin)
    receipt = await save(admin, "chain", "Base")
    proposal_id = await offer(agent, "currency", "EUR")

    for attempt in (
        agent.proposals.confirm(proposal_id),
        agent.proposals.undo(receipt.id),
        agent.write.apply([Save("currency", "EUR")], ORG),
        agent.purge("chain"),
        agent.admin.set_write_mode(timedelta(minutes=5)),
        agent.admin.set_auto_save(PROJECT, True),
        agent.tokens.issue(),
        agent.tokens.list(),
    ):
        with pytest.raises(Forbidden):
            await attempt
    stamp = (await admin.proposals.confirm(proposal_id)).stamp
    assert stamp.who == "Admin's agent, confirmed by Admin"


async def test_a_token_is_read_only_unless_chosen_otherwise(org, member):
    agent = await org.agent((await member.tokens.issue()).secret, Door.HTTP)

    with pytest.raises(Forbidden, match="read-only"):
        await offer(agent, "chain", "Base")


@pytest.mark.parametrize("end", ["revoked", "expired", "deactivated"])
async def test_a_token_ends(org, member, workspace, clock, end):
    issued = await member.tokens.issue(days=1)
    await org.agent(issued.secret, Door.HTTP)

    if end == "revoked":
        await member.tokens.revoke(issued.token.id)
    elif end == "expired":
        clock.advance(days=1)
    else:
        workspace.set_role(MEMBER, Role.DEACTIVATED)

    with pytest.raises(Unauthorized):
        await org.agent(issued.secret, Door.HTTP)


async def test_auto_save_covers_only_an_agents_own_sourced_plain_facts(org, member, admin):
    agent = await agent_of(org, member)
    await save(member, "theirs", "a person's", PROJECT)
    await admin.admin.set_auto_save(PROJECT, True)

    async def outcome(request, scope=PROJECT):
        return await agent.write.propose([request], scope)

    for value in ("Postgres", "Postgres 17"):
        receipt = await outcome(Save("database", value, sources=SOURCED))
        assert receipt.stamp.who == "Member's agent, standing approval by Admin"
    assert "auto-save is on" in receipt.where.standing_approval
    for request in (
        Save("unsourced", "text"),
        Save("rule", "text", Kind.RULE, SOURCED),
        Save("safe", WALLET, sources=SOURCED),
        Save("mistyped", WALLET[:-1], sources=SOURCED),
        Save("newer", "text", sources=SOURCED, link=(LinkTo("theirs", Relation.SUPERSEDES),)),
        Save("theirs", "text", sources=SOURCED),
        Delete("database"),
    ):
        assert isinstance(await outcome(request), Card)
    assert isinstance(await outcome(Save("database", "Postgres", sources=SOURCED), ORG), Card)
    assert isinstance(await member.proposals.undo(receipt.id), Receipt)


async def test_write_mode_is_for_one_admins_agent_for_an_hour_protection_aside(org, admin, clock):
    agent, other = await agent_of(org, admin), await agent_of(org, await org.member(OTHER_ADMIN))
    await save(admin, "safe", WALLET, protected=True)
    with pytest.raises(InvalidInput):
        await admin.admin.set_write_mode(timedelta(minutes=61))

    await admin.admin.set_write_mode(timedelta(hours=1))

    assert isinstance(await agent.write.propose([Save("chain", "Base")], ORG), Receipt)
    assert isinstance(await agent.write.propose([Delete("safe")], ORG), Card)
    assert isinstance(await other.write.propose([Delete("chain")], ORG), Card)
    assert isinstance(await admin.write.propose([Delete("chain")], ORG, by_assistant=True), Card)
    clock.advance(hours=1)
    assert isinstance(await agent.write.propose([Delete("chain")], ORG), Card)


async def test_write_mode_ends_with_the_admins_role_in_a_refusal(org, admin, workspace):
    agent = await agent_of(org, admin)
    await admin.admin.set_write_mode(timedelta(minutes=30))
    workspace.set_role(ADMIN, Role.MEMBER)

    with pytest.raises(Forbidden, match="ended with its admin's role"):
        await offer(agent, "chain", "Base")
    assert await admin.proposals.pending() == []


async def test_an_agent_that_asks_twice_gets_one_card(org, member):
    agent = await agent_of(org, member)
    first = await offer(agent, "chain", "Base", expect_revision=0)

    assert await offer(agent, "chain", "Base", expect_revision=0) == first
    await member.proposals.confirm(first)
    again = await agent.write.propose([Save("chain", "Base", expect_revision=0)], ORG)
    assert isinstance(again, Unchanged)


async def test_a_card_that_its_proposer_never_confirmed_is_no_first_yes(member, admin):
    await save(admin, "safe", WALLET, protected=True)
    proposal_id = await offer(member, "safe", OTHER_WALLET)

    with pytest.raises(NeedsApproval, match="Member has not said yes"):
        await admin.proposals.confirm(proposal_id)


async def test_overriding_an_orgs_rule_needs_an_admin(member, admin):
    await save(admin, "signers", "Two signers", kind=Kind.RULE)

    waiting = await submit(member, Save("signers", "One signer", overrides_org=True), PROJECT)

    assert waiting.card.approval is Approval.ADMIN


async def test_auto_save_ends_with_the_role_of_who_gave_it(org, member, admin, workspace):
    agent = await agent_of(org, member)
    await admin.admin.set_auto_save(PROJECT, True)
    workspace.set_role(ADMIN, Role.DEACTIVATED)

    assert isinstance(
        await agent.write.propose([Save("db", "Postgres", sources=SOURCED)], PROJECT), Card
    )
