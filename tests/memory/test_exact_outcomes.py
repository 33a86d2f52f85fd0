"""Nothing claims what did not happen, and nothing reaches more people than it should."""

from datetime import timedelta

import pytest

from orgmem.domain.entries import Author, Source, SourceKind
from orgmem.domain.errors import Forbidden, GuardRefusal, InvalidInput, RevisionConflict
from orgmem.domain.people import Role
from orgmem.domain.requests import Delete, LinkTo, Save
from orgmem.domain.scopes import ORG, Policy, Scope, ScopeKind
from orgmem.memory.history import AuditFilter
from tests.guard.cases.fakes import Fakes
from tests.workspace import (
    ADMIN,
    BYSTANDER,
    COLLEAGUE,
    GUEST,
    MEMBER,
    OTHER_ADMIN,
    PRIVATE,
    PUBLIC,
    offer,
    save,
)


@pytest.fixture
async def submitted(org):
    """A member's change to `chain`, waiting for an admin."""
    member, admin = await org.member(MEMBER), await org.member(ADMIN)
    await save(admin, "chain", "Base")
    await admin.admin.set_policy(Policy.REVIEW)
    proposal_id = await offer(member, "chain", "Optimism")
    await member.proposals.confirm(proposal_id)
    return member, admin, proposal_id


async def test_a_decline_tells_its_proposer_what_and_why_and_nobody_else(org, submitted):
    member, admin, proposal_id = submitted
    await admin.proposals.cancel(proposal_id, "we stay on Base")
    told = await member.proposals.get(proposal_id)
    assert (told.verb, told.reason, told.changes[0].after.value) == (
        "declined",
        "we stay on Base",
        "Optimism",
    )
    assert (await (await org.member(BYSTANDER)).proposals.get(proposal_id)).changes == ()
    assert await member.proposals.pending() == []


async def test_a_click_after_someone_elses_is_too_late_and_a_repeat_is_not(org, submitted):
    member, admin, proposal_id = submitted
    await admin.proposals.confirm(proposal_id)
    assert not (await admin.proposals.confirm(proposal_id)).too_late
    assert (await member.proposals.cancel(proposal_id)).too_late
    await save(admin, "chain", "Scroll")
    late = await (await org.member(OTHER_ADMIN)).proposals.confirm(proposal_id)
    assert (late.too_late, late.changed_since) == (True, ("chain",))


async def test_a_change_that_went_out_of_date_goes_back_to_its_proposer(submitted):
    member, admin, proposal_id = submitted
    await save(admin, "chain", "Scroll")
    outcome = await admin.proposals.confirm(proposal_id)
    assert (outcome.out_of_date, outcome.returned_to.id) == (True, MEMBER)
    assert (await member.proposals.get(proposal_id)).returned_to is None


async def test_an_approver_is_told_that_the_policy_changed(submitted):
    _, admin, proposal_id = submitted
    await admin.admin.set_policy(Policy.ADMINS)
    with pytest.raises(Forbidden, match="policy changed after Member proposed"):
        await admin.proposals.confirm(proposal_id)


async def test_an_old_undo_does_not_claim_to_restore(operator):
    await save(operator, "chain", "Base")
    receipt = await save(operator, "chain", "Optimism")
    await operator.proposals.undo(receipt.id)
    await save(operator, "chain", "Scroll")
    with pytest.raises(RevisionConflict, match="already undone"):
        await operator.proposals.undo(receipt.id)


async def test_a_conversation_that_cannot_be_looked_into_never_defaults_to_everyone(org):
    session = await org.member_in(MEMBER, "CUNSEEN")
    assert await session.write.scope_for() == Scope.personal(MEMBER)
    assert await session.write.scope_for(ScopeKind.ORG) == ORG
    await (await org.member(ADMIN)).admin.set_personal_memory(False)
    with pytest.raises(InvalidInput, match="who should see this"):
        await session.write.scope_for()


@pytest.mark.parametrize(
    ("channel", "readers"),
    [
        ("D0MEMBER", {MEMBER}),
        (PRIVATE, {MEMBER, COLLEAGUE}),
        (PUBLIC, {MEMBER, COLLEAGUE, BYSTANDER}),
    ],
)
async def test_a_link_into_slack_reaches_only_that_conversations_people(org, channel, readers):
    for known in (PRIVATE, PUBLIC):
        await (await org.member_in(MEMBER, known)).read.views()
    link = Source(kind=SourceKind.SLACK, reference=f"https://acme.slack.com/archives/{channel}/p1")
    await save(await org.member(MEMBER), "chain", "Base", sources=(link,))
    for person in (MEMBER, COLLEAGUE, BYSTANDER):
        session = await org.member(person)
        receipt = await save(session, "chain", note=f"checked by {person}")
        entries = [
            await session.read.get("chain"),
            *(await session.read.view()).entries,
            *(found.entry for found in await session.read.search("chain")),
            *await session.history.of("chain"),
            *(line.entry for line in (await session.history.audit()).lines),
            *receipt.entries,
            receipt.changes[0].before,
        ]
        assert {bool(entry.sources) for entry in entries} == {person in readers}
    in_channel = await (await org.member_in(MEMBER, PUBLIC)).read.get("chain")
    assert bool(in_channel.sources) == (channel == PUBLIC)


