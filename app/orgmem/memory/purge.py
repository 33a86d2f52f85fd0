"""The one thing that destroys: removes an entry's keys and values from everywhere we keep them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import from_json

from orgmem.domain.entries import Action, Basis, Entry
from orgmem.domain.errors import RevisionConflict
from orgmem.domain.keys import fold_key, to_key
from orgmem.domain.people import Actor
from orgmem.domain.planning import keys_of, not_stored
from orgmem.domain.policy import basis_of_purge
from orgmem.domain.proposals import Proposal
from orgmem.domain.scopes import Scope, ScopeKind, ScopeLabel
from orgmem.domain.threads import Exchange
from orgmem.memory.access import Access
from orgmem.memory.admin import own_record
from orgmem.memory.retired import forget_retired
from orgmem.memory.watchers import watchers_of
from orgmem.settings import Settings
from orgmem.store.events import EventKind
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.sweep import sweep

_TELLING_CHARS = 12  # a shorter text turns up inside other words by chance
# The fields of stored records in which only orgmem's own words and ids stand.
_NOT_QUOTED = frozenset(
    """action asker at captured_at cited created_at entry_id id kind origin owner proposer
    relation scope scopes stamp""".split()  # noqa: SIM905
)


class Traces:
    """What gives an entry away, wherever else it was written down."""

    def __init__(self, revisions: Sequence[Entry]) -> None:
        self.entry_id, self._scope = revisions[0].id, revisions[0].scope
        self.keys = {entry.key for entry in revisions}
        values = {entry.value.strip() for entry in revisions} - {""}
        remarks = {text for entry in revisions for text in (entry.note, entry.reason)}
        self._long = {text for text in values | remarks if len(text) >= _TELLING_CHARS}
        short = "|".join(map(re.escape, values - self._long))
        self._short = re.compile(rf"(?<![0-9A-Za-z])(?:{short})(?![0-9A-Za-z])") if short else None

    def in_proposal(self, proposal: Proposal) -> bool:
        related = self._scope in (proposal.scope, proposal.origin)
        named = (key for c in proposal.changes for key in (*keys_of(c), *c.link_keys.values()))
        if related and not self.keys.isdisjoint(named):
            return True
        may_quote = related or self._could_have_read(proposal.proposer)
        written = proposal.model_dump(exclude={"changes": {"__all__": {"before"}}})
        return may_quote and self._is_repeated_in(_texts(written))

    def in_exchange(self, exchange: Exchange) -> bool:
        """A model can paraphrase, so all that had the scope in view goes, quoted or not."""
        if self._scope in exchange.scopes:
            return True
        return self._could_have_read(exchange.asker) and self._is_named_in(exchange.model_dump())

    def in_row(self, text: str) -> bool:
        if self.entry_id in text:
            return True
        if self._scope.kind is ScopeKind.PERSONAL and f'{self._scope.id}"' not in text:
            return False
        try:
            return self._is_named_in(from_json(text))
        except ValueError:  # too damaged to judge
            return True

    def _could_have_read(self, actor: Actor) -> bool:
        """Anyone can purge their own entry, which must not reach what others wrote."""
        return self._scope.kind is not ScopeKind.PERSONAL or actor.id == self._scope.id

    def _is_named_in(self, record: object) -> bool:
        texts = list(_texts(record))
        words = f"_{fold_key(' '.join(texts))}_"
        return any(f"_{key}_" in words for key in self.keys) or self._is_repeated_in(texts)

    def _is_repeated_in(self, texts: Iterable[str]) -> bool:
        text = "\n".join(texts)
        is_short_repeated = bool(self._short and self._short.search(text))
        return is_short_repeated or any(each in text for each in self._long)


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict) and "door" not in data:  # which would be an actor
        yield from _texts([value for name, value in data.items() if name not in _NOT_QUOTED])
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _texts(item)


@dataclass(frozen=True, slots=True)
class PurgeReceipt:
    where: ScopeLabel
    revisions: int
    may_remain: tuple[str, ...]  # the copies that a purge cannot reach


async def purge(
    access: Access, name: str, scope: Scope, expect_revision: int | None, override_protection: bool
) -> PurgeReceipt:
    """Sweeps before and after the entry goes.

    Before, because a crash after that would leave nothing to know its traces by. After, for what
    was written during the first sweep; from then on the store refuses what was read too early.
    """
    access.check_is_person("purge an entry")
    await access.refresh(scope)
    resources, store, key = access.resources, access.resources.store, to_key(name)
    known: dict[tuple[str, int], Entry] = {}

    async def find() -> tuple[Head, Entry | None, Basis]:
        head = await access.enter(scope, keys=[key])
        (await access.permissions(head, scope)).require("purge")
        latest = (await store.entries.lookup(scope, [key], head)).latest.get(key)
        if latest is None:
            return head, None, Basis.CONFIRMED
        if expect_revision not in (None, latest.revision):
            raise RevisionConflict(f"{key} has just changed, so it was not purged. Look again.")
        return head, latest, basis_of_purge(access.actor, latest, override=override_protection)

    async def attempt() -> tuple[Head, list[Entry]]:
        head, latest, basis = await find()
        revisions = await _revisions(store, latest, known) if latest else []
        if revisions:
            await _erase(access, head, revisions, basis)
        return head, revisions

    if first := (await find())[1]:
        await sweep(store.connection, store.names, Traces(await _revisions(store, first, known)))
    head, purged = await resources.decide(attempt)
    if purged:
        store.entries.forget(scope)
        await resources.search.forget(scope)
        await sweep(store.connection, store.names, Traces(purged))
    # Even if nothing was found: purging again then finishes a purge that was cut short here.
    files_are_clean = await store.erase_deleted_data()
    where = access.label(head, scope)
    if not purged:
        raise not_stored(where.name)
    return PurgeReceipt(where, len(purged), tuple(_may_remain(resources.settings, files_are_clean)))


def copies_folder(settings: Settings) -> Path:
    """Where a repair puts the data as it was."""
    return settings.home / "damaged"


def _may_remain(settings: Settings, files_are_clean: bool) -> Iterator[str]:
    yield from ("Slack messages", "backups and exports", "other entries that repeat it")
    if settings.model:
        yield "the model provider's logs"
    for copy in sorted(copies_folder(settings).glob("*")):
        yield f"the copy that orgmem repair made in {copy}, until someone deletes it"
    if not files_are_clean:
        yield "any copy that orgmem repair made on another machine"
        yield "Redis's own files, logs and replicas, until it rewrites them"


async def _revisions(
    store: Store, latest: Entry, known: dict[tuple[str, int], Entry]
) -> list[Entry]:
    """The latest first. A try that comes again reads only what is new, and so can win a race."""
    names = [(latest.id, number) for number in range(1, latest.revision)]
    refs = [latest.ref.at(number) for id_, number in names if (id_, number) not in known]
    known |= {(e.id, e.revision): e for e in await store.entries.revisions(refs) if e}
    return [latest, *filter(None, map(known.get, names))]


async def _erase(access: Access, head: Head, revisions: Sequence[Entry], basis: Basis) -> None:
    store, latest = access.resources.store, revisions[0]
    transaction = store.transaction(head)
    transaction.erase(latest, {entry.key for entry in revisions})
    forget_retired(store, transaction, latest.scope)
    transaction.audit(
        own_record(access, latest.scope, Action.PURGE, entry_id=latest.id, basis=basis)
    )
    for person_id in await watchers_of(store, latest) - {access.actor.id}:
        transaction.announce(EventKind.ADDRESS_PURGED, f"{person_id} {latest.scope}")
    await transaction.commit()
