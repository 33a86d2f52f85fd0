"""The one thing that destroys: removes an entry's keys and values from everywhere we keep them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orgmem.domain.entries import Action, Basis, Entry
from orgmem.domain.errors import Forbidden, NeedsApproval, RevisionConflict
from orgmem.domain.keys import fold_key, to_key
from orgmem.domain.people import Actor, ActorKind
from orgmem.domain.planning import keys_of, not_stored
from orgmem.domain.proposals import Change, Proposal
from orgmem.domain.scopes import Scope, ScopeKind, ScopeLabel
from orgmem.domain.threads import Exchange
from orgmem.memory.access import Access
from orgmem.memory.admin import permissions_in, self_audit_record
from orgmem.memory.approvers import operator_override
from orgmem.memory.watchers import watchers_of
from orgmem.settings import Settings
from orgmem.store.events import EventKind
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.transaction import Transaction

_TELLING_CHARS = 12  # a shorter value turns up in unrelated proposals by chance


class Traces:
    def __init__(self, revisions: Sequence[Entry]) -> None:
        self.keys = {entry.key for entry in revisions}
        self._values = {entry.value for entry in revisions}
        self._scope = revisions[0].scope

    def in_proposal(self, proposal: Proposal) -> bool:
        related = self._scope in (proposal.scope, proposal.origin)
        if not related and not self._could_have_read(proposal.proposer):
            return False
        return any(self._in_change(change, related) for change in proposal.changes)

    def in_exchange(self, exchange: Exchange) -> bool:
        """A model can paraphrase, so all that had the scope in view goes, quoted or not."""
        if self._scope in exchange.scopes:
            return True
        text = f"{exchange.said}\n{exchange.answered}"
        words = f"_{fold_key(text)}_"
        return self._could_have_read(exchange.asker) and (
            any(offer.key in self.keys for offer in exchange.offers)
            or any(f"_{key}_" in words for key in self.keys)
            or any(value in text for value in self._values)
        )

    def _could_have_read(self, actor: Actor) -> bool:
        """Anyone can purge their own entry, which must not reach what others wrote."""
        return self._scope.kind is not ScopeKind.PERSONAL or actor.id == self._scope.id

    def _in_change(self, change: Change, related: bool) -> bool:
        if related and not self.keys.isdisjoint({*keys_of(change), *change.link_keys.values()}):
            return True
        return any(len(v) >= _TELLING_CHARS and v in change.after.value for v in self._values)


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
    resources, key = access.resources, to_key(name)

    async def attempt() -> tuple[Head, list[Entry]]:
        head = await access.enter(scope)
        if not (await permissions_in(access, head, scope)).purge:
            raise Forbidden("Only an admin can purge. You can delete the entry instead.")
        latest = (await resources.store.entries.lookup(scope, [key])).latest.get(key)
        if latest is None:
            return head, []
        if expect_revision not in (None, latest.revision):
            raise RevisionConflict(f"{key} has just changed, so it was not purged. Look again.")
        return head, await _erase(access, head, latest, _basis(access, latest, override_protection))

    async def sweep_again() -> None:
        """For what was written during the first sweep, which raised no counter."""
        transaction = resources.store.transaction(await resources.store.heads.read())
        await _sweep(resources.store, transaction, Traces(purged))
        await transaction.commit()

    head, purged = await resources.decide(attempt)
    if purged:
        await resources.decide(sweep_again)
    # Even if nothing was found: purging again then finishes a purge that was cut short here.
    files_are_clean = await resources.store.erase_deleted_data()
    where = access.label(head, scope)
    if not purged:
        raise not_stored(where.name)
    resources.store.entries.forget(scope)
    if index := resources.indexes.pop(scope, None):
        await index.close()
    return PurgeReceipt(where, len(purged), tuple(_may_remain(resources.settings, files_are_clean)))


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
    store, scope = access.resources.store, latest.scope
    refs = [latest.ref.at(n) for n in range(1, latest.revision)]
    revisions = [latest, *filter(None, await store.entries.revisions(refs))]
    traces, transaction = Traces(revisions), store.transaction(head)
    transaction.erase(latest, traces.keys)
    transaction.audit(
        self_audit_record(access, scope, Action.PURGE, entry_id=latest.id, basis=basis)
    )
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
