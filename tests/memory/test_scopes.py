from datetime import timedelta

import pytest

from orgmem.domain.cards import WarningKind
from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.errors import Forbidden, LookupFailed, NotStored
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG, Audience, Scope
from orgmem.memory.history import AuditFilter
from orgmem.memory.read import Status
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
    SHARED,
    WALLET,
    WITH_GUEST,
    offer,
    save,
)

OPEN_PROJECT, CLOSED_PROJECT = Scope.project(PUBLIC), Scope.project(PRIVATE)
MESSAGE = Source(kind=SourceKind.SLACK, reference="https://acme.slack.com/archives/CPRIVATE/p1")


async def names_loaded(session):
    return [view.where.name for view in await session.read.views()]


async def test_a_turn_loads_the_org_and_what_its_audience_may_see(org):
    assert await names_loaded(await org.member(MEMBER)) == ["org memory", "personal memory"]
    assert await names_loaded(await org.member_in(MEMBER, PRIVATE)) == ["org memory", "#private"]
    assert await names_loaded(await org.member_in(MEMBER, SHARED)) == ["org memory", "#shared"]


@pytest.mark.parametrize(("channel", "scope"), [(PUBLIC, ORG), (PRIVATE, CLOSED_PROJECT)])
async def test_remember_goes_to_the_org_unless_the_channel_is_private(org, channel, scope):
    assert await (await org.member_in(MEMBER, channel)).write.default_scope() == scope


@pytest.mark.parametrize(
    ("channel", "reason"),
    [(PUBLIC, None), (WITH_GUEST, "guest"), (SHARED, "another company"), ("CNEW", "could not")],
)
async def test_a_channel_with_outsiders_or_unknowns_is_answered_aside(org, channel, reason):
    place = (await org.member_in(MEMBER, channel)).place

    assert place.audience is (Audience.EPHEMERAL if reason else Audience.CHANNEL)
    assert (reason or "") in (place.outside_reason or "")


async def test_a_trusted_guest_reads_along_but_cannot_ask(org):
    await (await org.member(ADMIN)).admin.set_trusted_guest(GUEST, True)

    assert (await org.member_in(MEMBER, WITH_GUEST)).place.audience is Audience.CHANNEL
    with pytest.raises(Forbidden):
        await org.member_in(GUEST, WITH_GUEST)


async def test_a_failed_look_up_grants_nothing_and_does_not_look_like_absence(org, workspace):
    session = await org.member_in(MEMBER, PRIVATE)
    del workspace.members[PRIVATE]
    statuses = [reach.status for reach in await session.read.read_all()]
    assert statuses == [Status.INCLUDED, Status.FAILED, Status.EXCLUDED]

    workspace.down = True
    with pytest.raises(LookupFailed):
        await session.read.read_all()


async def test_personal_memory_is_not_written_or_read_in_front_of_a_channel(org):
    session = await org.member_in(MEMBER, PUBLIC)

    with pytest.raises(Forbidden, match="direct message"):
        await offer(session, "currency", "EUR", session.personal_scope)
    await save(session.aside(), "currency", "EUR", session.personal_scope)
    assert await names_loaded(session.aside()) == ["org memory", "#public"]


async def test_an_admin_can_switch_personal_memory_off_without_losing_it(org):
    member, admin = await org.member(MEMBER), await org.member(ADMIN)
    await save(member, "currency", "EUR", member.personal_scope)

    await admin.admin.set_personal_memory(False)
    assert await names_loaded(member) == ["org memory"]
    await admin.admin.set_personal_memory(True)
    assert (await member.read.get("currency", member.personal_scope)).value == "EUR"


async def test_a_project_wins_only_by_an_override_and_never_over_protection(org):
    session = await org.member_in(MEMBER, PUBLIC)

    async def first_value():
        return (await session.read.find("safe"))[0].entry.value

    await save(session, "safe", WALLET)
    card = await session.write.propose([Save("safe", OTHER_WALLET)], OPEN_PROJECT)
    assert WarningKind.DIFFERS_FROM_ORG in {warning.kind for warning in card.warnings}
    await session.proposals.confirm(card.proposal.id)
    assert await first_value() == WALLET
    await save(session, "safe", scope=OPEN_PROJECT, overrides_org=True)
    assert await first_value() == OTHER_WALLET
    await save(session, "safe", protected=True)
    assert await first_value() == WALLET


async def test_promote_copies_an_entry_and_leaves_its_private_source_behind(org):
    session = await org.member_in(MEMBER, PRIVATE)
    await save(session, "vendor", "Northvault", CLOSED_PROJECT, sources=(MESSAGE,))

    card = await session.write.promote("vendor", CLOSED_PROJECT)
    [copy] = (await session.proposals.confirm(card.proposal.id)).entries

    assert (copy.scope, copy.value, copy.sources) == (ORG, "Northvault", ())
    [source] = (await session.read.get("vendor", CLOSED_PROJECT)).sources
    assert source.reference == MESSAGE.reference


async def test_who_has_left_a_private_channel_cannot_finish_a_promotion(org, workspace):
    home = await org.member(COLLEAGUE)
    await save(home, "vendor", "Northvault", CLOSED_PROJECT)
    card = await home.write.promote("vendor", CLOSED_PROJECT)
    workspace.members[PRIVATE].remove(COLLEAGUE)

    with pytest.raises(Forbidden, match="no longer has access"):
        await home.proposals.confirm(card.proposal.id)


