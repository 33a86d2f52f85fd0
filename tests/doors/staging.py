"""Sets memory up for an attempt, and puts it back afterwards."""

from contextlib import asynccontextmanager, suppress
from copy import deepcopy

from orgmem.domain.cards import Approval
from orgmem.domain.entries import Kind
from orgmem.domain.errors import NotStored
from orgmem.domain.requests import Delete, Restore, Save
from orgmem.domain.scopes import ORG, Policy
from tests.doors.attempts import KEEPER
from tests.doors.company import MEMBERS, PEOPLE, channel_id, marker

_FILLERS = [Save(f"filler_{number}", str(number)) for number in range(47)]


@asynccontextmanager
async def ready_to_read(company, deed, attempts):
    apply = company.operator.write.apply
    scopes = {attempt.place: company.scopes[attempt.place] for attempt in attempts}
    for place, scope in scopes.items():
        if deed == "full":
            await apply(_FILLERS, scope)
        if deed == "audit":  # so that the marked key is on the first page
            await apply([Delete(f"notes_{marker(place)}")], scope)
            await apply([Restore(f"notes_{marker(place)}")], scope)
    for attempt in attempts if deed == "pending" else ():
        attempt.card_id = await _leave_a_card(company, attempt)
    try:
        yield
    finally:
        for scope in scopes.values() if deed == "full" else ():
            await apply([Delete(each.key) for each in _FILLERS], scope)


async def _leave_a_card(company, attempt):
    """The role's own where it can make one. Otherwise a rule, which waits for the admins."""
    author = attempt.role if attempt.allowed else KEEPER
    session = await company.org.member(MEMBERS[author]) if author in MEMBERS else company.operator
    mark = marker(attempt.place)
    save = Save(f"{attempt.key}_{mark}", mark, None if attempt.allowed else Kind.RULE)
    card = await session.write.propose([save], company.scopes[attempt.place])
    if card.approval is not Approval.NONE:
        await session.proposals.confirm(card.proposal.id)
    return card.proposal.id


async def put_in_state(company, attempt, state):
    scope, apply = company.scopes[attempt.place], company.operator.write.apply
    will_be_published = attempt.deed == "promote" and attempt.allowed
    if state:
        value = "old" if will_be_published else f"old {marker(attempt.place)}"
        await apply([Save(attempt.key, value, protected=attempt.protected)], scope)
    if state == "deleted":
        await apply([Delete(attempt.key)], scope)


async def put_back(company, attempt):
    scope = company.scopes[attempt.place]
    if attempt.deed == "settings":
        await company.operator.admin.set_policy(Policy.OPEN, scope)
    for each in {scope, ORG} if attempt.deed == "promote" else [scope]:
        with suppress(NotStored):
            await company.operator.write.apply(
                [Delete(attempt.key)], each, override_protection=True
            )


@asynccontextmanager
async def for_a_while(company, attempt):
    """Takes back whatever is meanwhile changed about its person, its channel or the settings."""
    slack, admin = company.slack, company.operator.admin
    before = deepcopy((slack.users, slack.channels, slack.members))
    try:
        yield
    finally:
        slack.users, slack.channels, slack.members = before
        if attempt.role in PEOPLE:
            await company.change_person(attempt.role)
        await company.announce_change_of(attempt.channel or channel_id("public"))
        await admin.set_memory_admin(PEOPLE["memory admin"], True)
        await admin.set_personal_memory(True)
        for name in ("public", "isolated"):
            await admin.set_isolation(company.scopes[name], name == "isolated")
        await put_back(company, attempt)
        assert not await sweep(company)


async def sweep(company):
    """Cancels what waits, and names each entry that went to a scope that it was not meant for."""
    operator, strays = company.operator, []
    for card in await operator.proposals.pending():
        await operator.proposals.cancel(card.proposal.id)
    for place, scope in company.scopes.items():
        planted = ("plan", f"notes_{marker(place)}", f"vault_{marker(place)}")
        if keys := [
            e.key for e in (await operator.read.view(scope)).entries if e.key not in planted
        ]:
            strays.append(f"{keys} turned up in {place}")
            await operator.write.apply(list(map(Delete, keys)), scope, override_protection=True)
    company.slack.messages.clear()
    return strays
