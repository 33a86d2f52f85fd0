"""Who has a stake in an address, and whether they may still hear of it."""

from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from orgmem.domain.addresses import find_addresses
from orgmem.domain.entries import Entry
from orgmem.domain.errors import Forbidden
from orgmem.domain.scopes import Place, Scope, ScopeLabel
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.access import Access
from orgmem.memory.read import Reader, load_view, shown_entries
from orgmem.memory.resources import Resources
from orgmem.store.store import Store

if TYPE_CHECKING:  # no command has a use for notices
    from orgmem.domain.notices import RevisionNotice

N = TypeVar("N", bound="RevisionNotice")

_PAGE = 50


async def watchers_of(store: Store, entry: Entry) -> set[str]:
    """The people in Slack who proposed or confirmed the addresses that a revision holds."""
    if entry.deleted or not find_addresses(entry.value):
        return set()
    stamp = (await _first_to_hold(store, entry)).stamp
    return {actor.id for actor in (stamp.proposed_by, stamp.confirmed_by) if not actor.is_at_server}


async def label_for(resources: Resources, person_id: str, scope: Scope) -> ScopeLabel | None:
    """The scope's label, if this person may still see it."""
    access = await access_of(resources, person_id)
    with suppress(Forbidden):
        return access.label(await access.enter(scope), scope)
    return None


async def view_for(resources: Resources, person_id: str, scope: Scope) -> ScopeView | None:
    access = await access_of(resources, person_id)
    with suppress(Forbidden):
        return await load_view(access, await access.enter(scope), scope)
    return None


async def revision_for(
    resources: Resources, person_id: str, kind: type[N], before: Entry, made: Entry
) -> N | None:
    access = await access_of(resources, person_id)
    with suppress(Forbidden):
        where = access.label(await access.enter(made.scope), made.scope)
        before, made = await shown_entries(access, [before, made])
        return kind(person_id, where, before, made, await Reader(access).link_keys(before, made))
    return None


async def access_of(resources: Resources, person_id: str) -> Access:
    return Access(resources, (await resources.directory.person(person_id)).as_actor(), Place())


async def _first_to_hold(store: Store, entry: Entry) -> Entry:
    """Back past any pinning, renaming or rewording that left the addresses as they were."""
    addresses = find_addresses(entry.value)
    while entry.revision > 1:
        numbers = range(entry.revision - 1, max(entry.revision - _PAGE, 0), -1)
        for earlier in await store.entries.revisions([entry.ref.at(n) for n in numbers]):
            if earlier is None or earlier.deleted or find_addresses(earlier.value) != addresses:
                return entry
            entry = earlier
    return entry
