import asyncio
from dataclasses import replace
from datetime import date, timedelta

import pytest

from orgmem.domain.cards import Receipt
from orgmem.domain.dates import parse_span
from orgmem.domain.entries import Author, Source
from orgmem.domain.errors import Forbidden, GuardRefusal, InvalidInput, MemoryFull, NotStored
from orgmem.domain.notices import (
    AddressNotice,
    AnswerNotice,
    CorrectionNotice,
    FollowingNotice,
    FollowNotice,
    HandOverNotice,
    ObjectionNotice,
    SilenceNotice,
)
from orgmem.domain.people import Door, Role
from orgmem.domain.requests import Delete, LinkTo, Save
from orgmem.domain.scopes import ORG, Policy, Scope
from orgmem.memory.history import AuditFilter
from orgmem.memory.notices import Notices
from orgmem.memory.org import Org
from orgmem.memory.reminders import note_evidence_changed, send_reminders
from orgmem.views.cards import refusal_panel
from orgmem.views.changes import change_item
from orgmem.views.entries import answer_panel, entry_item
from orgmem.views.history import audit_panel
from orgmem.views.notices import notice_panel
from orgmem.views.panels import Do
from orgmem.views.presses import press
from orgmem.views.review import review_heading
from tests.guard.cases.fakes import Fakes
from tests.workspace import (
    ADMIN,
    BYSTANDER,
    COLLEAGUE,
    GUEST,
    MEMBER,
    OTHER_ADMIN,
    OTHER_WALLET,
    PRIVATE,
    PUBLIC,
    WALLET,
    WITH_GUEST,
    offer,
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
        assert "Worth a look first: chain." in str(refused.value)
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


async def test_saved_by_names_who_set_the_value_and_not_who_pinned_it(org, clock):
    set_by = (await save(await org.member(COLLEAGUE), "treasury", WALLET)).stamp
    clock.advance(days=1)
    admin = await org.member(ADMIN)
    await save(admin, "treasury", pinned=True)
    await save(admin, "treasury", rename_to="vault")

    item = entry_item(await admin.read.get("vault"))
    assert (item.who, item.at) == (set_by.who, set_by.at)
    [changed] = (await save(admin, "vault", OTHER_WALLET)).entries
    assert changed.value_stamp == changed.stamp


@pytest.mark.parametrize(
    ("value", "warns"),
    [("1 February 2027", True), ("2027-02-01", True), ("15 March 2027, for 20k", False)],
)
async def test_a_card_warns_when_a_date_moves_and_its_reminder_stays(org, value, warns):
    member = await org.member(MEMBER)
    await save(member, "renewal", "15 March 2027", review_on=date(2027, 3, 1))
    assert (await member.write.propose([Save("renewal", value)], ORG)).needs_button is warns


async def test_taking_over_a_reminder_says_what_it_replaces_and_tells_its_owner(org, delivered):
    member, colleague = await org.member(MEMBER), await org.member(COLLEAGUE)
    await save(member, "renewal", "15 March", review_on=date(2027, 2, 13))
    receipt = await save(colleague, "renewal", review_on=date(2027, 3, 1), owner=colleague.actor)

    [fact] = change_item(receipt.changes[0]).facts
    assert f"{colleague.actor.name} to review on 2027-03-01" in fact.text
    assert f"replaces {member.actor.name}'s reminder on 2027-02-13" in fact.text
    assert "review on 2027-03-01" in answer_panel(receipt.entries[0], receipt.where).small_print
    await save(colleague, "renewal", owner=member.actor)
    [notice] = await delivered(HandOverNotice)
    assert notice.person_id == MEMBER
    assert "now owns renewal" in notice_panel(notice).title


async def test_a_channel_is_told_who_turned_its_alerts_on_and_off(org, delivered):
    for person, on in [(MEMBER, True), (MEMBER, True), (COLLEAGUE, False)]:
        await (await org.member_in(person, PUBLIC)).admin.set_following(on)
    told = [(n.channel_id, n.by.id, n.on) for n in await delivered(FollowingNotice)]
    assert told == [(PUBLIC, MEMBER, True), (PUBLIC, COLLEAGUE, False)]


async def test_whoever_wanted_alerts_hears_once_that_a_guest_stops_them(org, workspace, delivered):
    await (await org.member_in(MEMBER, PUBLIC)).admin.set_following(True)
    admin = await org.member(ADMIN)
    for visit in range(2):
        workspace.members[PUBLIC].add(GUEST)
        await save(admin, f"first_{visit}", WALLET)
        await save(admin, f"second_{visit}", WALLET)
        [notice] = await delivered(SilenceNotice)
        assert notice.person_id == MEMBER
        assert "while a guest is in it" in notice_panel(notice).text
        workspace.members[PUBLIC].remove(GUEST)
        await save(admin, f"third_{visit}", WALLET)
        assert len(await delivered(FollowNotice)) == 1


async def test_a_plain_save_closes_only_the_question_that_it_surely_answers(org, delivered):
    member, admin = await org.member(MEMBER), await org.member(ADMIN)
    for text in ("What's our VAT number?", "what is our Swiss VAT number?", "when is the audit?"):
        await member.questions.ask(text)
    await save(admin, "vat_number", "CHE-123")
    await save(admin, "audit", "by Acme")

    [notice] = await delivered(AnswerNotice)
    assert (notice.person_id, notice.question) == (MEMBER, "What's our VAT number?")
    assert len(await member.questions.open()) == 2


async def test_a_decline_that_comes_too_late_still_reaches_those_who_made_it(org, delivered):
    member, first, late = [await org.member(each) for each in (MEMBER, ADMIN, OTHER_ADMIN)]
    await first.admin.set_policy(Policy.REVIEW)
    card_id = await offer(member, "treasury", WALLET)
    await member.proposals.confirm(card_id)
    await first.proposals.confirm(card_id)

    panel = (await press(late, Do.DECLINE, card_id, reason="this is phishing")).panel
    assert "passing your reason on" in panel.cautions[0].text
    notices = await delivered(ObjectionNotice)
    assert [notice.person_id for notice in notices] == [MEMBER, ADMIN]
    assert "this is phishing" in notice_panel(notices[0]).cautions[0].text

    card_id = await offer(member, "chain", "Base")
    await member.proposals.confirm(card_id)
    await member.proposals.cancel(card_id)
    panel = (await press(late, Do.DECLINE, card_id, reason="wrong chain")).panel
    assert "It was to save chain." in panel.text
    assert panel.cautions[0].text == "Your reason was not sent to anyone: wrong chain"


async def test_try_again_saves_at_once_what_its_refusal_showed(settings, workspace):
    async with Org(settings.model_copy(update={"max_entries": 1}), workspace) as org:
        member = await org.member(MEMBER)
        for value, is_saved in [("EUR", True), (WALLET[:-1], False)]:
            await save(member, "chain", "Base")
            with pytest.raises(MemoryFull) as refused:
                await save(member, "currency", value)
            refusal = refusal_panel(refused.value)
            assert [item.value for item in refusal.items] == [value] * is_saved
            await org.operator(Door.CLI).write.apply([Delete("chain")], ORG)
            outcome = (await press(member, Do.RETRY, refusal.buttons[0].argument)).outcome
            assert isinstance(outcome, Receipt) is is_saved
            if is_saved:
                await member.proposals.undo(outcome.id)


async def test_a_message_from_a_private_channel_stays_there_unless_one_insists(org):
    member, link = await org.member(MEMBER), f"https://example.slack.com/archives/{PRIVATE}/p1"
    sources = (Source(kind="slack", reference=link, author=Author(name="A", role="member")),)

    assert await member.write.scope_for_quote(sources) == Scope.project(PRIVATE)
    bystander = await org.member(BYSTANDER)
    assert await bystander.write.scope_for_quote(sources) == bystander.personal_scope
    card = await member.write.propose([Save("target", "Acme", sources=sources)], ORG)
    assert [warning.kind for warning in card.warnings] == ["private_source"]


async def test_a_card_of_several_offers_no_update_that_would_only_drop_a_row(org):
    member = await org.member(MEMBER)
    await save(member, "treasury", WALLET)
    card = await member.write.propose([Save("vault", WALLET), Save("chain", "Base")], ORG)
    assert [(each.kind, each.update_instead) for each in card.warnings] == [("duplicate", None)]


async def test_a_review_suggests_making_room_only_when_it_is_short(org):
    member = await org.member(MEMBER)
    await save(member, "treasury", WALLET)
    await save(member, "vault", WALLET)
    review = await member.read.review()
    assert review_heading(review).text == ""
    assert "To make room" in review_heading(replace(review, max_entries=2)).text


async def test_one_person_gets_one_correction_however_often_they_asked(org, clock, delivered):
    member, admin = await org.member(MEMBER), await org.member(ADMIN)
    [entry] = (await save(admin, "chain", "Base")).entries
    for thread in ("one", "two", "three"):
        await member.threads.record(
            thread, "chain?", "Base", await member.read.views(), given=[entry]
        )
    clock.advance(seconds=5)
    await save(admin, "chain", "Optimism")
    assert [n.changed for n in await delivered(CorrectionNotice)] == [("chain",)]


async def test_an_empty_audit_log_names_the_period_that_it_took(org, clock):
    span = parse_span("q4 2025", clock().date())
    page = await (await org.member(MEMBER)).history.audit(
        ORG, AuditFilter(since=span.start, until=span.end)
    )
    assert audit_panel(page).text == "No changes are recorded from 2025-10-01 to 2025-12-31."


async def test_marking_an_address_as_compromised_reaches_those_who_rely_on_it(org, delivered):
    member = await org.member_in(MEMBER, PUBLIC)
    await save(member, "treasury", WALLET)
    await member.admin.set_following(True)
    await delivered(FollowNotice)
    await save(await org.member(COLLEAGUE), "treasury", note="compromised, do not use")
    told = await delivered(FollowNotice | AddressNotice)
    assert {type(notice) for notice in told} == {FollowNotice, AddressNotice}
