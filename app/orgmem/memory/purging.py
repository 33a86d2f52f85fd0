"""The one thing that destroys: removes an entry's keys and values from everywhere we keep them."""

from collections.abc import Iterator
from dataclasses import dataclass

from orgmem.domain.entries import Action, Basis, Entry
from orgmem.domain.errors import Forbidden, NeedsApproval, RevisionConflict
from orgmem.domain.keys import to_key
from orgmem.domain.people import ActorKind
from orgmem.domain.planning import not_stored
from orgmem.domain.scopes import Scope, ScopeKind, ScopeLabel
from orgmem.domain.traces import Traces
from orgmem.memory.access import Access
from orgmem.memory.admin import own_deed, powers_in
from orgmem.memory.approvers import operator_override
from orgmem.memory.watchers import watchers_of
from orgmem.settings import Settings
from orgmem.store.events import EventKind
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.transaction import Transaction


@dataclass(frozen=True, slots=True)
class PurgeReceipt:
    where: ScopeLabel
    revisions: int
    may_remain: tuple[str, ...]  # the copies that a purge cannot reach


async def purge(
    access: Access, name: str, scope: Scope, expect_revision: int | None, override_protection: bool
) -> PurgeReceipt:
    access.check_is_person("purge an entry")
    await access.refresh(scope)
    shared, key = access.shared, to_key(name)

    async def attempt() -> tuple[Head, list[Entry]]:
        head = await access.enter(scope)
        if not (await powers_in(access, head, scope)).purge:
            raise Forbidden("Only an admin can purge. You can delete the entry instead.")
        latest = (await shared.store.entries.lookup(scope, [key])).latest.get(key)
        if latest is None:
            return head, []
        if expect_revision not in (None, latest.revision):
            raise RevisionConflict(f"{key} has just changed, so it was not purged. Look again.")
        return head, await _erase(access, head, latest, _basis(access, latest, override_protection))

    async def sweep_again() -> None:
        """For what was written during the first sweep, which raised no counter."""
        transaction = shared.store.transaction(await shared.store.heads.read())
        await _sweep(shared.store, transaction, Traces(purged))
        await transaction.commit()

    head, purged = await shared.decide(attempt)
    if purged:
        await shared.decide(sweep_again)
    # Even if nothing was found: purging again then finishes a purge that was cut short here.
    files_are_clean = await shared.store.erase_deleted_data()
    where = access.label(head, scope)
    if not purged:
        raise not_stored(where.name)
    shared.store.entries.forget(scope)
    if index := shared.indexes.pop(scope, None):
        await index.close()
    return PurgeReceipt(where, len(purged), tuple(_may_remain(shared.settings, files_are_clean)))


def _may_remain(settings: Settings, files_are_clean: bool) -> Iterator[str]:
    yield from ("Slack messages", "backups and exports", "other entries that repeat it")
    if settings.model:
        yield "the model provider's logs"
    if not files_are_clean:
        yield "Redis's own files, logs and replicas, until it rewrites them"


def _basis(access: Access, latest: Entry, override_protection: bool) -> Basis:
    if not latest.protected or latest.scope.kind is ScopeKind.PERSONAL:
        return Basis.CONFIRMED
    if access.actor.kind is ActorKind.OPERATOR:
        return operator_override(override_protection)
    if latest.deleted:  # which took a second person
        return Basis.CONFIRMED
    raise NeedsApproval(f"{latest.key} is protected. Have it deleted or unprotected first.")


async def _erase(access: Access, head: Head, latest: Entry, basis: Basis) -> list[Entry]:
    """Returns the revisions that are gone."""
    store, scope = access.shared.store, latest.scope
    refs = [latest.ref.at(n) for n in range(1, latest.revision)]
    revisions = [latest, *filter(None, await store.entries.revisions(refs))]
    traces, transaction = Traces(revisions), store.transaction(head)
    transaction.erase(latest, traces.keys)
    transaction.audit(own_deed(access, scope, Action.PURGE, entry_id=latest.id, basis=basis))
    for person_id in await watchers_of(store, latest) - {access.actor.id}:
        transaction.announce(EventKind.ADDRESS_PURGED, f"{person_id} {scope}")
    await _sweep(store, transaction, traces)
    await transaction.commit()
    return revisions


async def _sweep(store: Store, transaction: Transaction, traces: Traces) -> None:
    for proposal in await store.proposals.pending():
        if traces.in_proposal(proposal):
            transaction.drop_proposal(proposal)
    async for thread_id, stored_text, exchange in store.threads.everything():
        if traces.in_exchange(exchange):
            transaction.drop_exchange(thread_id, stored_text)
