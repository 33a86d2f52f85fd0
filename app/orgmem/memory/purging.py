"""The one thing that destroys: removes an entry's keys and values from everywhere we keep them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from orgmem.domain.entries import Action, Basis, Entry
from orgmem.domain.errors import Forbidden, NeedsApproval, RevisionConflict
from orgmem.domain.keys import fold_key, to_key
from orgmem.domain.people import ActorKind
from orgmem.domain.planning import keys_of, not_stored
from orgmem.domain.proposals import Change, Proposal
from orgmem.domain.scopes import Scope, ScopeKind, ScopeLabel
from orgmem.domain.threads import Exchange
from orgmem.memory.access import Access
from orgmem.memory.admin import own_deed, powers_in
from orgmem.memory.approvers import operator_override
from orgmem.store.head import Head

_TELLING_CHARS = 8  # a shorter value turns up in unrelated proposals by chance


@dataclass(frozen=True, slots=True)
class PurgeReceipt:
    where: ScopeLabel
    revisions: int
    may_remain: tuple[str, ...]  # the copies that a purge cannot reach


@dataclass(frozen=True)
class _Traces:
    """What gives one entry away in the texts around it."""

    revisions: Sequence[Entry]

    @cached_property
    def keys(self) -> set[str]:
        return {entry.key for entry in self.revisions}

    @cached_property
    def values(self) -> set[str]:
        return {entry.value for entry in self.revisions}

    def in_proposal(self, proposal: Proposal) -> bool:
        related = self.revisions[0].scope in (proposal.scope, proposal.origin)
        return any(self._in_change(change, related) for change in proposal.changes)

    def in_exchange(self, exchange: Exchange) -> bool:
        """A model can paraphrase, so all that had the scope in view goes, quoted or not."""
        text = f"{exchange.said}\n{exchange.answered}"
        words = f"_{fold_key(text)}_"
        return (
            self.revisions[0].scope in exchange.scopes
            or any(offer.key in self.keys for offer in exchange.offers)
            or any(f"_{key}_" in words for key in self.keys)
            or any(value in text for value in self.values)
        )

    def _in_change(self, change: Change, related: bool) -> bool:
        if related and not self.keys.isdisjoint({*keys_of(change), *change.link_keys.values()}):
            return True
        return any(len(v) >= _TELLING_CHARS and v in change.after.value for v in self.values)


async def purge(
    access: Access, name: str, scope: Scope, expect_revision: int | None, override_protection: bool
) -> PurgeReceipt:
    access.check_is_person("purge an entry")
    await access.refresh(scope)
    shared, key = access.shared, to_key(name)

    async def attempt() -> tuple[Head, Entry | None]:
        head = await access.enter(scope)
        if not (await powers_in(access, head, scope)).purge:
            raise Forbidden("Only an admin can purge. You can delete the entry instead.")
        latest = (await shared.store.entries.lookup(scope, [key])).latest.get(key)
        if latest:
            if expect_revision not in (None, latest.revision):
                raise RevisionConflict(f"{key} has just changed, so it was not purged. Look again.")
            await _erase(access, head, latest, _basis(access, latest, override_protection))
        return head, latest

    head, purged = await shared.decide(attempt)
    # Even if nothing was found: purging again then finishes a purge that was cut short here.
    files_are_clean = await shared.store.erase_deleted_data()
    where = access.label(head, scope)
    if purged is None:
        raise not_stored(where.name)
    shared.store.entries.forget(scope)
    if index := shared.indexes.pop(scope, None):
        await index.close()
    may_remain = ["Slack messages", "backups and exports", "other entries that repeat it"]
    if shared.settings.model:
        may_remain.append("the model provider's logs")
    if not files_are_clean:
        may_remain.append("Redis's own files, logs and replicas, until it rewrites them")
    return PurgeReceipt(where, purged.revision, tuple(may_remain))


def _basis(access: Access, latest: Entry, override_protection: bool) -> Basis:
    if not latest.protected or latest.scope.kind is ScopeKind.PERSONAL:
        return Basis.CONFIRMED
    if access.actor.kind is ActorKind.OPERATOR:
        return operator_override(override_protection)
    if latest.deleted:  # which took a second person
        return Basis.CONFIRMED
    raise NeedsApproval(f"{latest.key} is protected. Have it deleted or unprotected first.")


async def _erase(access: Access, head: Head, latest: Entry, basis: Basis) -> None:
    store = access.shared.store
    refs = [latest.ref.at(n) for n in range(1, latest.revision)]
    traces = _Traces([latest, *filter(None, await store.entries.revisions(refs))])
    transaction = store.transaction(head)
    transaction.erase(latest, traces.keys)
    for proposal in await store.proposals.pending():
        if traces.in_proposal(proposal):
            transaction.drop_proposal(proposal)
    async for thread_id, stored_text, exchange in store.threads.everything():
        if traces.in_exchange(exchange):
            transaction.drop_exchange(thread_id, stored_text)
    transaction.audit(own_deed(access, latest.scope, Action.PURGE, entry_id=latest.id, basis=basis))
    await transaction.commit()