async def test_a_card_warns_that_a_guest_wrote_the_value(operator):
    source = Source(
        kind=SourceKind.URL,
        reference="https://a.example",
        author=Author(name="Guest", role=Role.GUEST),
    )
    card = await operator.write.propose([Save("fee", "5 bps", sources=(source,))], ORG)
    assert [warning.message for warning in card.warnings] == [
        "Guest wrote this, and is a guest. Check it."
    ]


async def test_notes_and_reasons_are_guarded(operator):
    secret = f"orgmem_{Fakes(1).hex(48)}"
    for request in (
        Save("a", "b", note=secret),
        Save("a", "b", reason=secret),
        Delete("a", reason=secret),
    ):
        with pytest.raises(GuardRefusal):
            await operator.write.apply([request], ORG)


async def test_the_audit_log_follows_a_former_key_and_names_links(operator, clock):
    await save(operator, "vpn", "a.example")
    await save(operator, "office", "Berlin")
    before = clock()
    clock.advance(hours=1)
    await save(operator, "vpn", rename_to="vpn_host", link=(LinkTo("office"),), reason="clearer")
    renamed, created = (await operator.history.audit(only=AuditFilter(key="vpn"))).lines
    assert (renamed.before, renamed.change.reason) == (created.entry, "clearer")
    assert list(renamed.change.link_keys.values()) == ["office"]
    then = await operator.history.scope_at(before + timedelta(seconds=1))
    assert [entry.key for entry in then] == ["office", "vpn"]


async def test_a_guest_cannot_be_named_a_memory_admin(org):
    with pytest.raises(InvalidInput, match="not a full member"):
        await (await org.member(ADMIN)).admin.set_memory_admin(GUEST, True)


async def test_a_service_token_outlasts_its_maker_and_reads_no_closed_channel(org, workspace):
    await save(await org.member_in(MEMBER, PRIVATE), "vendor", "Acme", Scope.project(PRIVATE))
    with pytest.raises(Forbidden):
        await (await org.member(MEMBER)).tokens.issue("ci", service=True)
    issued = await (await org.member(ADMIN)).tokens.issue("ci", service=True)
    workspace.set_role(ADMIN, Role.DEACTIVATED)
    service = await org.agent(issued.secret, issued.token.owner.door)
    assert (await service.read.view(Scope.project(PUBLIC))).entries == ()
    with pytest.raises(Forbidden):
        await service.read.view(Scope.project(PRIVATE))
    [listed] = await (await org.member(OTHER_ADMIN)).tokens.list()
    assert listed.last_used_at is not None


async def test_a_note_or_a_reason_is_judged_with_its_key(operator):
    password = f"Tr0ub&{Fakes(2).hex(8)}Q"
    await save(operator, "codename", "in the vault", note=password)
    for request in (
        Save("codename", rename_to="wifi_password"),
        Save("wifi_password", "in the vault", reason=password),
    ):
        with pytest.raises(GuardRefusal):
            await operator.write.apply([request], ORG)


async def test_the_warning_that_a_guest_wrote_it_leaves_a_private_channel(org):
    link = f"https://acme.slack.com/archives/{PRIVATE}/p1"
    source = Source(kind=SourceKind.SLACK, reference=link, author=Author(name="G", role=Role.GUEST))
    inside = await org.member_in(MEMBER, PRIVATE)
    await inside.read.views()
    card = await inside.write.propose([Save("fee", "5 bps", sources=(source,))], ORG)
    assert [warning.kind for warning in card.warnings] == ["outside_author"]
    assert PRIVATE not in repr(card.proposal.changes)


async def test_a_service_token_is_no_admin(org):
    proposal_id = await offer(await org.member(MEMBER), "chain", "Base")
    issued = await (await org.member(ADMIN)).tokens.issue("ci", service=True)
    with pytest.raises(Forbidden):
        await (await org.agent(issued.secret, issued.token.owner.door)).proposals.get(proposal_id)
