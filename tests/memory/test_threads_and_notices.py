import pytest

from orgmem.domain.cards import Cancelled
from orgmem.domain.entries import Kind
from orgmem.domain.errors import LookupFailed, Misconfigured, NotStored
from orgmem.domain.notices import AddressNotice, CorrectionNotice, PurgeNotice
from orgmem.domain.people import Door
from orgmem.domain.proposals import Ending
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Scope
from orgmem.memory.notices import Notices
from tests.workspace import (
    ADMIN,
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


async def exchange(session, said, answered="", thread="thread", **more):
    return await session.threads.record(thread, said, answered, await session.read.views(), **more)


async def recalled(session, thread="thread"):
    return await session.threads.history(thread, await session.read.views())


async def test_history_is_bounded(org):
    session = await org.member(MEMBER)
    for number in range(20):
        await exchange(session, str(number))

    assert [past.exchange.said for past in await recalled(session)] == [
        str(n) for n in range(8, 20)
    ]


async def test_a_private_answer_feeds_no_one_elses_prompt(org, workspace):
    await exchange(await org.member_in(MEMBER, WITH_GUEST), "question", "private answer")

    assert len(await recalled(await org.member_in(MEMBER, WITH_GUEST))) == 1
    assert await recalled(await org.member_in(COLLEAGUE, WITH_GUEST)) == []
    workspace.members[WITH_GUEST].remove(GUEST)
    assert await recalled(await org.member_in(MEMBER, WITH_GUEST)) == []


async def test_history_from_a_private_channel_is_not_loaded_once_it_is_public(org, workspace):
    await exchange(await org.member_in(MEMBER, PRIVATE), "question", "answer")
    workspace.change_channel(PRIVATE, is_private=False)

    assert await recalled(await org.member_in(MEMBER, PRIVATE)) == []


async def test_a_replaced_value_leaves_the_history(org):
    session = await org.member(MEMBER)
    card = await session.write.propose([Save("safe", WALLET)], ORG)
    await exchange(session, f"remember our safe is {WALLET}", proposal=card.proposal)
    await session.proposals.confirm(card.proposal.id)
    answer = await exchange(session, "our safe?", f"It is {WALLET}")
    assert [past.ending for past in await recalled(session)] == [Ending.APPLIED, None]
    assert await session.threads.to_share("thread", answer.id) == answer

    await save(session, "safe", OTHER_WALLET)

    assert WALLET not in repr(await recalled(session))
    with pytest.raises(NotStored, match="out of date"):
        await session.threads.to_share("thread", answer.id)


@pytest.fixture
async def told(org):
    """Delivers what is waiting, and returns it."""
    await org.tie_to_workspace("T1")
    notices = Notices(org)

    async def deliver(send=None):
        sent = []

        async def keep(notice):
            sent.append(notice)

        await notices.deliver_next(send or keep)
        return sent

    await deliver()  # makes the consumer group
    return deliver


async def test_an_org_belongs_to_its_first_workspace(org, operator):
    await operator.write.apply([Save("chain", "Base")], ORG)

    assert await org.tie_to_workspace("T1") == ("chain",)
    assert await org.tie_to_workspace("T1") is None
    with pytest.raises(Misconfigured, match="ORGMEM_ORG"):
        await org.tie_to_workspace("T2")


async def test_approvers_are_asked_once_and_the_proposer_hears_the_outcome(org, told):
    member = await org.member(MEMBER)
    proposal_id = await offer(member, "limit", "20% in one coin", kind=Kind.RULE)
    for _ in range(2):
        await member.proposals.confirm(proposal_id)
    assert [notice.person_id for notice in await told()] == [ADMIN, OTHER_ADMIN]

    await (await org.member(ADMIN)).proposals.cancel(proposal_id)

    [notice] = await told()
    assert (notice.person_id, type(notice.outcome)) == (MEMBER, Cancelled)


async def test_an_agents_card_reaches_its_person(org, told):
    issued = await (await org.member(MEMBER)).tokens.issue(can_propose=True)
    proposal_id = await offer(await org.agent(issued.secret, Door.MCP), "chain", "Base")

    [notice] = await told()

    assert (notice.person_id, notice.card.proposal.id) == (MEMBER, proposal_id)


async def test_whoever_confirmed_an_address_hears_when_another_changes_it(org, operator, told):
    await save(await org.member(MEMBER), "safe", WALLET)
    await save(await org.member(COLLEAGUE), "safe", f"{WALLET} (mainnet)", pinned=True)

    await operator.write.apply([Save("safe", OTHER_WALLET)], ORG)

    [notice] = await told()
    assert isinstance(notice, AddressNotice)
    assert (notice.person_id, notice.before.value[:42], notice.after.value) == (
        MEMBER,
        WALLET,
        OTHER_WALLET,
    )


async def test_an_address_cannot_be_swapped_unheard_by_a_rename_or_a_purge(org, told):
    admin = await org.member(ADMIN)
    await save(await org.member(MEMBER), "safe", WALLET)

    await save(admin, "safe", rename_to="old_safe")
    heard = await told()
    await admin.purge("old_safe")
    heard += await told()

    assert [(type(n), n.person_id) for n in heard] == [
        (AddressNotice, MEMBER),
        (PurgeNotice, MEMBER),
    ]


async def test_nobody_hears_of_a_project_that_they_have_left(org, workspace, told):
    project = Scope.project(PRIVATE)
    await save(await org.member(MEMBER), "safe", WALLET, project)
    workspace.members[PRIVATE].remove(MEMBER)

    await save(await org.member(COLLEAGUE), "safe", OTHER_WALLET, project)

    assert await told() == []


async def test_a_thread_gets_one_correction_unless_its_audience_has_changed(org, workspace, told):
    member = await org.member(MEMBER)
    [entry] = (await save(member, "chain", "Base")).entries
    for channel in (PUBLIC, PUBLIC, PRIVATE):
        await exchange(await org.member_in(MEMBER, channel), "?", "Base", channel, given=[entry])
    workspace.members[PRIVATE].add(GUEST)

    await save(member, "chain", "Optimism")
    await save(member, "chain", "Arbitrum")

    assert await told() == [CorrectionNotice(PUBLIC, None, changed=("chain",), deleted=())]


async def test_an_event_stays_until_its_notices_are_sent(org, told):
    member = await org.member(MEMBER)
    await member.proposals.confirm(await offer(member, "limit", "20%", kind=Kind.RULE))

    async def refuse(_):
        raise LookupFailed("Slack is down.")

    await told(refuse)

    store = org.resources.store
    assert await store.connection.call("XLEN", store.names.events) == 1
