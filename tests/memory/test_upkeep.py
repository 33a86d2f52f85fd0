import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from orgmem.domain.cards import Receipt
from orgmem.domain.errors import Forbidden, GuardRefusal, InvalidInput, MemoryFull, NotStored
from orgmem.domain.notices import AnswerNotice, FollowNotice
from orgmem.domain.people import Role
from orgmem.domain.requests import Delete, LinkTo, Save
from orgmem.domain.scopes import ORG, Scope
from orgmem.memory.notices import Notices
from orgmem.memory.org import Org
from orgmem.memory.reminders import note_evidence_changed, send_reminders
from tests.guard.cases.fakes import Fakes
from tests.workspace import (
    ADMIN,
    BYSTANDER,
    COLLEAGUE,
    GUEST,
    MEMBER,
    OTHER_WALLET,
    PRIVATE,
    PUBLIC,
    WALLET,
    WITH_GUEST,
    save,
)


async def reminders(org):
    sent = []

    async def send(notice):
        sent.append((notice.person_id, *(due.entry.key for due in notice.due)))

    await asyncio.gather(*(send_reminders(org.resources, send) for _ in range(3)))
    return sent


@pytest.fixture
async def delivered(org):
    """Delivers the events that are waiting, and gives the notices of one type."""
    await org.tie_to_workspace("T1")
    notices = Notices(org)

    async def deliver(kind):
        sent = []

        async def send(notice):
            sent.append(notice)

        while await org.resources.store.connection.call("XLEN", org.resources.store.names.events):
            await notices.deliver_next(send)
        return [notice for notice in sent if isinstance(notice, kind)]

    return deliver


async def test_an_entry_stays_with_its_owner_until_it_is_handed_over(org):
    member, colleague = await org.member(MEMBER), await org.member(COLLEAGUE)
    await save(member, "chain", "Base")
    [entry] = (await save(colleague, "chain", "Optimism")).entries
    assert entry.owned_by.id == MEMBER

    owner = await member.people.owner_named("@bystander", ORG)
    assert (await save(member, "chain", owner=owner)).entries[0].owned_by.id == BYSTANDER
    for name, scope in [(GUEST, ORG), (BYSTANDER, Scope.project(PRIVATE)), ("nobody", ORG)]:
        with pytest.raises(InvalidInput):
            await member.people.owner_named(name, scope)


async def test_an_owner_is_reminded_once_and_at_most_once_a_day(org, clock):
    member, today = await org.member(MEMBER), clock().date()
    for key, days in [("lease", 0), ("audit", 0), ("contract", 30)]:
        await save(member, key, f"the {key}", review_on=today + timedelta(days))
    assert await reminders(org) == [(MEMBER, "audit", "lease")]

    await note_evidence_changed(org.resources.store, await member.read.get("contract"))
    assert await reminders(org) == []
    clock.advance(days=1)
    assert await reminders(org) == [(MEMBER, "contract")]
    clock.advance(days=1)
    assert await reminders(org) == []


async def test_nobody_is_reminded_of_a_channel_that_they_have_left(org, workspace, clock):
    inside = await org.member_in(MEMBER, PRIVATE)
    await save(inside, "vendor", "Acme", Scope.project(PRIVATE), review_on=clock().date())
    workspace.members[PRIVATE].remove(MEMBER)
    assert await reminders(org) == []


async def test_review_lists_what_a_leaver_owns_or_is_named_in_until_it_is_cleared(org, workspace):
    workspace.persons[COLLEAGUE] = replace(workspace.persons[COLLEAGUE], name="Mark Example")
    member, colleague = await org.member(MEMBER), await org.member(COLLEAGUE)
    await save(colleague, "chain", "Base")
    await save(member, "on_call", "Mark, on weekdays")
    await save(member, "invoices", "mark them as paid")
    found = await member.people.mentions("Mark Example", await member.read.views())
    assert [entry.key for _, entry in found] == ["chain"]
    workspace.set_role(COLLEAGUE, Role.DEACTIVATED)

    findings = (await member.read.review()).findings
    assert [(f.kind, *f.keys) for f in findings] == [
        ("owner_left", "chain"),
        ("names_leaver", "on_call"),
    ]
    for finding in findings:
        assert isinstance(await member.write.clear(finding.kind, finding.keys, ORG), Receipt)
    assert (await member.read.review()).findings == ()


