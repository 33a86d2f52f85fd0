"""Thread history, which obeys the same rule on who may see what as memory itself."""

from collections.abc import Iterable, Sequence

from orgmem.domain import policy
from orgmem.domain.entries import MIN_QUOTED_CHARS, Entry, RevisionRef
from orgmem.domain.errors import NotStored
from orgmem.domain.proposals import Proposal, Settlement
from orgmem.domain.records import new_id
from orgmem.domain.scopes import ORG
from orgmem.domain.snapshots import ScopeView
from orgmem.domain.threads import Exchange, Offer, PastExchange, Recipient
from orgmem.memory.access import Access
from orgmem.memory.read import Reader

MAX_TEXT_CHARS = 12_000  # enough for "remember that" on a whole 10 KB value


class Threads:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._store = access.resources.store

    async def record(
        self,
        thread_id: str,
        said: str,
        answered: str,
        views: Sequence[ScopeView],
        *,
        given: Iterable[Entry] = (),
        subject: Entry | None = None,
        proposal: Proposal | None = None,
        receipt_id: str | None = None,
    ) -> Exchange:
        """Keep an exchange whose secrets are already blanked out.

        `views` are the scopes that the turn loaded, and `given` the entries whose values its
        answer gave. A thread is told when those change.
        """
        access, private = self._access, self._access.place.is_private
        said, answered = _kept(said), _kept(answered)
        given_refs = {entry.ref for entry in (*given, *await _quoted_in(answered, views))}
        exchange = Exchange(
            id=new_id(),
            at=access.resources.clock(),
            asker=access.actor,
            said=said,
            answered=answered,
            scopes=tuple({*(v.where.scope for v in views), *(ref.scope for ref in given_refs)}),
            private=private,
            cited=tuple(given_refs | {entry.ref for entry in await _quoted_in(said, views)}),
            subject=subject.ref if subject else None,
            proposal_id=proposal.id if proposal else receipt_id,
            offers=tuple(Offer.of(change.after) for change in proposal.changes) if proposal else (),
        )
        recipient = Recipient(
            thread_id=thread_id,
            project=access.place.project,
            private_to=access.actor if private else None,
        )
        told = () if access.actor.is_at_server else {ref.entry_id for ref in given_refs}
        read = [view.snapshot for view in views]  # a purge since then keeps all of this out
        await self._store.threads.append(exchange, recipient, told, read=read)
        return exchange

    async def history(self, thread_id: str, views: Sequence[ScopeView]) -> list[PastExchange]:
        """Oldest first, for an audience that has just been given these views."""
        scopes = {view.where.scope for view in views}
        exchanges = [
            exchange
            for exchange in await self._store.threads.read(thread_id)
            if policy.may_recall(self._access.actor, self._access.place, exchange, scopes)
        ]
        ended = await self._endings([e.proposal_id for e in exchanges if e.proposal_id])
        return [_as_of_now(e, ended.get(e.proposal_id or ""), views) for e in exchanges]

    async def to_share(self, thread_id: str, exchange_id: str) -> Exchange:
        """A private answer that its asker wants the channel to have, if it still holds."""
        access = self._access
        access.check_is_person("share an answer")
        await access.refresh(access.place.project or ORG)
        for past in await self.history(thread_id, await Reader(access).views()):
            if (
                past.exchange.id == exchange_id
                and policy.is_own_exchange(access.actor, access.place, past.exchange)
                and not past.outdated
            ):
                return past.exchange
        raise NotStored("That answer is out of date, so it was not shared. Ask again.")

    async def _endings(self, proposal_ids: Sequence[str]) -> dict[str, Settlement]:
        """How each proposal ended, or the one that took its place."""
        ended = await self._store.proposals.settlements(proposal_ids)
        successors = {id_: s.successor_id for id_, s in ended.items() if s.successor_id}
        later = await self._endings(list(successors.values())) if successors else {}
        return ended | {id_: later[next_] for id_, next_ in successors.items() if next_ in later}


def _kept(text: str) -> str:
    # Left out whole: the start of a text could pass for all of it, and be saved so.
    return text if len(text) <= MAX_TEXT_CHARS else ""


class _Openings:
    """Entries by how their values start, to find those that a text quotes without trying all."""

    def __init__(self) -> None:
        self._entries: dict[str, dict[str, Entry]] = {}

    def add(self, entry: Entry) -> None:
        self._entries.setdefault(entry.value[:MIN_QUOTED_CHARS], {})[entry.key] = entry

    def remove(self, entry: Entry) -> None:
        opening = entry.value[:MIN_QUOTED_CHARS]
        del self._entries[opening][entry.key]
        if not self._entries[opening]:
            del self._entries[opening]

    def quoted_in(self, text: str) -> list[Entry]:
        size = MIN_QUOTED_CHARS
        pieces = {text[at : at + size] for at in range(len(text) - size + 1)}
        return [
            entry
            for opening in self._entries.keys() & pieces
            for entry in self._entries[opening].values()
            if entry.value[-size:] in pieces and _holds(text, entry.value)
        ]


def _holds(text: str, value: str) -> bool:
    """Searching for a long value is slow to set up, so its start is tried first, where it fits."""
    start = value[:40]
    return start in text[: max(len(text) - len(value), 0) + len(start)] and value in text


async def _quoted_in(text: str, views: Sequence[ScopeView]) -> list[Entry]:
    held = (view.snapshot for view in views if view.snapshot.by_key)
    return [e for snapshot in held for e in (await snapshot.indexed(_Openings)).quoted_in(text)]


def _as_of_now(
    exchange: Exchange, ended: Settlement | None, views: Sequence[ScopeView]
) -> PastExchange:
    def is_current(ref: RevisionRef) -> bool:
        snapshots = (view.snapshot for view in views if view.where.scope == ref.scope)
        entry = next((s.by_id.get(ref.entry_id) for s in snapshots), None)
        return entry is not None and entry.revision == ref.revision

    outdated = not all(map(is_current, (*exchange.cited, *(ended.revisions if ended else ()))))
    if outdated:
        exchange = exchange.model_copy(update={"said": "", "answered": ""})
    return PastExchange(exchange, ended.ending if ended else None, outdated)
