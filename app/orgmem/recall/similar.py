"""Finds entries under other keys that may be the same fact. It suggests, and never acts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from orgmem.domain.cards import CardWarning, WarningKind
from orgmem.domain.entries import Content, Entry
from orgmem.domain.snapshots import Snapshot, kept_while_alive
from orgmem.recall.likeness import Profile, likeness

_MAX_CAUTIONS = 3
_MAX_COMPARED = 20  # in one bucket, so that thousands of alike entries stay linear

Buckets = dict[int, list[Entry]]


def similar_warnings(
    content: Content, entry_id: str, snapshot: Snapshot, buckets: Buckets
) -> list[CardWarning]:
    """Warnings for saving `content` as the entry with this id, new or not."""
    stored = snapshot.by_id.get(entry_id)
    if stored and (stored.key, stored.value) == (content.key, content.value):
        return []
    return [
        CardWarning(kind, content.key, _message(kind, content, other), update_instead=other.key)
        for kind, other in islice(alike(content, entry_id, buckets), _MAX_CAUTIONS)
    ]


def alike(content: Content, entry_id: str, buckets: Buckets) -> Iterator[tuple[WarningKind, Entry]]:
    """Duplicates and conflicts, but for linked entries: a person has already told those apart."""
    profile = _profile_of(content)
    seen = {entry_id, *(link.entry_id for link in content.links)}
    for bucket in profile.buckets:
        for other in buckets.get(bucket, [])[:_MAX_COMPARED]:
            if other.id in seen or other.key == content.key:
                continue
            seen.add(other.id)
            kind = likeness(profile, _profile_of(other))
            if kind and all(link.entry_id != entry_id for link in other.links):
                yield kind, other


def _message(kind: WarningKind, content: Content, other: Entry) -> str:
    if kind is WarningKind.CONFLICT:
        return f"{other.key} looks like the same fact, and has a different value."
    if other.value == content.value:
        return f"{other.key} already holds this value."
    return f"{other.key} already says nearly the same."


_profile_of = kept_while_alive(Profile.of)


def buckets_for(contents: Iterable[Content], snapshot: Snapshot) -> Buckets:
    """The entries that any of these contents is worth comparing with."""
    wanted = {bucket for content in contents for bucket in _profile_of(content).buckets}
    near = [e for e in snapshot.entries if not wanted.isdisjoint(_profile_of(e).buckets)]
    buckets: Buckets = defaultdict(list)
    # Newest first: of many copies, those are the ones worth comparing with.
    for entry in sorted(near, key=lambda e: (e.stamp.at, e.key), reverse=True):
        for bucket in wanted.intersection(_profile_of(entry).buckets):
            buckets[bucket].append(entry)
    return buckets