async def test_every_finding_can_be_cleared_even_after_a_purge(org, clock):
    admin = await org.member(ADMIN)
    await save(admin, "old", "gone soon")
    await save(admin, "treasury", WALLET, link=(LinkTo("old"),))
    await save(admin, "vault", WALLET)
    await admin.purge("old")
    clock.advance(days=200)
    kinds = set()
    while findings := (await admin.read.review()).findings:
        kinds.add(findings[0].kind)
        await admin.write.clear(findings[0].kind, findings[0].keys, ORG)
    assert kinds == {"duplicate", "stale", "orphaned"}
    assert len((await admin.read.view()).entries) == 2


async def test_a_full_memory_says_what_could_go_and_keeps_the_refused_save(settings, workspace):
    async with Org(settings.model_copy(update={"max_entries": 1}), workspace) as org:
        member = await org.member(MEMBER)
        await save(member, "chain", "Base")
        with pytest.raises(MemoryFull) as refused:
            await save(member, "currency", "EUR")
        assert refused.value.could_go == ("chain",)
        await member.proposals.confirm(
            (await member.write.propose([Delete("chain")], ORG)).proposal.id
        )
        assert (await member.proposals.confirm(refused.value.retry_id)).entries[0].value == "EUR"


async def test_a_question_closes_when_its_answer_is_saved_and_its_askers_are_told(org, delivered):
    member, colleague, admin = [await org.member(each) for each in (MEMBER, COLLEAGUE, ADMIN)]
    await member.questions.ask("Who is our auditor?")
    await colleague.questions.ask("who is our auditor")
    [waiting] = await admin.questions.open()
    card = await admin.questions.answer(waiting.question.id, Save("auditor", "Acme"))
    edited = await admin.proposals.edit(card.proposal.id, [Save("auditor", "Acme LLP")])
    assert await admin.questions.open() == [waiting]

    await admin.proposals.confirm(edited.card.proposal.id)
    assert await admin.questions.open() == []
    told = [(n.person_id, n.question, n.entries[0].value) for n in await delivered(AnswerNotice)]
    assert told == [(each, "Who is our auditor?", "Acme LLP") for each in (MEMBER, COLLEAGUE)]


async def test_a_question_is_guarded_and_stays_with_its_audience(org):
    inside, outside = await org.member_in(MEMBER, PRIVATE), await org.member(BYSTANDER)
    with pytest.raises(GuardRefusal):
        await inside.questions.ask(f"is the token orgmem_{Fakes(1).hex(48)}?")
    private = await inside.questions.ask("Whom are we buying?")
    assert await outside.questions.open() == []
    with pytest.raises(Forbidden):
        await outside.questions.open(private.where.scope)

    public = (await (await org.member(MEMBER)).questions.ask("Which bank?")).question
    with pytest.raises(Forbidden):
        await outside.questions.dismiss(public.id)
    await inside.questions.dismiss(public.id)
    with pytest.raises(NotStored):
        await outside.questions.get(public.id)


async def test_a_channel_follows_only_addresses_and_only_what_all_in_it_may_see(
    org, workspace, delivered
):
    member = await org.member_in(MEMBER, PUBLIC)
    await member.admin.set_following(True)
    with pytest.raises(Forbidden, match="guest"):
        await (await org.member_in(MEMBER, WITH_GUEST)).admin.set_following(True)
    await save(member, "chain", "Base")
    await save(member, "treasury", WALLET)
    await save(await org.member_in(MEMBER, PRIVATE), "vendor", OTHER_WALLET, Scope.project(PRIVATE))
    [notice] = await delivered(FollowNotice)
    assert (notice.channel_id, [change.key for change in notice.changes]) == (PUBLIC, ["treasury"])

    workspace.members[PUBLIC].add(GUEST)
    await save(await org.member(MEMBER), "treasury", OTHER_WALLET)
    assert await delivered(FollowNotice) == []
