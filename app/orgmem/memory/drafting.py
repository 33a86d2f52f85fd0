"""The proposal that some requests make now, before it is stored or committed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from orgmem.domain.base import new_id
from orgmem.domain.cards import Unchanged
from orgmem.domain.entries import SourceKind
from orgmem.domain.errors import Error
from orgmem.domain.proposals import Proposal
from orgmem.domain.requests import Save
from orgmem.domain.scopes import Scope
from orgmem.memory import gate
from orgmem.memory.access import Access
from orgmem.memory.gate import Screened
from orgmem.store.head import Head


class Draft(NamedTuple):
    head: Head  # what it rests on
    proposal: Proposal


async def enter_to_write(
    access: Access, scope: Scope, origin: Scope | None, keys: Sequence[str] = ()
) -> Head:
    head = await access.enter(scope, origin, keys=keys)
    access.check_flow(head, origin, scope)
    access.check_flow(head, access.place.project, scope)
    await access.check_may_propose(access.actor, head, scope)
    return head


async def draft(
    access: Access,
    requests: Sequence[Screened],
    scope: Scope,
    origin: Scope | None,
    may_overflow: bool = False,
) -> Draft | Unchanged:
    head = await enter_to_write(access, scope, origin, gate.keys_in(requests))
    if origin and origin != scope and head.states[origin].settings.closed_to is not None:
        requests = [_without_slack_sources(request) for request in requests]
    plan = await gate.plan(access, head, scope, requests)
    changes = plan.changes()
    if not changes:
        return unchanged(access, head, scope, requests)
    if not may_overflow:  # confirming checks the limits in any case
        await gate.check_limits(access, head, scope, changes, plan.live_count)
    proposal = Proposal(
        id=new_id(),
        scope=scope,
        origin=origin,
        proposer=access.actor,
        changes=changes,
        created_at=access.shared.clock(),
    )
    return Draft(head, proposal)


def unchanged(access: Access, head: Head, scope: Scope, requests: Sequence[Screened]) -> Unchanged:
    keys = (request.key for request in requests if not isinstance(request, Error))
    return Unchanged(access.label(head, scope), tuple(dict.fromkeys(keys)))


def _without_slack_sources(request: Screened) -> Screened:
    """A link into a private channel stays behind."""
    if not isinstance(request, Save):
        return request
    return replace(
        request, sources=tuple(s for s in request.sources if s.kind is not SourceKind.SLACK)
    )