async def test_nothing_leaves_an_isolated_project_even_on_an_older_card(org):
    channel, home = await org.member_in(MEMBER, PUBLIC), await org.member(MEMBER)
    await save(channel, "vendor", "Northvault", OPEN_PROJECT)
    older = await offer(channel, "codename", "Heron")
    promotion = (await home.write.promote("vendor", OPEN_PROJECT)).proposal.id
    local = await offer(channel, "budget", "2 ETH", OPEN_PROJECT)

    await channel.admin.set_isolation(OPEN_PROJECT, True)

    for attempt in (
        home.proposals.confirm(older),
        home.proposals.confirm(promotion),
        home.proposals.edit(older, [Save("codename", "Egret")]),
        home.proposals.confirm_as(local, scope=ORG),
        home.write.promote("vendor", OPEN_PROJECT),
        offer(channel, "codename", "Heron"),
        offer(channel.aside(), "codename", "Heron", channel.personal_scope),
    ):
        with pytest.raises(Forbidden, match="isolated"):
            await attempt
    assert await names_loaded(channel) == ["org memory", "#public"]
    assert (await home.read.view()).entries == ()


async def test_a_card_made_elsewhere_for_a_project_cannot_leave_once_it_is_isolated(org):
    home = await org.member(MEMBER)
    proposal_id = await offer(home, "budget", "2 ETH", OPEN_PROJECT)
    await home.admin.set_isolation(OPEN_PROJECT, True)

    with pytest.raises(Forbidden, match="isolated"):
        await home.proposals.confirm_as(proposal_id, scope=ORG)


async def test_only_an_admin_or_the_creator_isolates_and_it_can_forbid_the_model(org):
    colleague = await org.member_in(COLLEAGUE, PUBLIC)
    with pytest.raises(Forbidden):
        await colleague.admin.set_isolation(OPEN_PROJECT, True)

    await (await org.member(MEMBER)).admin.set_isolation(OPEN_PROJECT, True, model_allowed=False)

    allowed = await colleague.read.allowed()
    assert (allowed.model, allowed.tools) == (False, False)
    agent = await org.agent((await colleague.tokens.issue()).secret, Door.MCP)
    with pytest.raises(Forbidden, match="forbids model calls"):
        await agent.read.view(OPEN_PROJECT)


async def test_an_admin_outside_a_private_channel_does_not_even_find_its_project(org):
    await save(await org.member_in(MEMBER, PRIVATE), "vendor", "Northvault", CLOSED_PROJECT)
    outsider, insider = await org.member(OTHER_ADMIN), await org.member(ADMIN)

    assert await outsider.projects.visible() == []
    with pytest.raises(NotStored):
        await outsider.projects.named("private")
    assert await insider.projects.named("#Private") == CLOSED_PROJECT


async def test_a_channel_that_turns_public_stays_closed_until_its_people_open_it(org, workspace):
    await save(await org.member_in(MEMBER, PRIVATE), "vendor", "Northvault", CLOSED_PROJECT)
    workspace.change_channel(PRIVATE, is_private=False)
    workspace.members[PRIVATE].add(BYSTANDER)
    newcomer, colleague = await org.member(BYSTANDER), await org.member(COLLEAGUE)

    assert await names_loaded(await org.member_in(MEMBER, PRIVATE)) == ["org memory"]
    for attempt in (newcomer.read.view, newcomer.admin.open_project):
        with pytest.raises(Forbidden):
            await attempt(CLOSED_PROJECT)
    await colleague.admin.open_project(CLOSED_PROJECT)
    assert (await newcomer.read.get("vendor", CLOSED_PROJECT)).value == "Northvault"


async def test_time_travel_follows_renames_deletes_and_a_reused_key(org, clock):
    session, moments = await org.member(MEMBER), []
    for request in [
        Save("safe", WALLET),
        Save("safe", rename_to="old_safe"),
        Save("safe", OTHER_WALLET),
        Delete("safe"),
    ]:
        await session.proposals.confirm((await session.write.propose([request], ORG)).proposal.id)
        clock.advance(days=1)
        moments.append(clock() - timedelta(hours=1))

    async def value_at(key, step):
        try:
            return (await session.history.at(key, moments[step])).value
        except NotStored:
            return None

    assert [await value_at("safe", step) for step in range(4)] == [WALLET, None, OTHER_WALLET, None]
    assert await value_at("old_safe", 0) == WALLET


async def test_time_travel_follows_an_entry_that_got_its_key_back(org, clock):
    session = await org.member(MEMBER)
    await save(session, "chain", "Base")
    await save(session, "chain", "Optimism", rename_to="network")
    then = clock()
    await save(session, "network", rename_to="chain")

    assert (await session.history.at("chain", then)).value == "Optimism"


async def test_the_audit_list_pages_and_filters_by_key_person_and_date(org, clock):
    member, colleague = await org.member(MEMBER), await org.member(COLLEAGUE)
    for day in range(6):
        await save((member, colleague)[day % 2], f"fact_{day % 3}", f"day {day}")
        clock.advance(days=1)

    async def days(**only):
        found, cursor = [], None
        while True:
            page = await member.history.audit(ORG, AuditFilter(**only), limit=2, cursor=cursor)
            found += [int(line.entry.value[-1]) for line in page.lines]
            if (cursor := page.cursor) is None:
                return found

    assert await days() == [5, 4, 3, 2, 1, 0]
    assert await days(key="Fact 1") == [4, 1]
    assert await days(person="colleague") == [5, 3, 1]
    since, until = clock() - timedelta(days=4.5), clock() - timedelta(days=1.5)
    assert await days(person=MEMBER, since=since, until=until) == [4, 2]
